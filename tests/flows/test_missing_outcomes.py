"""The average effects are for the rows without an outcome too."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from neyman import InputError

WEIGHT = {"method": "ate", "controls": ["x1", "x2"], "missing": "weight"}


def survey(n=3000, seed=0, lost=-1.5):
    """The effect is 1 + 2x₁, and rows with a high x₁ lose their outcome most, above all if treated."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x1", "x2", "before"])
    frame = frame.assign(d=1 * (rng.random(n) < expit(frame.x2 / 2)), w=rng.uniform(0.5, 2, n), town=frame.index % 50)
    frame["full"] = frame.x1 + frame.x2 + frame.d * (1 + 2 * frame.x1) + rng.normal(size=n)
    return frame.assign(y=frame.full.mask(rng.random(n) < expit(lost + frame.x1 + frame.d / 2)))


@pytest.mark.parametrize(
    "keys",
    [
        *({"method": method} for method in ("ate", "att", "ipw", "matching")),
        {"method": "riesz", "representer": "dictionary"},
        {"method": "causal_forest", "trees": 48, "heterogeneity": False},
        {"population": "overlap"},
        {"weights": "w", "cluster": "town"},
    ],
)
def test_weighting_finds_the_effect_that_complete_cases_miss(quick, keys):
    result = quick(survey(), **WEIGHT | keys)
    assert result.effects.estimate[0] == pytest.approx(1, abs=0.2) and result.n == 3000
    dropped = quick(survey(), **WEIGHT | keys | {"missing": "drop"}).effects.estimate[0]
    assert result.table("known_outcomes").estimate[0] == pytest.approx(dropped, abs=0.01) and dropped < 0.75


def test_the_front_door_and_a_dose_are_weighted_too(quick):
    frame, rng = survey(4000), np.random.default_rng(1)
    frame = frame.assign(m=1 * (rng.random(4000) < 0.25 + frame.d / 2), dose=rng.normal(size=4000))
    noise = (0 * frame.y) + rng.normal(size=4000)
    cases = {"2 * m": {"method": "front_door", "mediator": "m"}, "dose": {"method": "riesz", "treatment": "dose"}}
    for cause, keys in cases.items():
        result = quick(frame.assign(y=frame.eval(f"{cause} * (1 + 2 * x1)") + noise), **WEIGHT | keys)
        assert result.effects.estimate[0] == pytest.approx(1, abs=0.25)
        assert result.table("known_outcomes").estimate[0] < 0.7


def test_the_estimate_is_the_textbook_score_of_its_predictions(quick):
    frame = survey()
    result = quick(frame, **WEIGHT, clip=0, small_sample=False)
    fitted, scores = result.predictions, 0
    for sign, arm, rows, e in (
        (1, "treated", frame.d, fitted.propensity),
        (-1, "untreated", 1 - frame.d, 1 - fitted.propensity),
    ):
        g, response = fitted[f"outcome if {arm}"], fitted[f"response if {arm}"]
        scores += sign * (g + rows * (frame.y - g).fillna(0) / (e * response))
    assert list(result.effects.loc[0, ["estimate", "se"]]) == pytest.approx([scores.mean(), scores.sem(ddof=0)])


def test_either_fit_may_be_wrong(quick):
    frame = survey(20_000)
    blind = {"class": "sklearn.dummy.DummyRegressor"}, {"class": "sklearn.dummy.DummyClassifier"}
    for outcome, treatment in ((blind[0], "linear"), ("linear", blind[1])):
        result = quick(frame, **WEIGHT, learner={"outcome": outcome, "treatment": treatment})
        assert result.effects.estimate[0] == pytest.approx(1, abs=0.12)


def test_past_a_tenth_the_user_chooses(quick):
    assert quick(survey(lost=-3.3), **WEIGHT | {"missing": "auto"}).diagnostics["outcomes_missing"] > 100
    with pytest.raises(InputError, match="Choose `missing: weight`"):
        quick(survey(), **WEIGHT | {"missing": "auto"})


@pytest.mark.parametrize("method", ["ate", "att", "ipw"])
@pytest.mark.parametrize("count", [1, 3, 25])
def test_a_few_missing_outcomes_change_little(quick, method, count):
    frame, keys = survey(600), WEIGHT | {"method": method}
    whole = quick(frame.assign(y=frame.full), **keys).effects.iloc[0]
    holed = quick(frame.assign(y=frame.full.mask(frame.index < count)), **keys).effects.iloc[0]
    assert [holed.estimate, holed.se] == pytest.approx([whole.estimate, whole.se], abs=0.4 * whole.se)


def test_groups_placebos_and_resamples_are_for_all_rows(quick):
    frame = survey(1200).assign(high=lambda rows: 1 * (rows.x1 > 0))
    result = quick(frame, **WEIGHT, groups="high", modifiers="x1", placebo="before")
    assert list(result.table("groups").estimate) == pytest.approx([1 - 1.6, 1 + 1.6], abs=0.35)
    assert result.diagnostics["heterogeneous"]
    assert result.table("placebo").estimate[0] == pytest.approx(
        quick(frame, **WEIGHT, outcome="before").effects.estimate[0]
    )
    resampled = quick(frame, **WEIGHT, resamples=50, folds=2).effects.iloc[0]
    assert resampled.ci_low < 1 < resampled.ci_high and resampled.se == pytest.approx(result.effects.se[0], rel=0.35)


def test_the_bounds_do_not_change_with_random_losses(quick):
    """With half of the outcomes lost at random, a confounder can do as much as before, and no more."""
    frame = survey(4000)
    whole, half = (
        quick(frame.assign(y=frame.full.where(frame.index % step == 0)), **WEIGHT, sensitivity=True).diagnostics
        for step in (1, 2)
    )
    assert [half["sensitivity.sigma2"], half["sensitivity.nu2"]] == pytest.approx(
        [whole["sensitivity.sigma2"], whole["sensitivity.nu2"]], rel=0.08
    )


def test_a_yes_no_outcome_stays_one(quick):
    frame = survey()
    result = quick(frame.assign(y=(1.0 * (frame.y > 0)).mask(frame.y.isna())), **WEIGHT)
    assert "percentage points" in repr(result) and "risk ratio" in set(result.table("arms").quantity)
    with pytest.raises(InputError, match="makes it an amount"):
        classifier = {"class": "sklearn.linear_model.LogisticRegression"}
        quick(
            frame.assign(y=(1.0 * (frame.y > 0)).mask(frame.y.isna())),
            **WEIGHT | {"method": "riesz"},
            learner=classifier,
        )


def test_unequal_losses_do_not_contradict_the_design(quick):
    frame = survey().assign(d=lambda rows: rows.index % 2)
    frame["y"] = (frame.x1 + frame.before).mask((frame.d == 1) & (frame.index % 3 == 0))
    result = quick(frame, **WEIGHT, propensity=0.5)
    assert result.effects.estimate[0] == pytest.approx(0, abs=0.15) and len(result.table("known_outcomes")) == 1


@pytest.mark.parametrize(
    ("region", "message"), [("x2 > 1.2", "by the control 'x2'"), ("d == 1", "in every row of one arm")]
)
def test_rows_whose_like_never_answer_are_refused(quick, region, message):
    frame = survey()
    with pytest.raises(InputError, match=message):
        quick(frame.assign(y=frame.full.mask(frame.eval(region))), **WEIGHT)
