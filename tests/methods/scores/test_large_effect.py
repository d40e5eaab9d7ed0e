import numpy as np
import pytest

from neyman.studies.designs import average

KEYS = {"learner": "auto", "folds": 2, "repeats": 1}


@pytest.fixture(scope="module")
def draw():
    return average.steps(np.random.default_rng(0), n=500, p=3)


def test_adding_a_huge_effect_adds_it_to_the_estimate_and_nothing_to_the_error(quick, draw):
    small, huge = (quick(draw.frame.eval(f"y = y + {added} * d"), **KEYS) for added in (0, 300))
    assert (small.fits["computed"], huge.fits["computed"]) == (4, 6)
    assert huge.effects.se[0] == pytest.approx(small.effects.se[0], rel=0.1)
    assert huge.effects.estimate[0] - 300 == pytest.approx(0.5, abs=3 * small.effects.se[0])
    assert (huge.table("candidates").estimate - 300.5).abs().max() < 0.4


def test_with_several_treatments_the_predictions_still_give_the_estimates(quick, draw):
    frame = draw.frame.assign(e=1e4 * (draw.frame.x1 + np.random.default_rng(1).normal(size=500)))
    frame = frame.eval("y = y + 5 * d - 0.002 * e")
    result = quick(frame, treatment=["d", "e"], **KEYS)
    y, *d = (frame[["y", "d", "e"]].to_numpy() - result.predictions.to_numpy()[:, 1:]).T
    np.testing.assert_allclose(result.effects.estimate, np.linalg.lstsq(np.transpose(d), y)[0])
    np.testing.assert_allclose(result.effects.estimate, [5.5, -0.002], rtol=0.05)
