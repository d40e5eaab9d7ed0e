import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from neyman.methods.features import Features
from neyman.methods.learners import recalibration
from neyman.methods.nuisance import Mean
from neyman.sample import Column
from neyman.studies.designs import average, identification


def corrected(x, means, predictions, w=None, units=None):
    columns = tuple(Column(f"x{j}", np.ascontiguousarray(values)) for j, values in enumerate(x.T))
    features = Features(columns, len(x), None if w is None else Column("w", w / w.mean()))
    return recalibration.recalibrated(features, means, predictions, np.arange(len(x)) if units is None else units)


@pytest.fixture
def x():
    return np.random.default_rng(0).normal(size=(3000, 8))


@pytest.mark.parametrize("binary", [False, True])
def test_a_shrunken_signal_is_restored(x, binary):
    rng, link = np.random.default_rng(1), expit if binary else np.asarray
    index = x[:, 0] + np.abs(x[:, 1]) + x[:, 0] * x[:, 1] / 2 - 1
    y = 1.0 * (rng.random(len(x)) < link(index)) if binary else index + rng.normal(size=len(x))
    found = corrected(x, {"y": Mean(Column("y", y), "outcome")}, {"y": link(index / 2)})["y"]
    assert np.mean((found - link(index)) ** 2) < 0.2 * np.mean((link(index / 2) - link(index)) ** 2)


def test_a_control_that_only_the_propensity_found_is_fitted_in_the_outcome(x):
    rng = np.random.default_rng(1)
    y, d = 0.3 * x[:, 5] + rng.normal(size=len(x)), 1.0 * (rng.random(len(x)) < expit(x[:, 5]))
    means = {"y": Mean(Column("y", y), "outcome"), "d": Mean(Column("d", d), "treatment", inverted=True)}
    found = corrected(x, means, {"y": np.zeros(len(x)), "d": expit(x[:, 5])})
    assert list(found) == ["y"]
    assert np.polyfit(x[:, 5], found["y"], 1)[0] == pytest.approx(np.polyfit(x[:, 5], y, 1)[0], abs=0.005)


def test_in_an_arm_no_rows_prediction_depends_on_its_own_outcome(x):
    y = x[:, 0] + np.random.default_rng(1).normal(size=len(x))
    arm, moved = Column("arm", 1.0 * (np.arange(len(x)) < 200)), y + 5 * (np.arange(len(x)) == 7)
    before, after = (
        corrected(x, {"y": Mean(Column("y", values), "outcome", arm)}, {"y": x[:, 0] / 2})["y"] for values in (y, moved)
    )
    assert after[7] == pytest.approx(before[7], abs=1e-9) and np.abs(after - before).max() > 0.01


def test_it_follows_the_weights_and_ignores_units(x):
    heavy = np.arange(len(x)) % 2 == 0
    y, w = np.where(heavy, 1, -1) * x[:, 0] + x[:, 1], np.where(heavy, 9.0, 1.0)
    found, rescaled = (
        corrected(x * scale + 5, {"y": Mean(Column("y", y * scale), "outcome")}, {"y": x[:, 0] * scale / 2}, w)["y"]
        for scale in (1.0, -1e6)
    )
    assert np.polyfit(x[:, 0], found, 1)[0] == pytest.approx(0.8, abs=0.08)
    np.testing.assert_allclose(rescaled / -1e6, found, atol=1e-8)


def test_a_few_clusters_support_no_correction(x):
    means, given = {"y": Mean(Column("y", x[:, 0] + x[:, 1]), "outcome")}, {"y": x[:, 0] / 2}
    np.testing.assert_array_equal(corrected(x, means, given, units=np.arange(len(x)) % 10)["y"], given["y"])


def test_the_coarser_of_two_way_clusters_limits_the_correction(quick):
    rng = np.random.default_rng(0)
    firm, state = np.divmod(np.arange(1200), 24)[0] * 12 + rng.integers(12, size=1200), np.arange(1200) % 24
    x = rng.normal(size=(24, 6))
    d = x.sum(axis=1) / 2 + rng.normal(size=24)
    frame = pd.DataFrame(x[state]).add_prefix("x").assign(firm=firm, state=state, d=d[state])
    frame["y"] = frame.d + x.sum(axis=1)[state] + rng.normal(size=1200)
    result = quick(frame, controls="x*", cluster=["firm", "state"], learner="auto", folds=2, repeats=1)
    assert result.diagnostics["rmse.treatment"] > 0.8  # its noise has sd 1


@pytest.mark.parametrize(("design", "size"), [(average.rare, 600), (identification.staggered, 150)])
def test_asking_for_bounds_moves_no_estimate(quick, design, size):
    draw = design(np.random.default_rng(0), size, 4)
    plain, bounded = (
        quick(draw.frame, **draw.spec, learner="auto", folds=2, repeats=1, sensitivity=asked) for asked in (False, True)
    )
    pd.testing.assert_frame_equal(plain.effects, bounded.effects, rtol=1e-9)
