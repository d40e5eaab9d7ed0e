import numpy as np
import pandas as pd
import pytest

from neyman import InputError, simulate
from neyman.studies.designs.identification import dose

FAST = {"method": "riesz", "representer": "dictionary"}


def doses(n=600):
    """D given X is normal with mean x1/2 and sd 1, so the derivative's representer is D − x1/2."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x1", "x2", "x3"])
    frame["d"] = frame.x1 / 2 + rng.normal(size=n)
    return frame.assign(y=2 * frame.d + frame.x1 + rng.normal(size=n))


@pytest.mark.parametrize(("representer", "error"), [("dictionary", 0.03), ("boosting", 0.12)])
def test_the_derivatives_representer_is_learned(quick, representer, error):
    frame = doses(3000)
    result = quick(frame.assign(y=frame.y - frame.x1), method="riesz", representer=representer, learner="ols")
    assert np.mean((result.predictions.representer - (frame.d - frame.x1 / 2)) ** 2) < error
    assert result.diagnostics["imbalance_after"] < result.diagnostics["imbalance_before"] / 2


@pytest.mark.parametrize("representer", ["dictionary", "boosting"])
def test_the_ates_representer_is_the_inverse_propensity_and_repairs_a_wrong_outcome_fit(quick, representer):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3000, 3)), columns=["x1", "x2", "x3"])
    chance = np.where(frame.x1.abs() > 0.7, 0.75, 0.25)
    frame["d"] = 1 * (rng.random(3000) < chance)
    frame["y"] = frame.d + frame.x1.abs() + rng.normal(size=3000)
    result = quick(frame, method="riesz", representer=representer)
    truth = frame.d / chance - (1 - frame.d) / (1 - chance)
    assert np.corrcoef(result.predictions.representer, truth)[0, 1] > 0.94
    assert abs(result.effects.estimate[0] - 1) < 0.15 < 0.4 < result.diagnostics["plug_in"] - 1


def test_the_average_derivative_of_a_curved_response(quick):
    draw = dose(np.random.default_rng(0), n=1500, p=3)
    effect = quick(draw.frame, method="riesz", learner="splines", representer="dictionary").effects.iloc[0]
    assert effect.ci_low < draw.truth < effect.ci_high and effect.se < 0.05


def test_a_users_function_gives_what_the_built_in_one_does(quick):
    def raised(data, g):
        before = g(data)
        data["d"] += 0.5
        return g(data) - before

    own, built_in = quick(doses(), functional=raised, **FAST).effects, quick(doses(), shift=0.5, **FAST).effects
    assert own.name[0] == "raised" and abs(own.estimate[0] - 1) < 3 * own.se[0] < 0.1
    pd.testing.assert_frame_equal(own.drop(columns="name"), built_in.drop(columns="name"))


def test_a_function_may_weight_rows_and_move_categories(quick):
    frame = doses().assign(town=np.where(np.arange(600) % 3, "north", "south"))
    frame["y"] += 3 * (frame.town == "north")

    def moved(data, g):
        return 2 * (data.x2 > 0) * (g(data.assign(town="north")) - g(data.assign(town="south")))

    effect = quick(frame, controls=["x1", "x2", "town"], functional=moved, **FAST).effects.iloc[0]
    assert abs(effect.estimate - 3) < 3 * effect.se < 0.6


def test_fits_are_cached_by_what_a_function_asks_for(quick):
    def run(size):
        return quick(doses(), functional=lambda data, g: g(data.assign(d=data.d + size)) - g(data), cache=True, **FAST)

    first, again, other = run(0.25), run(0.25), run(0.5)
    assert again.fits["computed"] == 0 and again.effects.equals(first.effects)
    assert other.fits["cached"] == 5  # the treatment's fits, which judge overlap, do not depend on the function


@pytest.mark.parametrize(("cache_key", "computed"), [(None, 1), ("first", 0)])
def test_a_study_of_a_function_is_cached_only_under_a_key(cache_key, computed):
    level = {"function": lambda data, g: g(data), "cache_key": cache_key}
    keys = {"designs": [{"design": "dose", "n": 100, "p": 3}], "replications": 2, "threads": 1, "inline": True}
    runs = [simulate(estimators={"own": {"functional": level, "learner": "ols", **FAST}}, **keys) for _ in range(2)]
    assert runs[1].fits["computed"] == computed


def test_results_follow_the_units_and_ignore_threads(quick):
    frame = doses().assign(w=np.arange(600) % 3 + 1.0)
    plain = quick(frame, method="riesz", weights="w").effects
    scaled = frame.assign(d=frame.d * 1e6, x1=frame.x1 * 1e-9, y=frame.y * 1e3, w=frame.w * 1e5)
    other = quick(scaled, method="riesz", weights="w", threads=2).effects
    assert list(other.loc[0, ["estimate", "se"]] * 1e3) == pytest.approx(
        list(plain.loc[0, ["estimate", "se"]]), rel=1e-3
    )


def test_weights_give_the_populations_effect(quick, confounded):
    frame = confounded(3000).assign(rich=lambda rows: 1 * (rows.index % 5 > 0))
    frame = frame.assign(y=frame.y + 2 * frame.d * frame.rich, w=np.where(frame.rich, 1, 4))
    effect = quick(frame, controls=["x1", "x2", "rich"], weights="w", **FAST).effects.iloc[0]
    assert abs(effect.estimate - 2) < 3 * effect.se < 0.25


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"functional": lambda data, g: g(data) ** 2}, "not linear"),
        ({"functional": lambda data, g: g(data) - g(data).mean()}, "not linear"),
        ({"functional": lambda data, g: g(data) + 1}, "not linear"),
        ({"functional": lambda data, g: g(data) - g(data)}, "zero whatever"),
        ({"functional": lambda data, g: g(data.head())}, "rows and columns"),
        ({"functional": lambda data, g: data["y"]}, "KeyError"),
        ({"functional": {"name": "kept"}}, "Python function"),
        ({"functional": "ate"}, "is continuous"),
        ({"functional": "shift"}, "go together"),
        ({"shift": 50}, "No overlap"),
    ],
)
def test_refusals(quick, keys, message):
    with pytest.raises(InputError, match=message):
        quick(doses(100), **FAST, **keys)
