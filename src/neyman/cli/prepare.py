"""`neyman check` and `neyman init`."""

import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neyman.cli.flags import Settings, spec_keys
from neyman.cli.schema import json_schema
from neyman.errors import InputError, suggest
from neyman.inputs.files import located, parse_yaml

if TYPE_CHECKING:
    from neyman.sample import Column

SCHEMA = "neyman.schema.json"
TEMPLATE = """\
# yaml-language-server: $schema={schema}
name: {name}
data: {data}{sheet}
method: plr  # or ate or att for a discrete treatment; `neyman run --help` lists every key
outcome: {outcome}
treatment: {treatment}
# Keep only what was settled before the treatment: a control that the treatment affects biases the estimate.
controls:{controls}
# cluster: COLUMN  # if rows share shocks, as people in a town or years of a firm do
# weights: COLUMN
# rows: age >= 25
"""


def check(analysis: Path | None = None, /, *, settings: Settings = None, **flags: Any) -> None:
    """Validate an analysis and its data, without fitting and without a server.

    Args:
        analysis: A YAML file of the keys below.
        settings: key=value pairs that override the file.
    """
    keys = spec_keys(analysis, flags, settings)
    from neyman.api import prepare
    from neyman.flows.analysis import rehearsed

    for one, sample, found in rehearsed(prepare(keys.pop("data", None), keys)):
        size = f"{sample.n:,} of {sample.source_rows:,} rows and {len(sample.controls):,} controls"
        if isinstance(found, InputError):
            print(f"{one.title}: {size}. Refused, so it will have no estimate: {found}")
        else:
            print(f"{one.title}: {size}. No problem found.\n{found.sections['sample'].text}")
            for line in found.sections["columns"].table:
                print(f"Read as {line['read_as']}: {line['columns']}")
            print("".join(f"Warning: {warning}\n" for warning in found.warnings), end="")


def init(
    data: str,
    /,
    *,
    outcome: str | None = None,
    treatment: str | None = None,
    sheet: str | None = None,
    out: Path | None = None,
) -> None:
    """Write a commented analysis file from a data file's columns, and a JSON Schema for editors beside it.

    Args:
        data: The data file or URL.
        outcome: The outcome's column.
        treatment: The treatment's column. With both given, the other usable columns become the controls.
        sheet: The sheet of an Excel file that has several.
        out: The file to write. By default the data's name with .yaml, here.
    """
    from neyman.inputs.cells import Cells, Style, measure
    from neyman.inputs.columns import Reader
    from neyman.inputs.opening import open_source

    source = open_source(located(data), sheet)
    for name in (outcome, treatment):
        if name is not None and name not in source.names:
            raise InputError(f"The data have no column '{name}'. {suggest(name, source.names)}")
    path = out or Path(f"{Path(data).name.partition('.')[0]}.yaml")
    if path.exists():
        raise InputError(f"'{path}' is there already. Give another name with --out.")
    names = [name for name in dict.fromkeys(source.names) if name and name not in (outcome, treatment)]

    def line(name: str, cells: Cells, style: Style) -> str:
        try:
            about, usable = _about(measure(name, cells, style))
        except InputError as refusal:
            about, usable = " ".join(refusal.shareable.split()), False
        return f"\n  {'' if usable and outcome and treatment else '# '}- {_scalar(name)}  # {about}"

    lines = Reader(source).each(names, line)
    path.parent.mkdir(parents=True, exist_ok=True)
    keys = {"name": path.stem, "data": data if "://" in data else os.path.relpath(located(data), path.parent)}
    text = TEMPLATE.format(
        **{key: _scalar(value) for key, value in keys.items()},
        schema=SCHEMA,
        sheet=f"\nsheet: {_scalar(sheet)}" if sheet else "",
        outcome=_scalar(outcome) if outcome else " # choose one of the columns below",
        treatment=_scalar(treatment) if treatment else " # and another",
        controls="".join(lines) or " []",
    )
    path.write_text(text, encoding="utf-8")
    path.with_name(SCHEMA).write_text(json.dumps(json_schema(), indent=1))
    print(f"Wrote {path} and {SCHEMA}. Review the controls, then: neyman check {path}")


def _about(column: "Column") -> tuple[str, bool]:
    """A description, and whether the column could be a control."""
    import numpy as np

    known = column.values[~np.isnan(column.values)]
    count, missing = len(np.unique(known)), 1 - len(known) / max(len(column.values), 1)
    if count < 2:
        return "empty or constant", False
    if column.name.lower() in ("freq", "frequency", "_freq", "fweight", "counts") and not column.levels:
        return "looks like frequencies: if each row stands for so many, give it as `counts`", False
    whole = bool(column.levels) or (bool(np.all(known % 1 == 0)) and bool(np.all(np.diff(known) > 0)))
    if whole and count > max(20, 0.9 * len(known)):
        return "looks like an identifier", False
    kind = f"{count:,} categories" if column.levels else f"numbers from {known.min():,.6g} to {known.max():,.6g}"
    return f"{kind}, {missing:.1%} missing" if missing else kind, missing <= 0.1


def _scalar(text: str) -> str:
    """The text as YAML, quoted unless it is a plain word."""
    plain = re.fullmatch(r"[\w./][\w./-]*", text) and parse_yaml(text, "a name") == text
    return text if plain else json.dumps(text, ensure_ascii=not text.isprintable())
