"""Exact strata, Mahalanobis distance and matching without replacement, against full searches and known truths."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import expit

from neyman import InputError
from neyman.flows.matching_and_weighting import MATCHING
from neyman.methods.matching.greedy import one_to_one
from neyman.sample import Column, Sample

X = ["x1", "x2", "x3"]
PLAIN = {"method": "matching", "bias_correction": False, "small_sample": False}


@pytest.fixture(scope="module")
def frame(confounded):
    """A fifth of the rows are treated."""
    frame = confounded(600).eval("x2 = x2 + x1").assign(site=np.array(list("abc"))[np.arange(600) % 3])
    return frame[(frame.d == 0) | (frame.index % 4 == 0)].reset_index(drop=True)


def in_turn(distances, turns, count, limit=np.inf):
    """For each seeking row, which of the pool it takes."""
    taken = np.zeros(distances.shape, dtype=bool)
    for row in np.tile(turns, count):
        free = np.where(taken.any(axis=0), np.inf, distances[row])
        taken[row, free.argmin()] |= free.min() < limit
    return taken


@given(st.integers(0, 9999), st.integers(1, 4), st.integers(1, 3), st.sampled_from([0.4, np.inf]), st.integers(1, 150))
def test_each_row_takes_the_nearest_that_is_free(seed, columns, count, limit, rows):
    rng = np.random.default_rng(seed)
    seeking, pool, turns = rng.normal(1, size=(40, columns)), rng.normal(size=(rows, columns)), rng.permutation(40)
    found = one_to_one(seeking, pool, turns, count, limit, rng)
    np.testing.assert_array_equal(found.links.toarray(), in_turn(cdist(seeking, pool), turns, count, limit))


def test_ties_do_not_fall_by_the_order_of_the_rows():
    found = one_to_one(np.zeros((500, 1)), np.zeros((5000, 1)), np.arange(500), 1, np.inf, np.random.default_rng(0))
    assert found.usage().max() == 1 and np.flatnonzero(found.usage()).mean() == pytest.approx(2500, abs=200)


def test_mahalanobis_matches_are_scipys_and_ignore_any_mixing_of_the_controls(frame, quick):
    treated, untreated = frame[frame.d == 1], frame[frame.d == 0]
    distances = cdist(treated[X], untreated[X], "mahalanobis", VI=np.linalg.inv(frame[X].cov()))
    expected = treated.y.mean() - untreated.y.to_numpy()[distances.argmin(axis=1)].mean()
    plain, mixed = (quick(data, match_on="mahalanobis", **PLAIN) for data in (frame, frame.eval("x3 = x3 - 9 * x1")))
    assert plain.effects.estimate[0] == pytest.approx(expected)
    assert list(mixed.effects.loc[0, ["estimate", "se"]]) == pytest.approx([expected, plain.effects.se[0]])


@pytest.mark.parametrize("estimand", ["att", "ate"])
def test_exact_matches_stay_in_their_stratum(frame, quick, estimand):
    frame = frame.assign(site=frame.site.mask(frame.index.isin(frame.index[frame.d == 1][:3]), "lone"))
    result = quick(frame, controls=[*X, "site"], exact="site", estimand=estimand, **PLAIN)
    chance, d, site = result.table("weights").propensity.to_numpy(), frame.d.to_numpy(), frame.site.to_numpy()
    gaps = np.where((site[:, None] == site) & (d[:, None] != d), np.abs(chance[:, None] - chance), np.inf)
    differences = (2 * d - 1) * (frame.y - frame.y.to_numpy()[gaps.argmin(axis=1)])
    counted = (site != "lone") & ((d == 1) | (estimand == "ate"))
    assert result.effects.estimate[0] == pytest.approx(differences[counted].mean())
    assert result.estimand.endswith("among the matched") and result.diagnostics["unmatched"] == 3


def test_without_replacement_errors_are_those_of_a_regression_clustered_by_matched_set(frame, quick):
    result = quick(frame, replacement=False, **PLAIN)
    treated, untreated = frame.index[frame.d == 1], frame.index[frame.d == 0]
    chance = result.table("weights").propensity.to_numpy()
    taken = in_turn(np.abs(chance[treated, None] - chance[untreated]), np.argsort(-chance[treated]), 1)
    matched = frame.loc[[*treated, *untreated[taken.argmax(axis=1)]]]
    sets = {"groups": np.tile(np.arange(len(treated)), 2), "use_correction": False}
    fit = sm.OLS(matched.y, sm.add_constant(matched.d)).fit(cov_type="cluster", cov_kwds=sets)
    assert list(result.effects.loc[0, ["estimate", "se"]]) == pytest.approx([fit.params.d, fit.bse.d])


@pytest.mark.parametrize(
    "keys", [{"match_on": "mahalanobis"}, {"exact": "site"}, {"replacement": False, "match_on": "mahalanobis"}]
)
def test_intervals_cover(keys):
    options = MATCHING.options(outcome="y", treatment="d", controls=[], learner="linear", folds=2, **keys)
    covered = []
    for rng in map(np.random.default_rng, range(80)):
        x, site = rng.normal(size=(2, 400)), 1.0 * rng.integers(3, size=400)
        d = 1.0 * (rng.random(400) < expit(x[0] / 2 + site / 4 - 2))
        y = x[0] + x[1] + site + d * (1 + x[1]) + rng.normal(size=400)
        controls = (Column("x1", x[0]), Column("x2", x[1]), Column("site", site, ("a", "b", "c")))
        (effect,) = MATCHING.estimate(
            Sample(np.arange(400), Column("y", y), (Column("d", d, ("0", "1")),), controls), options
        ).effects
        covered.append(effect.ci_low < 1 < effect.ci_high)
    assert np.mean(covered) >= 0.89


def test_a_pool_that_runs_out_is_refused_unless_a_caliper_limits_the_effect(confounded, quick):
    frame = confounded(2000).query("d == 0 or index % 12 > 0")
    with pytest.raises(InputError, match="the untreated rows run out"):
        quick(frame, method="matching", replacement=False)
    result = quick(frame, method="matching", replacement=False, caliper=0.1)
    assert result.effects.estimate[0] == pytest.approx(1, abs=0.15) and result.estimand.endswith("among the matched")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"exact": "site"}, "'site' is not one of the controls"),
        ({"exact": "x1"}, "Only 0 treated rows equal"),
        ({"replacement": False, "estimand": "ate"}, "estimand: att"),
        ({"replacement": False, "neighbours": 9}, "rows are untreated"),
        ({"replacement": False, "tie_tolerance": 0.1}, "no effect"),
        ({"match_on": "mahalanobis", "controls": []}, "needs some controls"),
    ],
)
def test_refusals(frame, quick, keys, message):
    with pytest.raises(InputError, match=message):
        quick(frame, method="matching", **keys)
