import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from neyman import InputError


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": np.arange(600) % 30, "d": rng.integers(2, size=600), "x": rng.normal(size=600)})
    return frame.assign(y=rng.poisson(np.exp(frame.d / 2 + frame.x / 3 + np.sin(frame.shop))))


def test_it_is_the_poisson_model_with_a_dummy_for_each_group(regress, frame):
    result = regress(frame, method="poisson", controls="x", fixed_effects="shop", cluster="none", small_sample=False)
    peer = smf.poisson("y ~ d + x + C(shop)", frame).fit(cov_type="HC0", disp=0)
    assert result.effects.estimate.tolist() == pytest.approx(peer.params[["d", "x"]].tolist(), rel=1e-8)
    assert result.effects.se.tolist() == pytest.approx(peer.bse[["d", "x"]].tolist(), rel=1e-6)
    assert result.table("relative").estimate[0] == pytest.approx(np.exp(peer.params["d"]) - 1)


@pytest.mark.parametrize("closed", ["shop < 3", "x > 1.5"])
def test_zeros_that_are_predicted_perfectly_are_left_out(regress, frame, closed):
    shut = frame.eval(closed)
    separated = frame.assign(y=frame.y.mask(shut, 0), a=frame.x + shut * frame.x.abs())
    keys = {"method": "poisson", "fixed_effects": "shop"}
    result, rest = regress(separated, **keys, controls=["x", "a"]), regress(frame[~shut], **keys, controls="x")
    assert (result.n, result.diagnostics["separated"]) == (rest.n, shut.sum())
    assert result.effects[["estimate", "se"]].to_numpy() == pytest.approx(rest.effects[["estimate", "se"]].to_numpy())


def test_an_arm_of_zeros_has_no_finite_effect(regress, frame):
    with pytest.raises(InputError, match="infinite"):
        regress(frame.assign(y=frame.y * (1 - frame.d)), method="poisson")


def test_a_negative_outcome_is_refused(regress, frame):
    with pytest.raises(InputError, match="negative in 1 rows"):
        regress(frame.assign(y=frame.y.mask(frame.index == 0, -1)), method="poisson")


def test_an_exposure_is_an_offset(regress, frame):
    sized = frame.assign(size=1 + frame.shop)
    result = regress(sized, method="poisson", controls="x", exposure="size", small_sample=False)
    peer = smf.poisson("y ~ d + x", sized, exposure=sized["size"]).fit(cov_type="HC0", disp=0)
    assert result.effects.estimate.tolist() == pytest.approx(peer.params[["d", "x", "Intercept"]].tolist(), rel=1e-8)
    assert result.effects.se.tolist() == pytest.approx(peer.bse[["d", "x", "Intercept"]].tolist(), rel=1e-6)
