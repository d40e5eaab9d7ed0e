import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import nnls
from scipy.special import expit

import neyman
from neyman.methods.learners import stack
from neyman.studies.designs import average, generator


def blended(fold, y, predictions, **keys):
    one = fold(np.zeros((len(y), 1)), y, **keys)
    return stack.blend(one.features, one.problem.mean, predictions)


def test_with_many_rows_the_weights_are_non_negative_least_squares(fold):
    rng = np.random.default_rng(0)
    lines, w = rng.normal(size=(4, 50_000)), rng.uniform(0.5, 2, 50_000)
    y = 2 + np.array([1.0, 0.5, -0.3, 0.1]) @ lines + rng.normal(size=50_000)
    stacked, shares = blended(fold, y, dict(zip("abcd", lines, strict=True)), w=w)
    expected = nnls((np.vstack([lines, np.ones(50_000)]) * w**0.5).T, y * w**0.5)[0]
    np.testing.assert_allclose(list(shares.values()), expected[:4] / expected[:4].sum(), atol=1e-3)
    np.testing.assert_allclose(stacked, expected[4] + expected[:4] @ lines, atol=5e-3)


def test_only_the_arms_own_rows_set_the_weights(fold):
    rng = np.random.default_rng(0)
    a, b, arm = rng.normal(size=500), rng.normal(size=500), np.arange(500) < 200
    stacked, shares = blended(fold, np.where(arm, a, b), {"a": a, "b": b}, where=arm)
    assert shares["a"] == pytest.approx(1)
    np.testing.assert_allclose(stacked, a, atol=1e-6)


@pytest.mark.parametrize("distortion", [0.5, 2.0])
def test_timid_and_overconfident_probabilities_are_calibrated(fold, distortion):
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-1, 1, 20_000)
    given = {"a": expit(distortion * log_odds + 0.4), "noise": rng.random(20_000)}
    stacked, _ = blended(fold, rng.random(20_000) < expit(log_odds), given)
    assert np.abs(stacked - expit(log_odds)).mean() < 0.02


def test_candidates_that_all_mislead_give_the_mean(fold):
    y = np.random.default_rng(0).normal(size=200)
    stacked, shares = blended(fold, y, {"a": -y, "b": -2 * y})
    np.testing.assert_allclose(stacked, y.mean(), atol=1e-9)
    assert sum(shares.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("n", "p", "present", "absent"),
    [
        (30, 2, "linear", "splines"),
        (200, 500, "ridge", "linear"),
        (900, 5, "forest", "boosting"),
        (9000, 5, "boosting", "ridge"),
    ],
)
def test_candidates_are_sized_to_the_data(fold, n, p, present, absent):
    one = fold(np.zeros((n, p)), np.zeros(n))
    chosen = stack.candidates(one.features)
    assert present in chosen
    assert absent not in chosen


def test_choosing_and_blending_import_no_learner_library():
    code = "import sys, neyman.methods.learners.stack; print({'sklearn', 'lightgbm', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("design", [average.squares, average.steps, average.varied])
def test_the_default_is_right_where_a_line_is_wrong(design):
    draw = design(generator(9, 0), n=2000)
    result = neyman.estimate(draw.frame, **draw.spec, inline=True, cache=False, threads=1)
    effect, alone = result.effects.iloc[0], result.table("candidates").set_index("learner")["estimate"]
    assert abs(effect["estimate"] - draw.truth) < 2.5 * effect["se"] < abs(alone["linear"] - draw.truth)
    np.testing.assert_allclose(result.table("learners").groupby("nuisance")["weight"].sum(), 1)
    assert len(result.table("splits")) == stack.repeats(len(draw.frame))


def test_a_candidate_alone_reuses_the_stacks_fits(quick, confounded):
    frame = confounded(n=120, seed=41)
    stacked = quick(frame, learner="auto", repeats=1, cache=True)
    alone = quick(frame, learner="splines", cache=True)
    assert alone.to_dict()["fits"]["computed"] == 0
    assert alone.effects["estimate"].iloc[0] == stacked.findings.diagnostics["estimate.splines"]


@pytest.mark.parametrize("case", ["published_pension_plr", "published_bonus_irm"])
def test_the_default_finds_the_published_estimates(reference, case):
    spec, published = reference.cases[case]["spec"], reference.cases[case]["expected"]["5_folds"]["ensemble"]
    keys = {key: spec[key] for key in ("outcome", "treatment", "controls")}
    method = "plr" if case.endswith("plr") else "ate"
    frame = reference.frame(case.split("_")[1])
    result = neyman.estimate(frame, method=method, **keys, repeats=1, inline=True, cache=False)
    assert abs(result.effects["estimate"].iloc[0] - published["estimate"]) < published["se_brackets"]
