"""A method that deals with some missing cells itself is given their rows."""

from dataclasses import replace

import numpy as np
import pytest

from neyman import InputError
from neyman.api import prepare
from neyman.inputs.build import build
from neyman.method import Gaps
from neyman.tasks.check import check

WEIGHTING = Gaps({"outcome"}, weighted=True)


def checked(frame, gaps, **keys):
    plan = prepare(frame, {"method": "plr", "outcome": "y", "treatment": "d", "controls": ["x1", "x2"], **keys})
    (analysis,) = plan.spec.analyses
    method = replace(analysis.method, roles=replace(analysis.method.roles, gaps=gaps))
    analysis = replace(analysis, method=method)
    sample = build(plan.source, analysis, plan.named[0])
    check(sample, analysis)
    return sample


def blanked(frame, name, every):
    return frame.assign(**{name: frame[name].mask(frame.index % every == 0)})


def test_only_the_declared_roles_keep_their_gaps(confounded):
    frame = blanked(blanked(confounded().replace({"d": {0: "control", 1: "treated"}}), "d", 3), "x1", 40)
    sample = checked(frame, Gaps({"treatment"}))
    assert sample.n == 390 and sample.treatments[0].levels == ("control", "treated")
    expected = frame.d.map({"control": 0, "treated": 1})[sample.rows]
    assert np.array_equal(sample.treatments[0].values, expected, equal_nan=True)


@pytest.mark.parametrize(("every", "rule", "rows"), [(20, "auto", 400), (4, "weight", 400), (4, "drop", 300)])
def test_outcomes_to_weight_for_are_kept_unless_they_are_to_be_dropped(confounded, every, rule, rows):
    assert checked(blanked(confounded(), "y", every), WEIGHTING, missing=rule).n == rows


def test_weighting_for_over_a_tenth_must_be_asked_for(confounded):
    with pytest.raises(InputError, match=r"over a tenth\. Choose `missing: weight`"):
        checked(blanked(confounded(), "y", 4), WEIGHTING)


def test_a_method_that_does_not_weight_refuses_to(confounded):
    with pytest.raises(InputError, match="plr cannot weight"):
        checked(confounded(), Gaps(), missing="weight")


def test_the_checks_see_the_rows_with_an_outcome(confounded):
    frame = confounded()
    with pytest.raises(InputError, match="under another name"):
        checked(blanked(frame.assign(x2=2 * frame.y), "y", 20), WEIGHTING)
    with pytest.raises(InputError, match="Only 0 of 400 rows"):
        checked(blanked(frame, "y", 1), WEIGHTING, missing="weight")
