"""The Python interface."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from neyman.errors import InputError
from neyman.flows.analysis import analyse
from neyman.flows.recording import Mode, Work
from neyman.flows.reruns import plan_rerun
from neyman.inputs.files import located, read_analysis, read_yaml
from neyman.inputs.opening import is_workbook, open_source
from neyman.methods.learners.identity import identity
from neyman.options import validated, without_credentials
from neyman.options.study import Study
from neyman.result import Result
from neyman.runtime import alerts, sentinel
from neyman.runtime.cluster import require_dask
from neyman.runtime.connection import connected
from neyman.runtime.delivery import Delivery
from neyman.spec import Spec, overridden
from neyman.tasks.load import Plan, as_path
from neyman.tasks.step import Progress


def estimate(
    data: Any, *, inline: bool = False, cache: bool = True, progress: Progress | None = None, **keys: Any
) -> Result:
    """Estimate an effect.

    Args:
        data: A path or URL, or a pandas, Arrow or polars frame.
        inline: Give the same numbers with no Prefect server and no MLflow.
        cache: Reuse and store fits.
        progress: Called with a step's name, how many of its tasks are done, and how many there are.
        **keys: The spec: `method`, `outcome`, `treatment`, `controls`, `out` and so on.

    Raises:
        InputError: If the spec or the data are refused.
        GateError: If the run fails one of the spec's `gates`.
    """
    mode = Mode(cache, progress)
    with sentinel.watched({**keys, "data": data}, mode.run_id):
        plan = prepare(data, keys)
        spec, stored = plan.spec, {} if inline else plan.spec.shareable(defaults=False)
        if spec.run.data is None and not inline and (path := as_path(plan, mode.run_id)):
            stored["data"] = str(path)
        result = _carry_out(spec.method.name, stored, lambda mode: analyse(spec, mode, plan), inline, mode)
    if isinstance(data, pd.DataFrame):
        tables = {name: table.set_axis(data.index[table.index]) for name, table in result.findings.tables.items()}
        result = replace(result, findings=replace(result.findings, tables=tables))
    return result


def prepare(data: Any, keys: Mapping[str, Any]) -> Plan:
    """The spec and its open data. Whatever can be refused without a row is refused here, before a server starts."""
    spec = Spec.of({**keys, "data": located(data) if isinstance(data, str | Path) else None}).dated(datetime.now())
    run = spec.run
    plan = Plan.of(spec, open_source(run.data or data, run.sheet, run.query, run.date))
    if run.sheet and not is_workbook(run.data or ""):
        raise InputError("`sheet` has no effect: the data are not a workbook.")
    for learner in (one for analysis in spec.analyses for one in analysis.options.learners.values()):
        identity(learner)
    Delivery(run.out, run.history).require_usable()
    alerts.require_usable(run.on_failure)
    if run.executor != "threads":
        require_dask()
    return plan


def run(analysis: str | Path, **keys: Any) -> Result:
    """Run an analysis file. Keywords override its keys, and include `inline` and `cache`."""
    spec = overridden(read_analysis(analysis), keys)
    return estimate(spec.pop("data", None), **spec)


def rerun(
    run: str | Path,
    data: Any = None,
    *,
    learner: Any = None,
    history: str | Path | None = None,
    inline: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Recompute a past run without the cache. `diagnostics["rerun"]` says identical, equal or different.

    Args:
        run: Our id or MLflow's, or an archive from `neyman export`.
        data: Your own copy of the data, where there is no snapshot.
        learner: The run's learner, if it held objects that a record cannot rebuild.
        history: Where the run was kept, if it is not in this home.
    """
    kept_in = located(history) if history else None
    given = {"run": run, "data": data, "history": kept_in}
    stored = {key: without_credentials(str(one)) if isinstance(one, str | Path) else None for key, one in given.items()}
    return _carry_out("rerun", stored, plan_rerun(str(run), data, learner, kept_in), inline, Mode(progress=progress))


def simulate(
    study: str | Path | Mapping[str, Any] | None = None,
    *,
    inline: bool = False,
    cache: bool = True,
    progress: Progress | None = None,
    **keys: Any,
) -> Result:
    """Run a Monte Carlo study, given as a file or by its keys. `result.table("summary")` has its figures."""
    from neyman.flows.simulation import run_study
    from neyman.studies.plan import plan

    given = validated(Study, {**(read_yaml(study) if isinstance(study, str | Path) else study or {}), **keys})
    Delivery(given.out).require_usable()
    work = partial(run_study, given, cells=plan(given))
    return _carry_out("simulate", given.shareable(), work, inline, Mode(cache, progress))


def _carry_out(flow: str, spec: dict[str, Any], work: Work, inline: bool, mode: Mode) -> Result:
    if inline:
        return work(mode)
    with connected():
        from neyman.flows.orchestrated import orchestrate

        return orchestrate(flow, spec, work, mode)
