import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from neyman.studies.designs import average, fresh, generator

DESIGNS = average.DESIGNS | fresh.DESIGNS


@pytest.mark.parametrize("name", DESIGNS)
def test_a_draw_depends_on_its_seed_alone(name):
    first, again, other = (DESIGNS[name](generator(0, replication)).frame for replication in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)


def test_controls_have_the_stated_correlation():
    x = average.normal_controls(generator(0, 0), 100_000, 4, 0.7)
    np.testing.assert_allclose(np.cov(x.T), 0.7 ** np.abs(np.subtract.outer(range(4), range(4))), atol=0.015)


def test_the_integrated_truths_match_simulated_ones():
    rare, yes_no = (design(generator(0, 0), n=1_000_000, p=3) for design in (average.rare, average.yes_no))
    treated = rare.frame[rare.frame.d == 1]
    assert rare.truth == pytest.approx(1 + treated.x1.mean() / 2, abs=0.008)
    h = average.confounder(yes_no.frame[["x1", "x2", "x3"]].to_numpy())
    assert yes_no.truth == pytest.approx(np.mean(expit(h - 1.3) - expit(h - 2)), abs=2e-4)


def test_the_right_regression_finds_the_effect_and_the_short_one_does_not():
    draw = average.squares(generator(0, 0), n=20_000)
    frame = draw.frame.assign(g=draw.frame.x1**2 + draw.frame.x2 * draw.frame.x3)
    right, short = (sm.OLS(frame.y, sm.add_constant(frame[names])).fit().params["d"] for names in (["d", "g"], ["d"]))
    assert right == pytest.approx(draw.truth, abs=0.02)
    assert short > 1
