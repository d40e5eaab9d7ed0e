"""`neyman predict`."""

import sys
from pathlib import Path

import neyman
from neyman.errors import InputError


def predict(forest: str, data: str, /, *, out: Path | None = None, threads: int | None = None) -> None:
    """Predict effects for new rows with a saved causal forest: row, cate, se and supported, in input order.

    Args:
        forest: A forest.npz, the folder that holds it, or its run's id.
        data: A file or URL with the modifiers' columns.
        out: A .parquet or .csv file to write. Without it, CSV goes to standard output.
        threads: How many to use. By default, one for each core.
    """
    if out and out.suffix.lower() not in (".parquet", ".csv"):
        raise InputError(f"--out must end in .parquet or .csv, found '{out}'.")
    if threads is not None and threads < 1:
        raise InputError(f"--threads must be at least 1, found {threads}.")
    if out and not out.parent.is_dir():
        raise InputError(f"There is no folder '{out.parent}' to write to.")
    table = neyman.load_forest(forest).predict(data, threads or "auto").reset_index(names="row")
    if out and out.suffix.lower() == ".parquet":
        table.to_parquet(out, index=False)
    else:
        table.to_csv(out or sys.stdout, index=False)
    if outside := int((~table["supported"]).sum()):
        print(
            f"Warning: {outside:,} of {len(table):,} rows are outside the data that the forest saw, so their effects "
            "and errors are not to be trusted. `supported` is false for them.",
            file=sys.stderr,
        )
