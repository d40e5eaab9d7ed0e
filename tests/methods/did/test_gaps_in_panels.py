"""Only the cells that are read count as missing."""

import numpy as np
import pytest

from neyman import InputError

LINEAR = {"controls": ["x"], "learner": "linear", "folds": 2}


@pytest.fixture(scope="module")
def frame(cohorts):
    return cohorts(times=range(1, 7), firsts=(3, 5, 0), units=60)


def test_controls_outside_the_base_periods_cost_nothing(did, frame):
    frame = frame.assign(kind=np.where(frame.unit % 4 < 2, "a", "b"))
    keys, unread = LINEAR | {"controls": ["x", "kind"], "waive": "nested_control"}, ~frame.t.isin([2, 4])
    whole, patchy = did(frame, **keys), did(frame.assign(x=frame.x.mask(unread), kind=frame.kind.mask(unread)), **keys)
    assert list(patchy.effects.estimate) == pytest.approx(list(whole.effects.estimate))
    assert patchy.n == whole.n and patchy.warnings == whole.warnings


def test_a_blank_control_in_a_base_period_costs_the_unit_and_counts_by_its_rows(did, study, frame):
    patchy = frame.assign(x=frame.x.mask((frame.t == 2) & (frame["first"] == 3) & (frame.unit < 24)))
    with pytest.raises(InputError, match=r"48 of 360 rows have missing values \('x' 48\), which is over a tenth"):
        did(patchy, **LINEAR)
    without = frame.query("first != 3 or unit >= 24")
    assert study(patchy, **LINEAR, missing="drop") == pytest.approx(study(without, **LINEAR))
    assert "marked and kept" in did(patchy, **LINEAR, missing="indicator").warnings[0]


def test_outcomes_count_only_within_the_window(did, study, frame):
    patchy = frame.assign(y=frame.y.mask(frame.t == 1))
    with pytest.raises(InputError, match="over a tenth"):
        did(patchy)
    narrow = did(patchy, window=[0, 1])
    assert not narrow.warnings and narrow.effects.estimate[0] == pytest.approx(study(frame, window=[0, 1])["d"])


@pytest.mark.parametrize("units", [12, 60])
def test_a_row_without_an_outcome_still_tells_when_treatment_began(study, frame, units):
    patchy = frame.assign(y=frame.y.mask((frame.t == frame["first"]) & (frame.unit < units)))
    assert study(patchy, missing="drop") == pytest.approx(study(patchy.eval("d = first"), missing="drop"))


def test_a_unit_unseen_at_its_onset_joins_the_cohort_that_began_meanwhile(study, frame):
    unbalanced = frame.query("t != first or unit >= 12")
    assert study(unbalanced) == pytest.approx(study(unbalanced.eval("d = first")))


def test_beside_a_code_for_never_a_blank_is_missing(did, study, frame):
    found = did(frame.assign(d=frame["first"].mask(frame.unit == 0)))
    assert found.n == 354 and "6 of 360 rows have missing values ('d' 6)" in found.warnings[0]
    assert found.effects.estimate[0] == pytest.approx(study(frame.query("unit > 0"))["d"])


def test_cross_sections_read_every_rows_controls(did, frame):
    patchy = frame.assign(x=frame.x.mask(frame.t == 6))
    with pytest.raises(InputError, match="over a tenth"):
        did(patchy, treatment="first", unit=None, **LINEAR)
