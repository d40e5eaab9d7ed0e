"""`neyman run`, `neyman simulate` and `neyman rerun`."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from neyman.cli.flags import AsJson, Settings, Switch, spec_keys, with_settings
from neyman.errors import GateError
from neyman.inputs.files import read_yaml
from neyman.runtime import telemetry

if TYPE_CHECKING:
    from neyman.result import Result


def run(
    analysis: Path | None = None,
    /,
    *,
    settings: Settings = None,
    as_json: AsJson = False,
    inline: Switch = False,
    no_cache: Switch = False,
    **flags: Any,
) -> None:
    """Run an analysis, from a file or from flags.

    Parameters
    ----------
    analysis
        A YAML file of the keys below.
    settings
        key=value pairs that override the file, such as seed=1 or learner.outcome=lasso.
    as_json
        Print result.json alone on standard output.
    inline
        Give the same numbers with no Prefect server and no MLflow.
    no_cache
        Compute every fit afresh, and store none.
    """
    keys = spec_keys(analysis, flags, settings)
    from neyman.api import estimate

    present(partial(estimate, keys.pop("data", None), inline=inline, cache=not no_cache, **keys), as_json)


def simulate(
    study: Path,
    /,
    *,
    settings: Settings = None,
    out: Path | None = None,
    as_json: AsJson = False,
    inline: Switch = False,
    no_cache: Switch = False,
) -> None:
    """Run a Monte Carlo study of estimators. An interrupted study resumes where it stopped.

    Parameters
    ----------
    study
        A YAML file of designs, estimators and replications.
    settings
        key=value pairs that override the file, such as replications=50.
    out
        A folder that gets result.json, report.html and replications.parquet.
    as_json
        Print result.json alone on standard output.
    inline
        Give the same numbers with no Prefect server and no MLflow.
    no_cache
        Compute every batch afresh, and store none.
    """
    keys = with_settings(read_yaml(study), settings) | ({"out": out} if out else {})
    from neyman import api

    present(partial(api.simulate, keys, inline=inline, cache=not no_cache), as_json)


def rerun(run: str, /, *, data: str | None = None, as_json: AsJson = False, inline: Switch = False) -> None:
    """Recompute a past run without the cache, and say whether it is identical, equal or different (exit status 4).

    Parameters
    ----------
    run
        Its id, MLflow's id, `last`, or an archive from `neyman export`.
    data
        Your own copy of the data, in place of the snapshot. Its fingerprint is checked.
    as_json
        Print result.json alone on standard output.
    inline
        Give the same numbers with no Prefect server and no MLflow.
    """
    from neyman import api

    if present(partial(api.rerun, run, data, inline=inline), as_json).diagnostics["rerun"] == "different":
        sys.exit(4)


def present(work: Callable[..., "Result"], as_json: bool) -> "Result":
    os.environ.update(telemetry.OFF)
    try:
        with _progress_bar() as progress, redirect_stdout(sys.stderr):  # a learner may print
            result = work(progress=progress)
    except GateError as failed:
        _show(failed.result, as_json)
        raise
    _show(result, as_json)
    return result


def _show(result: "Result", as_json: bool) -> None:
    from neyman.report.terminal import show, summary

    if as_json:
        print(json.dumps(result.to_dict(), indent=1))
    else:
        show(summary(result))
    print(f"\nRun {result.run_id}. Report: {result.folder / 'report.html'}", file=sys.stderr if as_json else sys.stdout)


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=5) as bar:
        task = bar.add_task("starting", total=None)
        yield (
            lambda step, done, total: (
                bar.update(task, description=step, completed=done, total=total)
                if done
                else bar.reset(task, description=step, total=total)
            )
        )
