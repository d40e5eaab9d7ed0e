import pytest
import statsmodels.api as sm

import neyman
from neyman.inputs.build import build
from neyman.inputs.roles import resolve
from neyman.inputs.source import from_frame
from neyman.spec import analysis_of
from neyman.studies.baselines.moments import BASELINES
from neyman.studies.designs import average, generator


def effect(name, draw, **keys):
    analysis, source = analysis_of(BASELINES[name], draw.spec | keys), from_frame(draw.frame)
    sample = build(source, analysis, resolve(analysis, source.names))
    return analysis.method.estimate(sample, analysis.options).effects[0]


@pytest.mark.parametrize("name", ["plr_unsplit", "propensity_adjustment_unsplit", "regression_adjustment_unsplit"])
def test_unsplit_least_squares_is_ols_under_every_moment(name):
    draw = average.heavy(generator(0, 0))
    peer = sm.OLS(draw.frame.y, sm.add_constant(draw.frame.drop(columns="y"))).fit(cov_type="HC0")
    found = effect(name, draw, learner="ols")
    assert found.estimate == pytest.approx(peer.params["d"], abs=2e-3 if "regression" in name else 1e-9)
    if name == "plr_unsplit":
        assert found.se == pytest.approx(peer.bse["d"])


def test_only_the_orthogonal_moment_shrugs_off_shrinkage():
    draw, shrunk = average.sparse(generator(0, 0), n=40_000, p=3), {"kind": "ridge", "penalty": 0.15}
    orthogonal = neyman.estimate(draw.frame, **draw.spec, learner=shrunk, inline=True, cache=False)
    bias = abs(orthogonal.effects["estimate"].iloc[0] - draw.truth)
    for name in ("regression_adjustment", "propensity_adjustment"):
        assert abs(effect(name, draw, learner=shrunk).estimate - draw.truth) > 3 * bias


def test_the_plug_in_of_flat_fits_is_the_difference_in_means():
    draw = average.varied(generator(0, 0))
    means = draw.frame.groupby("d").y.mean()
    found = effect("plug_in", draw, learner={"kind": "lasso", "penalty": 10})
    assert found.estimate == pytest.approx(means[1] - means[0], abs=2e-3)
