"""The verdict on heterogeneity rests on the data, not on the seed."""

import numpy as np
import pytest
from scipy.special import ndtr, ndtri

from neyman.estimation import Effect
from neyman.evidence.heterogeneity import HeterogeneityTest
from neyman.methods.heterogeneity import verdict


@pytest.mark.parametrize("keys", [{"method": "ate"}, {"method": "plr"}, {"method": "causal_forest", "trees": 100}])
def test_a_faint_signal_gets_much_the_same_p_value_from_every_seed(confounded, quick, keys):
    """One split's z has an sd of about 0.7 here."""
    frame = confounded(800).eval("y = y + 0.17 * d * x3")
    runs = [quick(frame, heterogeneity=True, seed=seed, **keys).diagnostics for seed in range(4)]
    z = -ndtri([run["heterogeneity_p_value"] for run in runs])
    assert 1.5 < z.mean() < 4 and z.std() < 0.4 and len({run["heterogeneous"] for run in runs}) == 1


def judged(z, correlation):
    tests = []
    for value in z:
        tests.append(HeterogeneityTest(float(ndtr(-value)), [Effect("slope", value)]))
        if verdict.settled(tests, correlation, 0.95):
            return verdict.combined(tests, correlation)
    raise AssertionError("It never settled.")


@pytest.mark.parametrize("correlation", [verdict.WITH_ONE, verdict.WITH_MANY])
def test_stopping_early_keeps_the_level(correlation):
    rng = np.random.default_rng(0)
    shared, own = rng.normal(size=(2000, 1)), rng.normal(size=(2000, verdict.MOST_DEALINGS))
    z = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
    assert np.mean([judged(row, correlation).p_value < 0.05 for row in z]) == pytest.approx(0.05, abs=0.012)


def test_a_clear_answer_costs_one_split():
    assert [judged([z] * 8, 0.5).dealings for z in (-1.0, 2.0, 6.0)] == [1, verdict.MOST_DEALINGS, 1]
