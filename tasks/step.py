"""One wiring, two ways to run it: a step is a Prefect task in a flow, and a plain call anywhere else.

A step called from within another step is a plain call too, and uncached. That is how a batch of replications
runs whole estimators inside one task.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, ParamSpec, TypeVar

from neyman.runtime import cache
from neyman.runtime.cache import Arrays
from neyman.runtime.record import Fit, Record
from neyman.runtime.versions import fitting_code
from neyman.sample import digest

P = ParamSpec("P")
R = TypeVar("R")
Progress = Callable[[str, int, int], None]
"""Told the current step's name, how many of its calls are done, and how many there are."""
BRIEF = 0.008
"""Calls run one by one until one outlasts these seconds: briefer ones would only queue for the interpreter's lock."""


class Outcome:
    """What came of a call. It is no dataclass, so that Prefect does not search it for futures."""

    def __init__(self, use_cache: bool) -> None:
        self.use_cache = use_cache
        self.value: Any = None
        self.hits: list[bool] = []
        self.keys: list[str] = []
        self.metrics: dict[str, float | None] = {}
        self.stored = 0
        self.started, self.seconds = time.time(), 0.0

    @property
    def cached(self) -> bool:
        return bool(self.hits) and all(self.hits)

    def as_fit(self, name: str) -> Fit:
        timing = {"started": self.started, "seconds": self.seconds}
        return Fit(name=name, cached=self.cached, metrics=self.metrics, keys=self.keys, **timing)


@dataclass
class Call(Generic[R]):
    step: str
    label: str
    work: "partial[R]"
    use_cache: bool = False

    def run(self) -> Outcome:
        outcome = Outcome(self.use_cache)
        with using(_run, None), using(_outcome, outcome):
            outcome.value = self.work()
        outcome.seconds = time.time() - outcome.started
        return outcome


Executor = Callable[[Sequence[Call[Any]], int], Iterator[tuple[int, Outcome]]]
"""Runs the calls, at most so many at once, and yields each one's position and outcome as it ends."""


def in_threads(calls: Sequence[Call[Any]], threads: int) -> Iterator[tuple[int, Outcome]]:
    if min(len(calls), threads) == 1:
        yield from enumerate(call.run() for call in calls)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        positions: dict[Future[Outcome], int] = {}
        for position, call in enumerate(calls):
            future = pool.submit(copy_context().run, call.run)
            if not positions and wait([future], BRIEF).done:
                yield position, future.result()
            else:
                positions[future] = position
        yield from ((positions[future], future.result()) for future in as_completed(positions))
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass
class Run:
    """How the steps of one run are carried out. Their fits are added to its record."""

    record: Record
    executor: Executor = in_threads
    threads: int = 1
    use_cache: bool = True
    progress: Progress | None = None
    stored: int = 0
    """Bytes added to the cache."""
    on_cluster: bool = False

    def active(self) -> AbstractContextManager[None]:
        return using(_run, self)

    def execute(self, calls: Sequence[Call[R]]) -> list[R]:
        tell = self.progress or (lambda *_: None)
        tell(calls[0].step, 0, len(calls))
        for call in calls:
            call.use_cache = self.use_cache
        outcomes: dict[int, Outcome] = {}
        try:
            for position, outcome in self.executor(calls, self.threads):
                outcomes[position] = outcome
                tell(calls[0].step, len(outcomes), len(calls))
        finally:
            for position, one in sorted(outcomes.items()):
                self.stored += one.stored
                if one.hits:
                    self.record.fits.append(one.as_fit(calls[position].label))
        return [outcomes[position].value for position in range(len(calls))]


_run: ContextVar[Run | None] = ContextVar("run", default=None)
_outcome: ContextVar[Outcome | None] = ContextVar("outcome", default=None)
_rehearsing: ContextVar[bool] = ContextVar("rehearsing", default=False)


class _FirstFit(Exception):
    """Ends a rehearsal."""


@dataclass(frozen=True)
class Step(Generic[P, R]):
    name: str
    function: Callable[P, R]

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return gather([self.later(self.name, *args, **kwargs)])[0]

    def later(self, label: str, /, *args: P.args, **kwargs: P.kwargs) -> Call[R]:
        """The call, under its own name in Prefect and MLflow, for `gather` to run beside others."""
        return Call(self.name, label, partial(self.function, *args, **kwargs))


def step(name: str) -> Callable[[Callable[P, R]], Step[P, R]]:
    return partial(Step, name)


def gather(calls: Iterable[Call[R]]) -> list[R]:
    """Run the calls in parallel, and return their values in order."""
    listed = list(calls)
    if listed and (run := _run.get()):
        return run.execute(listed)
    with using(_outcome, None):
        return [call.work() for call in listed]


def rehearse(work: Callable[[], object]) -> None:
    """Run `work` up to its first fit. It refuses exactly what the real run would refuse before fitting."""
    with suppress(_FirstFit), using(_rehearsing, True):
        work()


def current_run() -> Run | None:
    """The run whose body is calling. There is none within a step."""
    return _run.get()


def current_threads() -> int:
    """How many the run whose body is calling may use. A body within a step has one."""
    return run.threads if (run := _run.get()) else 1


def current_record() -> Record | None:
    """The record of the run whose body is calling. There is none within a step."""
    return run.record if (run := _run.get()) else None


def cached(compute: Callable[[], Arrays], *depends_on: object, reusable: bool = True) -> Arrays:
    """Within a step: `compute()`, or its stored arrays. The step then counts as a fit, and is an MLflow child run.

    `depends_on` must hold everything that decides the arrays, as digests, arrays or values with a faithful `repr`.
    Our fitting code and the numerical libraries' versions are added here.
    """
    if _rehearsing.get():
        raise _FirstFit
    if (outcome := _outcome.get()) is None:
        return compute()
    if not (outcome.use_cache and reusable):
        outcome.hits.append(False)
        return compute()
    outcome.keys.append(key := digest(fitting_code(), *depends_on))
    found = cache.load(key)
    outcome.hits.append(found is not None)
    if found is None:
        found = compute()
        outcome.stored += cache.store(key, found)
    return found


def measure(metrics: dict[str, float]) -> None:
    """Within a cached step: log these on its MLflow child run."""
    if outcome := _outcome.get():
        outcome.metrics |= metrics


@contextmanager
def using(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
