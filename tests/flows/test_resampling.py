"""The whole-pipeline bootstrap, and Cp selection."""

import numpy as np
import pandas as pd
import pytest

from neyman import InputError
from neyman.methods.selection.polynomial import polynomials

LASSO = {"method": "double_selection", "learner": None}


def test_cp_and_the_curves_are_those_of_separate_weighted_fits():
    rng = np.random.default_rng(0)
    x, w, at = rng.uniform(1990, 2020, 50), rng.uniform(0.5, 1.5, 50), np.array([1995.0, 2011.0])
    y = ((x - 2005) / 5) ** 3 + rng.normal(size=50)
    found = polynomials(x, y, w, 5, at, 1.0)
    for degree in range(1, 6):
        twin = np.polynomial.Polynomial.fit(x, y, degree, w=np.sqrt(w))
        assert found.cp[degree - 1] == pytest.approx(w @ (y - twin(x)) ** 2 + 2 * (degree + 1))
        np.testing.assert_allclose(found.values[degree - 1], twin(at))
    assert found.degree >= 3


def test_cp_is_chosen_again_in_every_resample(quick, confounded):
    keys = {"method": "cp_selection", "learner": None, "treatment": [], "controls": "x1", "degree": 4, "at": [-1, 1]}
    result = quick(confounded(), resamples=400, **keys)
    shares = result.table("chosen").share
    assert len(shares) == 4 and shares.sum() == pytest.approx(1)
    assert result.diagnostics["smoothed_sd"] < 1.1 * result.diagnostics["bootstrap_sd"]
    assert quick(confounded(), resamples=0, **keys).effects.se.isna().all()


@pytest.mark.parametrize("keys", [{"method": "plr", "repeats": 1}, LASSO])
def test_the_bootstrap_agrees_with_a_regular_estimators_own_error(quick, confounded, keys):
    own, resampled = quick(confounded(), **keys), quick(confounded(), resamples=100, **keys)
    assert resampled.effects.estimate[0] == own.effects.estimate[0]
    assert resampled.effects.se[0] == pytest.approx(own.effects.se[0], rel=0.2)


def test_clusters_of_copies_are_resampled_as_their_distinct_rows(quick, confounded):
    frame = confounded(150)
    copies = frame.loc[frame.index.repeat(4)].rename_axis("person").reset_index()
    distinct = quick(frame, resamples=50, small_sample=False, **LASSO)
    clustered = quick(copies, resamples=50, small_sample=False, cluster="person", **LASSO)
    assert clustered.effects.se[0] == pytest.approx(distinct.effects.se[0])
    assert clustered.table("chosen").equals(distinct.table("chosen"))


def test_more_resamples_reuse_the_earlier_batches(quick, confounded):
    frame = confounded(seed=5)
    quick(frame, resamples=50, cache=True, **LASSO)
    more = quick(frame, resamples=75, cache=True, **LASSO)
    assert more.fits["computed"] == 1
    assert more.effects.equals(quick(frame, resamples=75, **LASSO).effects)
    assert quick(frame, resamples=50, cache=True, partial_out=True, **LASSO).fits["computed"] == 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"method": "post_selection", "learner": None, "treatment": []}, "does not exist in every resample"),
        ({"method": "matching"}, "not valid"),
        ({"method": "lasso_iv", "learner": None, "controls": ["x1", "x3"], "instruments": "x2"}, "weak instruments"),
        ({"cluster": ["a", "b"]}, "Two-way"),
        ({"cluster": "a"}, "too few to resample"),
        ({"resamples": 5}, "at least 50"),
    ],
)
def test_it_is_refused_where_it_is_not_valid(quick, confounded, keys, message):
    frame = pd.concat([confounded(), pd.DataFrame({"a": np.arange(400) % 8, "b": np.arange(400) // 20})], axis=1)
    with pytest.raises(InputError, match=message):
        quick(frame, **{"resamples": 50, **keys})
