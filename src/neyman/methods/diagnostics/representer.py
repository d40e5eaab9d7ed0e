"""The three estimates side by side, the representer's learners, and the balance that it achieves."""

from collections.abc import Iterator, Sequence

import numpy as np

from neyman.estimation import Effect, Evidence
from neyman.evidence.cross_fitting import Balance, Extrapolation, Representations, Representer
from neyman.methods.diagnostics import balance
from neyman.methods.diagnostics.overlap import no_overlap
from neyman.methods.features import numeric
from neyman.methods.riesz.functional import STEP, Functional
from neyman.methods.riesz.score import PLUG_IN, Stacked, plain
from neyman.options.riesz import RieszOptions
from neyman.sample import Sample, Vector

MOST_SPREAD = 20.0
"""E[α²] over its value without the controls. For a propensity of 1.3% or 98.7% everywhere it is this."""


def require_support(functional: Functional, options: RieszOptions) -> Extrapolation:
    """No learner knows g beyond the values that were seen."""
    outside = np.zeros(functional.n, dtype=bool)
    for column in functional.points.controls:
        seen = column.values[: functional.n]
        margin = 1.5 * STEP * np.nanstd(seen)
        beyond = (column.values < np.nanmin(seen) - margin) | (column.values > np.nanmax(seen) + margin)
        outside[functional.source[beyond]] = True
    if (share := float(outside.mean())) > 0.25:
        problem = f"No overlap: for {share:.0%} of the rows the functional needs g beyond any value in the data."
        no_overlap(f"{problem} Ask for a smaller change.", options)
    return Extrapolation(share)


def evidence(sample: Sample, functional: Functional, repeats: Sequence[Stacked], effect: Effect) -> Iterator[Evidence]:
    def middle(values: list[Vector]) -> float:
        return float(np.median(np.average(values, axis=1, weights=sample.w)))

    plug_in = middle([one.crossed.predictions[PLUG_IN] for one in repeats])
    weighting = middle([one.weighting * sample.outcome.values for one in repeats])
    yield Representations(plug_in, weighting, effect, own_function=functional.kind == "own")
    losses = {label: float(np.mean([one.losses[label] for one in repeats])) for label in repeats[0].losses}
    weights = {label: float(np.mean([one.weights[label] for one in repeats])) for label in repeats[0].weights}
    yield Representer(losses, weights, large=losses["stack"] < MOST_SPREAD * losses["without the controls"] < 0)
    yield _balance(sample, functional, repeats[0])


def _balance(sample: Sample, functional: Functional, stacked: Stacked) -> Balance:
    """The true α has E[αf] = E[m(W; f)] for every f. Gaps are scaled so that for the ATE they are in sds of f."""
    before, after = plain(functional)[: sample.n], stacked.crossed.predictions["representer"]
    size = np.sqrt(np.average(before**2, weights=sample.w)) / 2 or 1.0
    gaps: dict[str, Sequence[float]] = {}
    for control, column in ((one, part) for one in functional.points.controls[1:] for part in numeric(one)):
        values = column.values - column.values[0]
        if spread := np.sqrt(np.cov(values[: sample.n], aweights=sample.w, ddof=0)):
            wanted, scale = functional.pull @ values, sample.w.sum() * spread * size
            gap = [float(((sample.w * alpha) @ values[: sample.n] - wanted) / scale) for alpha in (before, after)]
            balance.note(gaps, control, column, gap)
    return Balance(gaps, "representer")
