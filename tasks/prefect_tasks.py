"""Steps as real Prefect tasks, in threads or on a Dask cluster.

Prefect sees each call's name, state and dependencies. Arguments, values and the text of errors travel in plain
objects that it neither stores nor logs, because they can hold cells.
"""

import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from math import ceil
from typing import Any

from prefect import State, Task
from prefect.cache_policies import NO_CACHE
from prefect.futures import as_completed
from prefect.states import Completed, Failed
from prefect.task_runners import ThreadPoolTaskRunner

from neyman.errors import InputError, shareable
from neyman.estimation import Estimation
from neyman.methods.features import chunks
from neyman.report.content import Details
from neyman.runtime import cache as fold_cache
from neyman.runtime import threads as limits
from neyman.runtime.cluster import dask_runner
from neyman.runtime.versions import NUMERICAL, estimator_code, libraries
from neyman.tasks.step import Call, Outcome, using

DASK_ATTEMPTS = 3
MOST_TASKS, TASKS_PER_THREAD = 64, 8
"""More calls than this share tasks, since Prefect takes longer to record a task than a small fit takes."""


class _Batch:
    """Calls that run side by side. A Dask worker gets one copy, and its tasks refer to that."""

    def __init__(self, calls: Sequence[Call[Any]]) -> None:
        self.calls, self.stopped = calls, False
        self._code = estimator_code(), libraries(*NUMERICAL)
        self._chosen_cache, self._cache = fold_cache.chosen(), fold_cache.location()

    def run(self, position: int) -> Outcome:
        """Run one call as the process that made the batch would, although this may be a worker on another machine."""
        if self._code != (estimator_code(), libraries(*NUMERICAL)):
            raise InputError(
                "executor: A Dask worker has another version of Neyman or of a numerical library. "
                "Install the same versions on every worker, and start it again."
            )
        with limits.single_threaded_blas(), using(fold_cache.of_client, self._chosen_cache):
            outcome = self.calls[position].run()
            if fold_cache.location() != self._cache:  # the worker's own cache, which nobody else would prune
                for one in _each(outcome):
                    fold_cache.keep_within_cap(one.stored)
                    one.stored = 0
        return outcome


class _Outcomes(list[Outcome]):
    """Of the calls that shared a task."""


class _Parcel:
    def __init__(self, content: Outcome | Exception | None) -> None:
        self.content = content


class PrefectExecutor:
    """Runs one flow run's calls. A call depends on the calls whose values are among its arguments."""

    def __init__(self, executor: str, resources: ExitStack) -> None:
        self._cluster = None if executor == "threads" else executor
        self._resources, self._dask = resources, None
        self._makers: dict[int, tuple[Callable[[], object], State[Any]]] = {}

    @property
    def on_cluster(self) -> bool:
        return self._cluster is not None

    def __call__(self, calls: Sequence[Call[Any]], threads: int) -> Iterator[tuple[int, Outcome]]:
        if len(calls) <= max(MOST_TASKS, TASKS_PER_THREAD * threads):
            yield from self._outcomes(calls, threads)
            return
        shares = chunks(len(calls), ceil(len(calls) / max(MOST_TASKS // 2, TASKS_PER_THREAD * threads)))
        for position, together in self._outcomes([_as_one(calls[share]) for share in shares], threads):
            yield from enumerate(together.value, start=shares[position].start)

    def _outcomes(self, calls: Sequence[Call[Any]], threads: int) -> Iterator[tuple[int, Outcome]]:
        batch, errors = _Batch(calls), list[Exception]()
        for position, state in self._retried(batch, threads):
            if (parcel := _parcel(state)) is None:
                errors.append(RuntimeError(f"The task '{calls[position].label}' did not finish: {state.message}"))
                continue
            content, parcel.content = parcel.content, None  # Prefect keeps its states, so they must not keep values
            if isinstance(content, Exception):
                errors.append(content)
            elif content is not None:
                self._remember([one.value for one in _each(content)], state)
                yield position, content
        if errors:
            raise errors[0]

    def _retried(self, batch: _Batch, threads: int) -> Iterator[tuple[int, State[Any]]]:
        """Dask drops spare copies of the batch, so a worker's death can lose it, and with it every waiting task."""
        left = list(range(len(batch.calls)))
        for retries in reversed(range(DASK_ATTEMPTS if self._cluster else 1)):
            if not left:
                return
            for position, state in self._states(batch, list(left), threads):
                if _parcel(state) or not retries:
                    left.remove(position)
                    yield position, state

    def _states(self, batch: _Batch, positions: list[int], threads: int) -> Iterator[tuple[int, State[Any]]]:
        if len(batch.calls) == 1 or (threads == 1 and not self._cluster):
            for position in positions:
                if not batch.stopped:
                    call = batch.calls[position]
                    task, upstream = _task(call.step), self._upstream(call)
                    yield position, task(batch, position, call.label, wait_for=upstream, return_state=True)
            return
        with ExitStack() as stack:
            runner: Any
            if self._cluster:
                runner = self._dask = self._dask or self._resources.enter_context(dask_runner(self._cluster, threads))
                shared = runner.client.scatter(batch, broadcast=True, hash=False)
            else:
                runner, shared = stack.enter_context(ThreadPoolTaskRunner[Any](max_workers=threads)), batch
                stack.callback(setattr, batch, "stopped", True)  # after Ctrl-C, the queued tasks end at once
            futures = []
            for position in positions:
                call = batch.calls[position]
                arguments = {"batch": shared, "position": position, "label": call.label}
                futures.append(runner.submit(_task(call.step), arguments, self._upstream(call)))
            position_of = dict(zip(map(id, futures), positions, strict=True))
            for future in as_completed(futures):
                future.wait()
                yield position_of[id(future)], future.state

    def _remember(self, value: object, state: State[Any]) -> None:
        for part in _parts(value, 3):
            with suppress(TypeError):  # numbers and containers cannot be referred to weakly
                if not self._made(part):
                    self._makers[id(part)] = weakref.ref(part), state

    def _made(self, value: object) -> State[Any] | None:
        reference, state = self._makers.get(id(value), (lambda: None, None))
        return state if reference() is value else None

    def _upstream(self, call: Call[Any]) -> list[Any]:
        parts = _parts([*call.work.args, *call.work.keywords.values()], 4)
        return list({id(state): state for part in parts if (state := self._made(part)) is not None}.values())


def _as_one(calls: Sequence[Call[Any]]) -> Call[list[Outcome]]:
    """Its arguments include the first call's, so that Prefect's graph shows what it depends on."""
    first = calls[0]
    label = f"{first.label}, and {len(calls) - 1} more" if len(calls) > 1 else first.label
    return Call(first.step, label, partial(_run_all, calls, first.work.args))


def _run_all(calls: Sequence[Call[Any]], _arguments: object) -> list[Outcome]:
    return _Outcomes(call.run() for call in calls)


def _each(outcome: Outcome) -> list[Outcome]:
    """The outcomes of the calls that a task ran."""
    return outcome.value if isinstance(outcome.value, _Outcomes) else [outcome]


def _parcel(state: State[Any]) -> _Parcel | None:
    """None if Prefect or Dask ended the task."""
    found = getattr(state.data, "result", state.data)
    return found if isinstance(found, _Parcel) else None


def _parts(value: object, depth: int) -> Iterator[object]:
    yield value
    value = vars(value) if isinstance(value, Details | Estimation) else value
    if depth and isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts(item, depth - 1)


@cache
def _task(name: str) -> Task[..., Any]:
    def run(batch: _Batch, position: int, label: str) -> State[Any]:
        if batch.stopped:
            return Failed(name="Skipped", message="An earlier task failed.", data=_Parcel(None))
        try:
            outcome = batch.run(position)
        except Exception as error:
            batch.stopped = True
            return Failed(message=shareable(error), data=_Parcel(error))
        return Completed(
            name="Cached" if all(one.cached for one in _each(outcome)) else "Completed", data=_Parcel(outcome)
        )

    run.__qualname__ = name  # Prefect derives the task's key from this
    return Task(run, name=name, task_run_name="{label}", cache_policy=NO_CACHE, persist_result=False, retries=0)
