"""`neyman run`, `neyman simulate` and `neyman rerun`."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import neyman  # each of its functions is imported when it is first used
from neyman.cli.flags import History, Inline, ResultAsJson, Settings, Switch, given_keys, history_url, with_settings
from neyman.cli.progress import progress_shown
from neyman.errors import GateError
from neyman.inputs.files import read_yaml
from neyman.runtime import alerts
from neyman.spec import Spec


def run(
    analysis: Path | None = None,
    /,
    *,
    settings: Settings = None,
    as_json: ResultAsJson = False,
    inline: Inline = False,
    no_cache: Switch = False,
    **flags: Any,
) -> None:
    """Run an analysis, from a file or from flags.

    Args:
        analysis: A YAML file of the keys below.
        settings: key=value pairs that override the file, such as seed=1 or learner.outcome=lasso.
        no_cache: Compute every fit afresh, and store none.
    """
    keys = given_keys(analysis, flags, settings)
    with alerts.on_error(keys):
        Spec.of(keys)  # a wrong key is refused before the slow imports
    present(partial(neyman.estimate, keys.pop("data", None), inline=inline, cache=not no_cache, **keys), as_json)


def simulate(
    study: Path,
    /,
    *,
    settings: Settings = None,
    out: str | None = None,
    as_json: ResultAsJson = False,
    inline: Inline = False,
    no_cache: Switch = False,
) -> None:
    """Run a Monte Carlo study of estimators. An interrupted study resumes where it stopped.

    Args:
        study: A YAML file of designs, estimators and replications.
        settings: key=value pairs that override the file, such as replications=50.
        out: A folder that gets result.json, report.html and replications.parquet.
        no_cache: Compute every batch afresh, and store none.
    """
    keys = with_settings(read_yaml(study), settings) | ({"out": out} if out else {})
    present(partial(neyman.simulate, keys, inline=inline, cache=not no_cache), as_json)


def rerun(
    run: str,
    /,
    *,
    data: str | None = None,
    history: History = None,
    as_json: ResultAsJson = False,
    inline: Inline = False,
) -> None:
    """Recompute a past run without the cache, and say whether it is identical, equal or different (exit status 4).

    Args:
        run: Its id, MLflow's id, `last`, or an archive from `neyman export`.
        data: Your own copy of the data, in place of the snapshot. Its fingerprint is checked.
    """
    work = partial(neyman.rerun, run, data, history=history_url(history), inline=inline)
    if present(work, as_json).diagnostics["rerun"] == "different":
        sys.exit(4)


def present(work: Callable[..., "neyman.Result"], as_json: bool) -> "neyman.Result":
    """Do the work, showing its progress, and then its result."""
    try:
        with progress_shown() as tell, redirect_stdout(sys.stderr):  # a learner may print
            result = work(progress=tell)
    except GateError as failed:
        _show(failed.result, as_json)
        raise
    _show(result, as_json)
    return result


def _show(result: "neyman.Result", as_json: bool) -> None:
    from neyman.report.terminal import show, summary

    if as_json:
        print(json.dumps(result.to_dict(), indent=1))
    else:
        show(summary(result))
    print(f"\nRun {result.run_id}. Report: {result.folder / 'report.html'}", file=sys.stderr if as_json else sys.stdout)
