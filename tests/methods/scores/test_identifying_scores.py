"""Each score on a small population, whose weights make every expectation exact."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit

from neyman.estimation import named
from neyman.methods.did.cell_scores import _score as cell_score
from neyman.methods.did.comparisons import Cell, Comparison, Group
from neyman.methods.inference.moment import Moment, solve
from neyman.methods.riesz import score as riesz
from neyman.methods.scores import compliers, front_door, partially_linear_iv
from neyman.sample import Column, Sample

X, A, B, U = np.array(list(product((-1.0, 0.3, 1.2), (0.0, 1.0), (0.0, 1.0), (0.0, 1.0)))).T


def chance(value, of_one):
    return np.where(value == 1, of_one, 1 - of_one)


def sample_of(weights, y, d, **roles):
    return Sample(np.arange(len(y)), Column("y", y), (Column("d", d),), weights=Column("w", weights), **roles)


def means(sample, nuisances):
    """The true value of each nuisance."""
    found = {}
    for name, mean in nuisances.items():
        w = sample.w * (1 if mean.where is None else mean.where.values)
        found[name] = np.array([np.average(mean.target.values, weights=w * (x == X)) for x in X])
    return found


def instrumented():
    """A is the instrument, B the treatment, and U confounds."""
    weights = chance(A, expit(X)) * chance(B, expit(2 * A + U - 1 + X / 2))
    return sample_of(weights, 0.7 * B + X**2 + 2 * U, B, instruments=(Column("z", A),))


def pliv():
    sample = instrumented()
    return sample, means(sample, partially_linear_iv.nuisances(sample)), partially_linear_iv.moment, 0.7


def late():
    sample = instrumented()
    return sample, means(sample, compliers.nuisances(sample)), lambda *given: compliers.moment(*given, 0.0), 0.7


def mediated():
    """A is the treatment, B the mediator, and U confounds."""
    weights = chance(A, expit(X + 2 * U - 1)) * chance(B, expit(2 * A - 1 + X))
    sample = sample_of(weights, B * (1 + U + X) + 3 * U, A, mediator=Column("m", B))
    truth = np.mean((expit(1 + X) - expit(X - 1)) * (1 + U + X))
    return sample, means(sample, front_door.nuisances(sample)), lambda *given: front_door.moment(*given, 0.0), truth


def automatic():
    def moment(sample, fits):
        g = np.where(A == 1, fits["treated"], fits["untreated"])
        alpha = np.where(A == 1, fits["high"], fits["low"])
        predictions = {"outcome": g, riesz.PLUG_IN: fits["treated"] - fits["untreated"], "representer": alpha}
        return riesz.moment(sample, predictions, "d")

    fits = {"untreated": X, "treated": X + 1 + X**2, "high": 1 / expit(X), "low": -1 / expit(-X)}
    return sample_of(chance(A, expit(X)), X + A * (1 + X**2) + U - 0.5, A), fits, moment, np.mean(1 + X**2)


def differences(panel):
    """A is the group and B the period."""
    after = np.ones_like(B) if panel else B
    sample = sample_of(chance(A, expit(X)), A * X * (not panel) + after * (X**2 + A * (1 + X)) + U - 0.5, A)
    arms = [(t, d) for t in ((1,) if panel else (0, 1)) for d in (0, 1)]
    groups = tuple(Group((2 * t - 1) * (2 * d - 1), d == 1, (after == t) & (d == A), f"{t}{d}") for t, d in arms)
    fits = {f"{t}{d}": d * X * (not panel) + t * (X**2 + d * (1 + X)) for t, d in arms} | {"propensity": expit(X)}

    def moment(sample, fits):
        everyone = np.ones(sample.n, dtype=bool)
        cell = Cell(1, sample.outcome.values, groups, "propensity", everyone)
        offset, parts, _ = cell_score(Comparison(None, "1", sample, sample.rows, sample.w), cell, everyone, fits, 0.0)
        return Moment(named("d"), parts.slope[:, None], offset[:, None])

    return sample, fits, moment, np.average(1 + X, weights=expit(X))


SCORES = {
    "pliv": pliv,
    "late": late,
    "front door": mediated,
    "riesz": automatic,
    "panel": lambda: differences(True),
    "cross-sections": lambda: differences(False),
}


def estimate(sample, fits, moment, wrong=(), size=0.0):
    moved = {name: fit + size * np.cos(3 * X + k * k) * (name in wrong) for k, (name, fit) in enumerate(fits.items())}
    return solve(moment(sample, moved), sample.w).estimate[0]


@pytest.mark.parametrize("name", SCORES)
def test_the_score_finds_the_truth_and_is_orthogonal(name):
    sample, fits, moment, truth = SCORES[name]()
    assert estimate(sample, fits, moment) == pytest.approx(truth, abs=1e-10)
    for nuisance in fits:
        up, down = (estimate(sample, fits, moment, [nuisance], size) for size in (1e-4, -1e-4))
        assert abs(up - down) / 2e-4 < 1e-6, nuisance
    assert abs(estimate(sample, fits, moment, list(fits), 0.05) - truth) > 1e-5


@pytest.mark.parametrize(
    ("name", "side"),
    [
        ("late", ("instrument",)),
        ("front door", ("mediator in arm 0", "mediator in arm 1")),
        ("riesz", ("high", "low")),
        ("panel", ("propensity",)),
        ("cross-sections", ("propensity",)),
    ],
)
def test_either_side_of_the_nuisances_may_be_wrong(name, side):
    sample, fits, moment, truth = SCORES[name]()
    for wrong in (side, set(fits) - set(side)):
        assert estimate(sample, fits, moment, wrong, 0.1) == pytest.approx(truth, abs=1e-10)
