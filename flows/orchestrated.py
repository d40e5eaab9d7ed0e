"""The methods as Prefect flows. Schedules name a flow by this module's path, so it must stay."""

import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

from prefect import Flow, State, flow, tags
from prefect.artifacts import create_markdown_artifact
from prefect.client.orchestration import get_client
from prefect.context import FlowRunContext, TagsContext
from prefect.runtime import flow_run
from prefect.states import Failed

from neyman.errors import GateError, InputError, shareable
from neyman.flows.analysis import analyse
from neyman.flows.recording import Mode, Work
from neyman.flows.reruns import plan_rerun
from neyman.inputs.files import located
from neyman.options import validated
from neyman.options.study import Study
from neyman.registry import METHODS
from neyman.report import tables
from neyman.result import Result
from neyman.runtime import reconcile, sentinel, server
from neyman.runtime.delivery import Delivery
from neyman.runtime.migrations import FORMAT_TAG, SCHEDULE_TAG
from neyman.spec import Spec
from neyman.tasks.prefect_tasks import PrefectExecutor
from neyman.tasks.step import using


@dataclass
class _Handover:
    """What a caller in this process gives the flow and takes back, out of Prefect's sight."""

    work: Work
    mode: Mode
    outcome: Result | Exception | None = None


_handover: ContextVar[_Handover | None] = ContextVar("handover", default=None)


def orchestrate(name: str, spec: dict[str, Any], work: Work, mode: Mode) -> Result:
    """Run `work` as the flow `name`, whose stored parameter is `spec`."""
    handover, local = _Handover(work, mode), server.current()
    with reconcile.marked(mode.run_id, orchestrated=True) as mark, tags(*_tags(spec, mode)), using(_handover, handover):
        try:
            state = flow_named(name)(spec, return_state=True)
        except Exception as error:
            if handover.outcome is None:
                message = f"Prefect could not start the flow: {error}. `--inline` needs no server."
                raise ConnectionError(message) from error
            state = None
        if state is not None and (state.is_completed() or state.is_failed()) and server.current() == local:
            mark.unlink()
        elif handover.outcome is not None:
            print("The Prefect server was lost during the run. The next run completes its history.", file=sys.stderr)
    if isinstance(handover.outcome, Exception):
        # Inside a user's flow the error would reach Prefect again, so there it goes without its cells.
        raise handover.outcome if FlowRunContext.get() is None else _redacted(handover.outcome)
    return handover.outcome or cast(State[Result], state).result()


@cache
def flow_named(name: str) -> Flow[[dict[str, Any]], Result]:
    of_method = (f"Neyman's {name} estimator. The spec's `data` is a path or a URL.", partial(_analysis, name))
    description, plan = FOR_ANY_METHOD.get(name, of_method)

    def run(spec: dict[str, Any]) -> Result:
        return _run(spec, plan)

    run.__name__ = run.__qualname__ = name  # a deployment finds the flow in this module by this name
    return flow(name=name, description=description, validate_parameters=False, persist_result=False)(run)


def __getattr__(name: str) -> Flow[[dict[str, Any]], Result]:
    if name not in METHODS and name not in FOR_ANY_METHOD:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return flow_named(name)


def _run(spec: dict[str, Any], plan: Callable[[dict[str, Any]], Work]) -> Result:
    handover = _handover.get()
    try:
        with ExitStack() as stack:
            mode = handover.mode if handover else Mode()
            # A tagged task asks the server for a concurrency slot before it starts, so our tags stay on the flow.
            stack.enter_context(TagsContext(current_tags=TagsContext.get().current_tags - {*_tags(spec, mode)}))
            if handover is None:
                stack.enter_context(sentinel.watched(spec, mode.run_id))
                stack.callback(stack.enter_context(reconcile.marked(mode.run_id, orchestrated=True)).unlink)
                with get_client(sync_client=True) as client:
                    client.update_flow_run(flow_run.id, tags=[*flow_run.tags, *_tags(spec, mode)])
            work = handover.work if handover else plan(spec)
            executor = PrefectExecutor(spec.get("executor") or "threads", stack)
            outcome: Result | Exception = work(
                replace(mode, executor=executor, on_cluster=executor.on_cluster, flow_run_id=flow_run.id)
            )
    except Exception as error:
        outcome = error
    if handover:
        handover.outcome = outcome
    if isinstance(result := getattr(outcome, "result", outcome), Result):  # a gated run has one too
        with suppress(Exception):  # the result stands even if the server has gone
            create_markdown_artifact(tables.summary(result), description=tables.markdown_text(result.name))
    if isinstance(outcome, Exception):
        return cast(Result, Failed(data=_redacted(outcome), message=str(_redacted(outcome))))
    return outcome


def _tags(spec: Mapping[str, Any], mode: Mode) -> list[str]:
    return [reconcile.RUN_TAG.format(mode.run_id), *(f"{key}:{value}" for key, value in spec.get("tags", {}).items())]


def _redacted(error: Exception) -> Exception:
    if isinstance(error, GateError):
        return GateError(error.failures, error.result)
    if (text := shareable(error)) != str(error):
        text += " (The run's error.txt, in NEYMAN_HOME, has the details.)"
    return InputError(text) if isinstance(error, InputError) else RuntimeError(text)


def _analysis(method: str, given: dict[str, Any]) -> Work:
    if given.get("method", method) != method:
        raise InputError(f"The spec says `method: {given['method']}`, but this is the flow {method}.")
    return _planned(given, method=method)


def _planned(given: dict[str, Any], **defaults: Any) -> Work:
    of_format_1 = SCHEDULE_TAG in flow_run.tags and FORMAT_TAG not in flow_run.tags
    keys = defaults | given
    if isinstance(keys.get("data"), str | Path):
        keys["data"] = located(keys["data"])
    spec = Spec.of(keys, stored=of_format_1).dated(flow_run.scheduled_start_time)
    Delivery(spec.run.out, spec.run.history).require_usable()
    return partial(analyse, spec)


def _study(given: dict[str, Any]) -> Work:
    from neyman.flows.simulation import run_study  # its baselines import numba

    return partial(run_study, validated(Study, given))


def _rerun(given: dict[str, Any]) -> Work:
    return plan_rerun(given["run"], given.get("data"), history=given.get("history"))


FOR_ANY_METHOD: dict[str, tuple[str, Callable[[dict[str, Any]], Work]]] = {
    "bootstrap": ("The whole-pipeline bootstrap of the spec's method.", partial(_planned, resamples=1_000)),
    "simulate": ("A Monte Carlo study of Neyman's estimators.", _study),
    "rerun": ("Repeats the past run `run`, on its snapshot or on `data`, and compares.", _rerun),
}
