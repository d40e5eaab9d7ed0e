"""Racing the stack's candidates, and the shortcuts that the later folds take."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neyman.methods import learners
from neyman.methods.features import Features
from neyman.methods.learners import race
from neyman.methods.learners.factors import Factors
from neyman.methods.nuisance import Mean, Problem
from neyman.methods.portable.lines import Products, moments
from neyman.methods.splits import Blocks, Split
from neyman.options.learners import Additive, Network, Splines
from neyman.sample import Column


def problem_of(y, shortlist=()):
    """Four fifths of the rows train."""
    split = Split(Blocks(np.arange(len(y)) % 5), (1, 2, 3, 4), (0,))
    return Problem(Mean(Column("y", y), "outcome"), split, 0, shortlist)


def features_of(x):
    return Features(tuple(Column(f"x{j}", values) for j, values in enumerate(x.T.copy())), len(x))


def kept(rows, **errors):
    """The survivors among candidates whose errors are independent, and of these sizes."""
    rng = np.random.default_rng(0)
    signal = rng.normal(size=rows)
    problem = problem_of(signal + rng.normal(size=rows))
    predictions = {name: (signal + size * rng.normal(size=rows))[problem.test] for name, size in errors.items()}
    return race.survivors(Features((), rows), problem, predictions)


def test_a_candidate_stays_if_it_removes_a_fair_share_of_the_best_ones_error():
    found = kept(50_000, linear=2.0, additive=0.9, splines=0.2, network=0.25, boosting=0.7)
    assert found == ["linear", "splines", "network"]


def test_few_held_out_rows_drop_nobody():
    assert kept(400, linear=1.0, splines=0.1, boosting=3.0) == ["linear", "splines", "boosting"]


@given(st.integers(0, 99), st.integers(5, 2_500), st.integers(1, 35))
def test_products_from_bins_are_those_of_the_factors(seed, rows, count):
    rng = np.random.default_rng(seed)
    columns = [rng.normal(size=rows), rng.poisson(1, rows), rng.random(rows) < 0.2, np.ones(rows), rng.pareto(3, rows)]
    x, lines, by = np.column_stack(columns), rng.normal(size=(count, rows)), rng.normal(size=rows)
    factors = Factors(x, np.sort(x, axis=0))
    table = np.array([factor.at(x) for factor in factors.listed], dtype=float)
    for squared, values in ((False, table), (True, table**2)):
        scale = np.abs(lines * by) @ np.abs(values).T + 1
        assert np.abs((factors.times(lines, by, squared=squared) - (lines * by) @ values.T) / scale).max() < 1e-4


def test_a_sampled_curvature_is_near_the_whole_and_leaves_the_gradient_exact():
    first, second, (target,) = np.split(np.random.default_rng(0).normal(size=(6, 9_000)).astype(np.float32), [2, 5])
    pairs = np.array([[0, 0], [0, 2], [1, 1]])
    lines = (first[pairs[:, 0]] * second[pairs[:, 1]]).astype(float)
    gram, cross = moments(Products(first, second, pairs), target, 4_096)
    assert cross == pytest.approx(lines @ target, abs=0.01)
    assert gram == pytest.approx(lines @ lines.T, abs=0.1 * 9_000)


@pytest.mark.parametrize("learner", [Splines(), Additive()])
def test_a_shortlist_holds_the_columns_that_matter_and_loses_no_faint_ones(learner):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(6_000, 40))
    signal = np.abs(x[:, 0]) + x[:, 1] * x[:, 2] + x[:, 10:] @ np.full(30, 0.04)
    y, features = signal + rng.normal(size=len(x)), features_of(x)
    assert {0, 1, 2} <= {*learners.fit(features, problem_of(y), learner).shortlist.tolist()}
    narrowed = problem_of(y, shortlist=(0, 1, 2))
    error = np.mean((learners.predict(features, narrowed, learner) - signal[narrowed.test]) ** 2)
    assert error < 30 * 0.04**2 / 2


@pytest.mark.parametrize("rare", [0, 6])
def test_a_network_on_many_rows_finds_a_curve_among_idle_columns(rare):
    """A sample of the rows may have none of a rare dummy's."""
    rng = np.random.default_rng(2)
    x = np.hstack([rng.normal(size=(12_000, 8)), rng.random((12_000, rare)) < 3e-4])
    signal = np.sin(x[:, 0] + x[:, 1] / 2)
    problem = problem_of(signal + rng.normal(size=len(x)))
    assert np.mean((learners.predict(features_of(x), problem, Network()) - signal[problem.test]) ** 2) < 0.005


def test_a_raced_stack_drops_losers_finds_the_effect_and_is_cached(quick):
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.normal(size=(10_000, 3)), columns=["x1", "x2", "x3"])
    level = 2.0 * (frame.x1 > 0) * (frame.x2 > 0.5)
    frame["d"] = level + rng.normal(size=len(frame))
    frame["y"] = 0.5 * frame.d + level + rng.normal(size=len(frame))
    first, again = (quick(frame, learner="auto", cache=True) for _ in range(2))
    assert "splines" in (stacked := {*first.table("learners").learner}) and not {"additive", "network"} & stacked
    assert abs(first.effects.estimate[0] - 0.5) < 3 * first.effects.se[0]
    assert again.fits == {"computed": 0, "cached": 10} and again.effects.equals(first.effects)
