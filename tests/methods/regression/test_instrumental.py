import numpy as np
import pandas as pd
import pytest

from neyman import InputError

KEYS = {"method": "tsls", "instruments": "z*", "controls": "x"}


def many_instruments(seed, n=300, count=30, strength=0.09):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, count))).add_prefix("z")
    x, v, u = rng.normal(size=(3, n))
    d = strength * frame.sum(axis=1) + x + v
    return frame.assign(x=x, d=d, y=d + x + 0.8 * v + 0.6 * u, town=np.arange(n) // 5)


def without_x(frame):
    known = np.column_stack([np.ones(len(frame)), frame.x])
    values = frame[["y", "d", *frame.filter(regex="^z")]].to_numpy()
    left = values - known @ np.linalg.lstsq(known, values)[0]
    return left[:, 0], left[:, 1], left[:, 2:]


def test_liml_is_the_k_class_estimator_with_the_least_eigenvalue(regress):
    y, d, z = without_x(frame := many_instruments(0))
    both, away = np.column_stack([y, d]), np.eye(len(y)) - z @ np.linalg.pinv(z)
    k = np.linalg.eigvals(np.linalg.solve(both.T @ away @ both, both.T @ both)).min()
    wanted = (d @ y - k * d @ away @ y) / (d @ d - k * d @ away @ d)
    assert regress(frame, **KEYS, estimator="liml").effects.estimate[0] == pytest.approx(wanted, rel=1e-9)


@pytest.mark.parametrize("cluster", [None, "town"])
def test_the_jackknife_refits_the_first_stage_without_each_row_or_cluster(regress, cluster):
    y, d, z = without_x(frame := many_instruments(0, n=150, count=8))
    groups, fitted = frame.town.to_numpy() if cluster else np.arange(150), np.empty(150)
    for group in np.unique(groups):
        out = groups == group
        fitted[out] = z[out] @ np.linalg.lstsq(z[~out], d[~out])[0]
    found = regress(frame, **KEYS, estimator="jackknife", cluster=cluster).effects.estimate[0]
    assert found == pytest.approx(fitted @ y / (fitted @ d), rel=1e-9)


@pytest.mark.parametrize("estimator", ["liml", "jackknife"])
def test_with_many_instruments_the_bias_is_gone_and_the_error_is_the_spread(regress, estimator):
    found = [regress(many_instruments(seed), **KEYS, estimator=estimator, snapshot=False) for seed in range(50)]
    estimates, errors = np.array([result.effects.loc[0, ["estimate", "se"]].to_numpy(float) for result in found]).T
    assert abs(np.median(estimates) - 1) < 0.07
    assert np.sum(np.abs(estimates - 1) > 1.96 * errors) <= 6 and np.median(errors) < 1.4 * estimates.std()


def test_two_stages_warn_of_their_bias_with_many_weak_instruments(regress):
    result = regress(many_instruments(0), **KEYS)
    assert result.effects.estimate[0] > 1.1 and any("liml" in warning for warning in result.warnings)


def test_the_first_stage_is_least_squares_and_its_f_is_the_squared_t(regress):
    frame = many_instruments(0, count=1, strength=0.4)
    result = regress(frame, **KEYS, small_sample=False)
    stage = regress(frame, outcome="d", treatment="z0", controls="x", small_sample=False).effects.loc[0]
    assert result.table("first_stage").loc[0, ["estimate", "se"]].tolist() == pytest.approx([stage.estimate, stage.se])
    assert result.diagnostics["effective_f"] == pytest.approx((stage.estimate / stage.se) ** 2)


def test_an_instrument_that_the_controls_determine_is_refused(regress):
    frame = many_instruments(0, count=1)
    with pytest.raises(InputError, match="0 can be used"):
        regress(frame.assign(z0=2 * frame.x), **KEYS)


def test_the_effective_f_and_the_set_allow_for_serial_correlation(regress):
    frame = many_instruments(0, count=1, strength=0.6).rolling(8).mean().dropna().reset_index(names="t")
    keys = {"time": "t", "errors": "newey_west", "lags": 10, "small_sample": False}
    result = regress(frame, **KEYS, **keys)
    stage = regress(frame, outcome="d", treatment="z0", controls="x", **keys).effects.loc[0]
    assert result.diagnostics["effective_f"] == pytest.approx((stage.estimate / stage.se) ** 2)
    assert result.effects.p_value[0] > regress(frame, **KEYS, small_sample=False).effects.p_value[0]
