"""What double machine learning improves on: moments that are not orthogonal, and fits that are not held out.

For the partially linear model Y = Dθ + g(X) + U, with m = E[D | X] and ℓ = E[Y | X], the three moments are

    regression adjustment    E[(Y − Dθ − g)D] = 0
    propensity adjustment    E[(Y − Dθ)(D − m)] = 0
    orthogonal               E[(Y − ℓ − (D − m)θ)(D − m)] = 0

Each baseline's error treats its fits as known, as only the cross-fitted orthogonal moment may.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from neyman.estimation import Estimation, named
from neyman.method import DISCRETE
from neyman.methods.inference import Estimates, Moment, infer
from neyman.methods.nuisance import Mean
from neyman.methods.scores import Predictions, partially_linear
from neyman.methods.scores.doubly_robust import Target, outcomes
from neyman.methods.treatments import assignments
from neyman.options.cross_fitting import CrossFitOptions
from neyman.report import estimands
from neyman.sample import Column, Sample, Vector
from neyman.studies.baselines import declared
from neyman.tasks.estimate import bootstrap
from neyman.tasks.fit import fit_nuisances
from neyman.tasks.residualize import residualize
from neyman.tasks.split import absorb_fixed_effects, split_folds

Learn = Callable[[Mapping[str, Mean]], Predictions]
Solver = Callable[[Sample, Learn], Estimates]

MOST_ROUNDS = 20


def regression_adjustment(sample: Sample, learn: Learn) -> Estimates:
    """Alternate between fitting g to Y − Dθ and θ to Y − g, until θ moves by under a tenth of its error."""
    y, d = sample.outcome.values, sample.treatments[0].values
    effect = 0.0
    for _ in range(MOST_ROUNDS):
        g = learn({"g": Mean(Column("Y − Dθ", y - effect * d), "outcome")})["g"]
        found = _solve(sample, d * d, d * (y - g))
        before, effect = effect, found.estimate[0]
        if abs(effect - before) < found.se[0] / 10:
            break
    return found


def propensity_adjustment(sample: Sample, learn: Learn) -> Estimates:
    """The treatment's residual as an instrument, with no fit of the outcome."""
    d = sample.treatments[0]
    residual = d.values - learn({"m": Mean(d, "treatment")})["m"]
    return _solve(sample, residual * d.values, residual * sample.outcome.values)


def orthogonal(sample: Sample, learn: Learn) -> Estimates:
    """Residual on residual."""
    moment = partially_linear.moment(sample, learn(partially_linear.nuisances(sample)))
    return infer(moment, sample, small_sample=False)


def plug_in(sample: Sample, learn: Learn) -> Estimates:
    """The mean difference between the two arms' fits, with the error of a plain mean."""
    untreated, treated, *_ = learn(outcomes(sample, assignments(sample)[0], Target())).values()
    return _solve(sample, np.ones(sample.n), treated - untreated)


def _solve(sample: Sample, slope: Vector, offset: Vector) -> Estimates:
    moment = Moment(named(sample.treatments[0].name), slope[:, None], offset[:, None])
    return infer(moment, sample, small_sample=False)


def _body(solver: Solver, *, held_out: bool) -> Callable[[Sample, CrossFitOptions], Estimation]:
    def body(sample: Sample, options: CrossFitOptions) -> Estimation:
        if sample.fixed_effects:
            sample = absorb_fixed_effects(sample, options)
        splits = split_folds(sample, options, repeats=1)
        if not held_out:
            every = tuple(np.unique(splits[0].blocks.labels).tolist())
            splits = [replace(splits[0], train=every, test=every)]

        def learn(nuisances: Mapping[str, Mean]) -> Predictions:
            return residualize(sample, fit_nuisances(sample, nuisances, splits, options), options)[0].predictions

        return Estimation(estimands.BASELINE, bootstrap(solver(sample, learn), options))

    body.__doc__ = f"{solver.__doc__}{'' if held_out else ' The fits are not held out.'}"
    return body


_BODIES = {
    "regression_adjustment": _body(regression_adjustment, held_out=True),
    "regression_adjustment_unsplit": _body(regression_adjustment, held_out=False),
    "propensity_adjustment": _body(propensity_adjustment, held_out=True),
    "propensity_adjustment_unsplit": _body(propensity_adjustment, held_out=False),
    "plr_unsplit": _body(orthogonal, held_out=False),
}
BASELINES = declared(CrossFitOptions, _BODIES)
BASELINES |= declared(CrossFitOptions, {"plug_in": _body(plug_in, held_out=True)}, treatment=DISCRETE)
