import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep

from neyman.estimation import named
from neyman.methods.inference import infer, pointwise
from neyman.methods.inference.contrasts import contrasts
from neyman.methods.inference.skewness import SkewedError
from neyman.methods.scores.partially_linear import regression
from neyman.sample import Column, Sample


def difference(treated, baseline, small_sample=True):
    y, d = np.concatenate([treated, baseline]), np.repeat([1.0, 0.0], [len(treated), len(baseline)])
    sample = Sample(np.arange(len(y)), Column("y", y), (Column("d", d),))
    moment = regression(named("d"), y - y.mean(), (d - d.mean())[:, None], sample.w)
    return infer(moment, sample, small_sample=small_sample)


def ends(found):
    (effect,) = pointwise(found, 0.95)
    return np.array([effect.ci_low, effect.ci_high])


def events(count, rows):
    return 1.0 * (np.arange(rows) < count)


@pytest.mark.parametrize("level", [0.6, 0.95, 0.999])
@pytest.mark.parametrize("error", [SkewedError(1, 3, 0.1, 0.6), SkewedError(2, np.inf, -1, 0.2)])
def test_the_p_value_at_each_end_is_one_less_the_level(error, level):
    assert [error.p_value(end) for end in error.reach(level)] == pytest.approx([1 - level] * 2)


def test_no_event_gives_the_rule_of_three():
    found = difference(events(0, 200), events(500, 100_000))
    assert ends(found)[1] - found.estimate[0] == pytest.approx(3 / 200, rel=0.06)


@pytest.mark.parametrize("counts", [(2, 60, 40, 2000), (6, 60, 40, 2000), (3, 80, 0, 80)])
def test_rare_events_get_about_newcombes_interval(counts):
    expected = np.array(confint_proportions_2indep(*counts, method="newcomb"))
    found = ends(difference(events(*counts[:2]), events(*counts[2:])))
    assert found == pytest.approx(expected, abs=0.2 * np.ptp(expected))


def test_the_interval_follows_the_outcomes_units_and_the_arms_labels():
    small, large = np.split(np.random.default_rng(0).lognormal(size=1000), [30])
    plain = difference(small, large)
    assert pointwise(plain, 0.95)[0].skew_corrected
    assert ends(difference(7 - 1e6 * small, 7 - 1e6 * large)) == pytest.approx(-1e6 * ends(plain)[::-1])
    assert ends(difference(large, small)) == pytest.approx(-ends(plain)[::-1])
    assert ends(contrasts(plain, named("d"), np.array([[-2.0]]))) == pytest.approx(-2 * ends(plain)[::-1])


def test_ordinary_samples_and_the_textbook_rule_keep_walds_interval():
    rng = np.random.default_rng(0)
    for treated, baseline in (rng.exponential(size=(2, 500)), (events(100, 1000), events(900, 9000))):
        assert difference(treated, baseline).skew is None
    found = difference(events(1, 60), events(40, 2000), small_sample=False)
    assert ends(found) == pytest.approx(stats.norm.interval(0.95, found.estimate[0], found.se[0]))


@pytest.mark.parametrize("factor", [1, 2])
def test_a_small_skewed_arm_is_covered(factor):
    draws = np.random.default_rng(factor).lognormal(-0.5, 1, (400, 600))
    found = np.array([ends(difference(factor * one[:30], one[30:])) for one in draws])
    assert np.mean((found[:, 0] <= factor - 1) & (factor - 1 <= found[:, 1])) >= 0.935
