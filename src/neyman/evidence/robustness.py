"""Evidence from questioning a finished estimate: its bootstrap, bounds, placebos and graph."""

from typing import Any

from neyman.estimation import Effect, Evidence


class Bootstrap(Evidence):
    by_kind: dict[str, list[Effect]]
    resamples: int
    failed: int
    of_clusters: bool
    needed_for_smoothing: int | None
    """None if these resamples are enough."""
    figures: dict[str, float]
    histogram: tuple[list[float], list[float]]


class Chosen(Evidence):
    shares: dict[str, float]
    """Of the resamples that selected each model or term, the commonest first."""
    in_the_data: list[str]


class Sensitivity(Evidence):
    effect: str
    sigma2: float
    nu2: float
    bounds: tuple[float, float]
    robustness_value: float
    limits: tuple[float, float] | None
    """One-sided confidence limits beyond the bounds, unless errors are withheld."""
    robustness_value_ci: float | None
    estimate: float
    benchmarks: tuple[dict[str, Any], ...] = ()
    """For each control that was left out in turn: its strength, and the bounds for a confounder as strong."""


class Placebos(Evidence):
    by_outcome: dict[str, Effect]


class Shuffles(Evidence):
    count: int
    mean: float
    rejected: int


class GraphCheck(Evidence):
    controls: list[str]
    has_causal_path: bool
    layers: list[list[str]]
    """The nodes, with causes before their effects."""
    edges: list[tuple[str, str]]
    roles: dict[str, str]


class ImpossibleEffect(Evidence):
    """An instrumented estimate beyond the outcome's range, whose interval does not rule out a possible one."""

    effect: str
    times: float
    """Its size over the largest possible."""
    yes_no: bool
