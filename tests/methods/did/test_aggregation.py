"""The averages of cells, against the R package did, plain means and known effects."""

import numpy as np
import pandas as pd
import pytest

from neyman import InputError


def test_it_equals_the_r_package_did(reference, quick):
    case = reference.cases["did_mpdta"]
    result, expected = (
        quick(reference.folder / case["data"], method="did", small_sample=False, **case["spec"]),
        case["expected"],
    )
    assert list(result.effects.loc[0, ["estimate", "se"]]) == pytest.approx(
        [expected["estimate"], expected["se"]], 1e-9
    )
    for table, key in (("cohorts", "cohort"), ("periods", "period")):
        assert dict(result.table(table).set_index(key).estimate) == pytest.approx(expected[f"by_{key}"], 1e-9)
    study = {str(one.index.event_time): one.estimate for one in result.findings.effects[1:]}
    assert {time: study[time] for time in "0123"} == pytest.approx(expected["by_event_time"], 1e-9)


@pytest.mark.parametrize(
    ("keys", "name", "estimate", "se"),
    [
        ({"compare_with": "not_yet_treated"}, "first_treat", -0.03976362562, 0.01205242479),
        ({"compare_with": "not_yet_treated"}, "first_treat, period -3", 0.02695658766, 0.01757966826),
        ({"window": [0, 1], "balanced": True}, "first_treat, period +0", -0.006564153376, 0.01425535915),
    ],
)
def test_so_do_its_variants(reference, quick, keys, name, estimate, se):
    """The values are those of did 2.5.1, with a universal base period."""
    case = reference.cases["did_mpdta"]
    result = quick(reference.folder / case["data"], method="did", small_sample=False, **case["spec"] | keys)
    assert list(result.effects.set_index("name").loc[name, ["estimate", "se"]]) == pytest.approx([estimate, se], 1e-8)


def test_a_balanced_window_has_the_same_cohorts_at_every_event_time(study, cohorts):
    frame = cohorts(firsts=(2, 5, 8, 12, 0), units=10, noise=0).eval("y = y + first * d")
    found = study(frame, window=2, balanced=True)
    assert found == pytest.approx({"d": 8.5, "d, period -2": 0} | {f"d, period +{e}": 7.5 + e for e in range(3)})
    assert study(frame, balanced=True) == pytest.approx({"d": 1 + (2 + 5 + 8 + 12) / 4})
    with pytest.raises(InputError, match="No cohort is seen throughout"):
        study(frame, window=9, balanced=True)


def test_each_group_is_compared_with_its_own_untreated(did, cohorts):
    frame = cohorts(times=range(1, 5), firsts=(3, 0), units=60).eval("large = (unit % 3 == 0) == (first > 0)")
    frame = frame.eval("y = y + large * (t + 2 * d)")
    table = did(frame, groups="large").table("groups").set_index("group")
    for large in (0, 1):
        alone = did(frame[frame.large == large], small_sample=True).effects.loc[0]
        assert table.estimate[f"large = {large}"] == pytest.approx(alone.estimate)
        assert table.se[f"large = {large}"] == pytest.approx(alone.se, rel=0.02)


def test_a_group_of_treated_units_alone_has_the_whole_comparison_group(did, study, cohorts):
    frame = cohorts(times=range(1, 5), firsts=(3, 0), units=20)
    frame["law"] = pd.Series(np.where(frame.unit % 4, "strict", "mild")).where(frame["first"] > 0)
    table = did(frame, groups="law").table("groups").set_index("group")
    alone = {
        f"law = {law}": study(frame[frame.law != other])["d"] for law, other in (("mild", "strict"), ("strict", "mild"))
    }
    assert dict(table.estimate) == pytest.approx(alone)


@pytest.fixture(scope="module")
def survey(cohorts):
    """States whose numbers of rows change from period to period."""
    states, rng = cohorts(times=range(1, 5), firsts=(2, 4, 0), units=18), np.random.default_rng(1)
    rows = states.loc[states.index.repeat(rng.integers(3, 40, len(states)))].reset_index(drop=True)
    x = rng.normal(size=len(rows)) + (rows["first"] > 0) / 2
    return rows.assign(x=x, y=rows.y + rng.normal(size=len(rows)), w=rng.uniform(1, 3, len(rows)))


def test_cross_sections_of_groups_are_the_changes_in_each_groups_mean(study, survey):
    survey = survey.query("unit != 2 or t != 3")
    size = survey.pivot_table("w", "unit", "t", "sum")
    means, first = (
        survey.eval("y = y * w").pivot_table("y", "unit", "t", "sum") / size,
        survey.groupby("unit")["first"].first(),
    )
    effects, sizes = [], []
    for cohort, period in ((2, 2), (2, 3), (2, 4), (4, 4)):
        change = (means[period] - means[cohort - 1]).dropna()
        treated, compared = (change.index[first[change.index] == value] for value in (cohort, 0))
        own, other = (np.average(change[units], weights=size[period][units]) for units in (treated, compared))
        effects, sizes = [*effects, own - other], [*sizes, size[period][treated].sum()]
    assert study(survey, weights="w")["d"] == pytest.approx(np.average(effects, weights=sizes))


def test_a_groups_own_level_changes_nothing_even_with_controls(study, survey):
    keys = {"controls": ["x"], "learner": "linear", "folds": 2, "window": 0}
    assert study(survey.eval("y = y + unit ** 2"), **keys) == pytest.approx(study(survey, **keys))


def test_units_that_are_all_seen_once_are_cross_sections(study, survey):
    keys = {"treatment": "first", "window": 0}
    assert study(survey.assign(unit=survey.index), **keys) == pytest.approx(study(survey, **keys, unit=None))


def test_treatments_that_end_give_the_total_effect_of_a_treated_period(did, cohorts):
    """Treatment adds 2 at once, and 1 in the next period."""
    paths = ["000000", "001100", "000101", "011111", "111111", "111000", "110010"]
    frame = cohorts(times=range(6), firsts=(0,), units=28, noise=0)
    status = np.array([[int(digit) for digit in path] for path in paths * 4])
    before = np.column_stack([status[:, 0], status[:, :-1]])
    trend = status[:, :1] * np.arange(6)  # those who begin treated have a trend of their own
    result = did(frame.assign(d=status.ravel(), y=frame.y + (2 * status + before + trend).ravel()))
    changed, changed_before = status != status[:, :1], before != status[:, :1]
    assert result.effects.estimate[0] == pytest.approx(2 + changed_before.sum() / changed.sum())
    assert result.estimand == "average total effect of a period of treatment"
    study = result.effects.set_index("name").estimate
    assert [study["d, period -2"], study["d, period +0"]] == pytest.approx([0, 2])
    assert list(result.table("cohorts").cohort) == ["1", "2", "3", "2 (off)", "3 (off)"] and not result.warnings
