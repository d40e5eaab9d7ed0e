"""Rows with no counterpart are refused by name, or left out of a population that says so. Chance is not refused."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import hypergeom

from neyman import InputError
from neyman.api import prepare
from neyman.flows.analysis import rehearsed
from neyman.methods.counterparts.regions import surprise
from neyman.methods.counterparts.search import by_controls
from neyman.methods.diagnostics.counterparts import require_for_instrument
from neyman.options.analysis import AnalysisOptions
from neyman.sample import Column, Sample

CONTROLS = ["x1", "x2", "x3", "plan", "member", "urban"]
REGIONS = {
    "plan == 'gold'": "control 'plan'",
    "member == 1": "control 'member'",
    "x3 > 1": "control 'x3'",
    "0 < x3 < 0.3": "control 'x3'",
    "member == 1 and urban == 1": "controls '(member|urban)' and '(member|urban)'",
    "plan == 'gold' and x3 > 0": "controls '(plan|x3)' and '(plan|x3)'",
    "x2 > 0.2 and x3 > 0.2": "controls 'x[23]' and 'x[23]'",
    "x3 - x2 > 1.3": "controls 'x[23]' and 'x[23]'",
}


@pytest.fixture(scope="module")
def stranded(confounded):
    """Makes a frame whose rows in a region are all in one arm, and have a higher outcome. The effect is 1."""

    def make(region, arm=1, n=2000):
        frame, rng = confounded(n), np.random.default_rng(1)
        frame["plan"] = rng.choice(["basic", "plus", "gold"], n, p=[0.4, 0.4, 0.2])
        frame = frame.assign(member=1 * (rng.random(n) < 0.25), urban=rng.integers(2, size=n))
        inside = frame.eval(region)
        d = frame.d.mask(inside, arm)
        return frame.assign(d=d, y=frame.y - frame.d + d + 2.5 * inside, m=1 * (rng.random(n) < 0.3 + 0.4 * d))

    return make


def sample_of(d, *controls, **roles):
    columns = tuple(one if isinstance(one, Column) else Column(f"x{j}", 1.0 * one) for j, one in enumerate(controls))
    return Sample(np.arange(len(d)), Column("y", 1.0 * d), (Column("d", 1.0 * d, ("0", "1")),), columns, **roles)


def category(codes):
    return Column("kind", 1.0 * codes, tuple(map(str, range(codes.max() + 1))))


def found_in(sample):
    return by_controls(sample, sample.treatments[0], sample.controls, on_treated=False)


def test_the_surprise_is_that_of_fishers_exact_test():
    assert surprise(30, 70, 45) == pytest.approx(-hypergeom.logpmf(0, 145, 45, 30))


@pytest.mark.parametrize(("region", "named"), REGIONS.items())
def test_each_kind_of_region_is_refused_by_name(stranded, quick, region, named):
    with pytest.raises(InputError, match=f"No overlap: by the {named}"):
        quick(stranded(region), method="att", controls=CONTROLS)


@pytest.mark.parametrize("method", ["ate", "att", "ipw", "matching", "riesz", "causal_forest", "front_door"])
def test_every_average_refuses_before_any_fit_and_shares_no_label(stranded, method):
    keys = {"method": method, "outcome": "y", "treatment": "d", "controls": CONTROLS}
    keys |= {"mediator": "m"} if method == "front_door" else {}
    with pytest.raises(InputError, match="plan = 'gold'") as refusal:
        rehearsed(prepare(stranded("plan == 'gold'"), keys))
    assert "'plan'" in refusal.value.shareable and "gold" not in refusal.value.shareable


def test_untreated_rows_need_counterparts_only_for_an_effect_on_all(stranded, quick):
    frame = stranded("plan == 'gold'", arm=0)
    assert quick(frame, method="att", controls=CONTROLS).effects.estimate[0] == pytest.approx(1, abs=0.2)
    for keys in ({"method": "ate"}, {"method": "ipw", "estimand": "ate"}):
        with pytest.raises(InputError, match="No row like them has d = 1"):
            quick(frame, controls=CONTROLS, **keys)


def test_a_third_arm_needs_counterparts_too(stranded, quick):
    frame = stranded("plan == 'none'")
    frame["d"] += (frame.d == 1) & (frame.index % 2 == 0) & (frame.plan != "gold")
    with pytest.raises(InputError, match=r"(?s)control 'plan'.*has d = 2"):
        quick(frame, method="ate", controls=CONTROLS)


def test_an_instruments_arms_need_counterparts():
    x = np.random.default_rng(0).normal(size=600)
    z = Column("z", 1.0 * ((np.arange(600) % 2 == 0) | (x > 0.7)))
    options = AnalysisOptions(outcome="y", controls=[])
    with pytest.raises(InputError, match="other arm of 'z'"):
        list(require_for_instrument(sample_of(z.values, x, instruments=(z,)), options))


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ({"method": "att", "trim": 0.01}, "trimmed"),
        ({"method": "ate", "population": "overlap"}, "overlap-weighted"),
        ({"method": "matching", "caliper": 0.2}, "among the matched"),
    ],
)
def test_a_population_within_the_overlap_leaves_out_a_range_that_the_learner_cannot_see(stranded, quick, keys, name):
    result = quick(stranded("0 < x3 < 0.4"), controls=CONTROLS, **keys)
    assert result.effects.estimate[0] == pytest.approx(1, abs=0.2) and name in result.estimand
    assert "were left out" in result.warnings[0]


def test_the_check_can_be_waived(stranded, quick):
    result = quick(stranded("x3 > 1"), method="att", controls=CONTROLS, waive="overlap")
    assert result.warnings[0].startswith("Waived the check overlap")


@pytest.mark.parametrize("method", ["att", "ipw", "riesz"])
def test_what_many_controls_do_together_shows_in_the_fitted_propensity(quick, method):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2000, 12))).add_prefix("x")
    total = frame.sum(axis=1)
    frame = frame.assign(d=1 * ((total > 1) | (rng.random(2000) < 0.25)), y=total + rng.normal(size=2000))
    with pytest.raises(InputError, match="by their fitted propensity"):
        quick(frame, method=method, controls="x*")


def test_a_stray_row_does_not_hide_an_empty_level():
    codes, d = np.arange(3000) % 4, np.arange(3000) // 4 % 2
    d[(codes == 0) & (np.arange(3000) > 0)] = 1
    assert found_in(sample_of(d, category(codes))) and found_in(sample_of(d, codes == 0))


def test_many_small_levels_count_together():
    rng = np.random.default_rng(0)
    codes, d = np.arange(3000) // 6, rng.integers(2, size=3000)
    assert not found_in(sample_of(d, category(codes)))
    assert found_in(sample_of(np.where(codes < 200, 1, d), category(codes)))


def test_rare_levels_and_the_tails_of_a_strong_confounder_are_ordinary():
    for rng in map(np.random.default_rng, range(40)):
        x = rng.normal(size=(3, 1000))
        d = rng.random(1000) < expit(1.2 * x[0] - x[1])
        assert not found_in(sample_of(d, *x, category(rng.zipf(1.5, 1000).clip(1, 80) - 1)))


def test_chance_is_judged_by_the_clusters_that_were_assigned():
    town = np.arange(4000) // 200
    d, place = np.where(town >= 17, 1, town % 2), np.arange(4000)
    assert found_in(sample_of(d, place))
    assert not found_in(sample_of(d, place, clusters=(category(town),)))
    assert not found_in(sample_of(d, town))  # a town's own figure shows by its ties that towns were assigned


def test_ties_do_not_hide_a_range_of_a_count():
    years, d = np.arange(4000) // 200, np.arange(4000) % 2
    assert found_in(sample_of(np.where(years >= 18, 1, d), years))


def test_copies_of_rows_are_no_evidence(confounded, quick):
    assert quick(confounded(300).assign(copies=12), method="ate", counts="copies").effects.se[0]


def test_riesz_refuses_a_treatment_that_the_controls_determine(confounded, quick):
    frame = confounded(1000)
    for d in (1 * (frame.x1 + frame.x2 + frame.x3 > 0), frame.x1 + frame.x2 + np.sin(frame.index) / 300):
        with pytest.raises(InputError, match="No overlap"):
            quick(frame.assign(d=d), method="riesz")
