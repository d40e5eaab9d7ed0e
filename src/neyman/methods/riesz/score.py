"""Stacking the representers by their held-out Riesz loss, and the debiased score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neyman.estimation import named
from neyman.methods.crossfit import CrossFit
from neyman.methods.inference import Moment
from neyman.methods.nuisance import Mean
from neyman.methods.riesz.functional import Functional
from neyman.methods.scores import Predictions
from neyman.methods.splits import Split
from neyman.sample import Matrix, Rows, Sample, Vector

PLUG_IN = "functional of the outcome"


@dataclass(frozen=True, eq=False)
class RepresenterFit:
    split: Split
    predictions: dict[str, Vector]
    """At the split's test points, by candidate."""


@dataclass(frozen=True, eq=False)
class Stacked:
    """One repeat."""

    crossed: CrossFit
    """On the sample's own rows: g, α, and m(W; ·) of each."""
    weighting: Vector
    """α before it is made to balance g, so that it owes nothing to the outcome."""
    losses: dict[str, float]
    weights: dict[str, float]


def moment(sample: Sample, predictions: Predictions, name: str) -> Moment:
    """ψ = m(W; g) + α(Y − g) − θ (Chernozhukov, Newey and Singh 2022). It is right if either g or α is."""
    offset = predictions[PLUG_IN] + predictions["representer"] * (sample.outcome.values - predictions["outcome"])
    return Moment(named(name), np.ones((sample.n, 1)), offset[:, None])


def plain(functional: Functional, points: Rows | slice = slice(None)) -> Vector:
    """The best representer that ignores the controls, on these points: a line in the treatment."""
    basis = _line(functional)
    some = basis[points]
    return basis @ np.linalg.lstsq(some.T @ (functional.mass[points, None] * some), functional.pull[points] @ some)[0]


def stack(sample: Sample, functional: Functional, outcome: CrossFit, fits: Sequence[RepresenterFit]) -> Stacked:
    """α is the mix with the least pooled Riesz loss, of the candidates and of 1, D, g and Dg.

    It therefore balances those four exactly. That undoes the candidates' shrinkage where it would do harm: along
    the fit whose errors α is there to correct.
    """
    candidates = {label: np.empty(functional.points.n) for fit in fits for label in fit.predictions}
    for fit in fits:
        for label, values in fit.predictions.items():
            candidates[label][fit.split.test_rows] = values
    g, line, lines = outcome.predictions["outcome"], _line(functional), np.column_stack(list(candidates.values()))
    alpha, weights = _mix(functional, lines, np.hstack([line, line * _standard(functional, g)[:, None]]))
    own = slice(functional.n)
    predictions = {"outcome": g[own], PLUG_IN: functional.of(g)}
    predictions |= {"representer": alpha[own], "functional of the representer": functional.of(alpha)}
    alone: dict[str, dict[str, Vector]] = {name: {} for name in predictions}
    for label, values in outcome.candidates["outcome"].items():
        alone["outcome"][label], alone[PLUG_IN][label] = values[own], functional.of(values)
    means = {"outcome": Mean(sample.outcome, "outcome")}
    crossed = CrossFit(outcome.folds[own], means, predictions, alone, outcome.weights)
    scored = {"without the controls": plain(functional), **candidates, "stack": alpha}
    losses = {label: functional.loss(values) for label, values in scored.items()}
    return Stacked(crossed, _mix(functional, lines, line)[0][own], losses, dict(zip(candidates, weights, strict=True)))


def _standard(functional: Functional, values: Vector) -> Vector:
    centred = values - np.average(values, weights=functional.mass)
    return np.asarray(centred / (np.sqrt(np.average(centred**2, weights=functional.mass)) or 1.0))


def _line(functional: Functional) -> Matrix:
    return np.column_stack([np.ones(functional.points.n), _standard(functional, functional.points.controls[0].values)])


def _mix(functional: Functional, candidates: Matrix, free: Matrix) -> tuple[Vector, list[float]]:
    """The least Riesz loss with non-negative weights on the candidates, and any on the free terms."""
    from scipy.optimize import nnls

    mass, pull = functional.mass[:, None], functional.pull
    inverse = np.linalg.pinv(free.T @ (mass * free), rcond=1e-8, hermitian=True)
    rest = candidates - free @ (inverse @ (free.T @ (mass * candidates)))
    # The ridge is a few rows' worth: it stops a candidate that is nearly the plain line from being blown up.
    ridge = 4 * (mass * candidates**2).sum(axis=0) / functional.n
    scale = np.sqrt(ridge.max()) or 1.0
    root = np.linalg.cholesky((rest.T @ (mass * rest) + np.diag(ridge)) / scale**2 + 1e-12 * np.eye(len(ridge)))
    weights = nnls(root.T, np.linalg.solve(root, pull @ rest / scale**2))[0]
    return free @ (inverse @ (pull @ free)) + rest @ weights, weights.tolist()
