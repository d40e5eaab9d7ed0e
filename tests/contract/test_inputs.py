"""Ordinary data are accepted, mistaken data are refused, and `check` says which before any fit."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neyman import InputError
from neyman.api import prepare
from neyman.flows.analysis import rehearsed
from neyman.runtime import record
from neyman.runtime.history import run_ids

DATA = Path(__file__).parents[2] / "data"


def is_finite(result):
    numbers = [value for one in result.findings.effects for value in one.to_dict().values() if isinstance(value, float)]
    return np.isfinite(numbers).all()


def test_real_data_are_accepted(case):
    if case.method.roles.time:
        path, keys = "castle", {"outcome": "l_homicide", "treatment": "post", "unit": "sid", "time": "year"}
        keys["controls"] = ["poverty"]
    else:
        path, keys = "card", {"outcome": "lwage", "treatment": "college", "instruments": "nearc4", "mediator": "smsa"}
        keys["controls"] = ["age", "black", "south"] if case.method.roles.controls.several else ["age"]
        keys["at"] = [30]
    result = case.run(
        DATA / f"{path}.parquet", **{key: value for key, value in keys.items() if key in case.method.keys}
    )
    assert result.findings.effects and is_finite(result)


def test_an_untidy_table_is_accepted_under_the_default_learner(case, table):
    """It has a text control with a level seen once, a few gaps, and a yes/no outcome in words."""
    frame = table(400)
    frame["x2"] = frame.x2.mask(frame.index % 40 == 0)
    frame["x3"] = frame.x3.round().map("region {}".format).mask(frame.index == 5, "overseas")
    frame["y"] = np.where(frame.y > 1.5, "Yes", "No")
    keys = {"learner": None, "folds": 2, "repeats": 1} if "learner" in case.method.keys else {}
    result = case.run(frame, **keys)
    assert result.findings.effects[0].estimate is not None and is_finite(result)


@pytest.mark.reads("treatment")
def test_mistakes_are_refused(case, table):
    frame = case.suited(table())
    for mistaken, cause in [
        (frame.assign(x3=3 * frame.y), "under another name"),
        (frame.assign(**{case.treatment: 1}), "the same in all"),
        (frame.assign(x3=frame.x3.astype(str).mask(frame.index == 3, "12..5")), "something else"),
        (frame.assign(x3=frame.x3.mask(frame.index % 3 == 0)), "over a tenth"),
    ]:
        with pytest.raises(InputError, match=cause):
            case.run(mistaken)


@pytest.mark.reads("treatment")
def test_a_lack_of_comparable_rows_is_refused_or_an_exact_regression_warns(case, table):
    frame = table()
    thin = {"No overlap": frame.sort_values(case.treatment).assign(x3=np.arange(len(frame)))}
    if not case.method.roles.time:  # a panel's errors count its treated units
        thin["6 treated"] = frame.assign(d=frame.index < 6)
    for cause, data in thin.items():
        if case.method.options.fits_exactly:
            assert any(cause in warning for warning in case.run(data).warnings)
        else:
            with pytest.raises(InputError, match=cause):
                case.run(data)


def test_a_copy_of_the_outcome_is_refused(case, table):
    frame = table()
    with pytest.raises(InputError, match="under another name"):
        case.run(frame.assign(x1=np.exp(case.suited(frame).y)))


def test_repeated_rows_are_refused_or_do_not_narrow_the_interval(case, table):
    frame = table()
    copies = pd.concat([frame] * 4)
    if not case.method.roles.time:
        with pytest.raises(InputError, match="exact copies"):
            case.run(copies)
        return
    once, repeated = (case.run(data).findings.effects[0] for data in (frame, copies))  # clustered by unit
    assert repeated.se > 0.8 * once.se


@pytest.mark.reads("treatment", "cluster")
def test_one_treated_cluster_gets_an_estimate_or_a_refusal_but_no_interval(case, table):
    frame = table()
    frame[case.treatment] = (frame.town < 1) & (frame.period > 2 if case.method.roles.time else True)
    frame["m"] = frame.index % 2
    try:
        effect = case.run(frame, cluster="town").findings.effects[0]
    except InputError as refusal:
        assert "cluster" in str(refusal)
    else:
        assert (effect.se, effect.ci_low, effect.p_value) == (None, None, None)


def refusal_of(work):
    try:
        work()
    except InputError as refusal:
        return str(refusal)
    return None


@settings(max_examples=14)
@given(
    n=st.sampled_from([12, 32, 80, 200]),
    kind=st.sampled_from(["number", "yes_no", "category", "constant", "gaps"]),
    yes_no=st.booleans(),
    keys=st.fixed_dictionaries(
        {},
        optional={
            "cluster": st.sampled_from(["town", "period"]),
            "weights": st.just("w"),
            "fixed_effects": st.sampled_from(["person", "d"]),
            "placebo": st.just("noise"),
            "groups": st.just("town"),
            "treatment": st.sampled_from(["noise", "period"]),
        },
    ),
)
def test_an_odd_table_gives_a_finite_result_or_a_refusal_that_check_foresees(case, table, n, kind, yes_no, keys):
    frame = case.suited(table(n))
    x3 = frame.x3
    kinds = {"number": x3, "yes_no": x3 > 1, "category": x3.round().map("c{}".format), "constant": 0 * x3}
    frame = frame.assign(x3=kinds.get(kind, x3.mask(x3 > 0.5)), y=frame.y > 1 if yes_no else frame.y)
    keys = {key: value for key, value in keys.items() if key in case.method.keys}
    keys |= {"missing": "indicator", "waive": "small_arm"}
    foreseen = refusal_of(lambda: rehearsed(prepare(frame, case.keys | keys)))
    before = run_ids()
    try:
        result = case.run(frame, **keys)
    except InputError as refusal:
        started = set(run_ids()) - set(before)
        fitted = any(record.read(run_id).fits for run_id in started)
        assert foreseen == (None if fitted else str(refusal))
    else:
        assert foreseen is None and is_finite(result)


@pytest.mark.reads("learner")
def test_check_foresees_that_a_classifier_cannot_learn_an_amount(case, table):
    keys = case.keys | {"learner": {"class": "sklearn.linear_model.LogisticRegression"}}
    keys |= {"bias_correction": True} if "bias_correction" in case.method.keys else {}
    with pytest.raises(InputError, match="is a classifier"):
        rehearsed(prepare(table(), keys))


@pytest.mark.reads("trim")
def test_check_foresees_that_a_fold_has_no_untreated_rows_to_learn_from(case, table):
    frame = table().assign(fold=lambda rows: rows.d * (rows.person % 3))
    with pytest.raises(InputError, match="all lie in one fold"):
        rehearsed(prepare(frame, case.keys | {"folds": "fold", "waive": "cut_off"}))
