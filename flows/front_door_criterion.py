"""An effect identified through its mediator, although the treatment is confounded."""

from functools import partial

from neyman.estimation import Estimation
from neyman.method import NO_ABSORPTION, WEIGHTED_OUTCOMES, YES_NO, Method, Roles
from neyman.methods.diagnostics.counterparts import require_counterparts
from neyman.methods.scores.front_door import moment, nuisances, require_every_cell
from neyman.options.cross_fitting import PropensityOptions
from neyman.report import estimands
from neyman.sample import Sample
from neyman.tasks.diagnose import diagnose_front_door
from neyman.tasks.estimate import bootstrap, estimate_score
from neyman.tasks.fit import fit_nuisances
from neyman.tasks.residualize import residualize
from neyman.tasks.response import with_completed_outcome
from neyman.tasks.split import split_folds


def effect_through_mediator(sample: Sample, options: PropensityOptions) -> Estimation:
    """The average effect of a confounded yes/no treatment, all of which passes through a yes/no mediator."""
    sample, missing = with_completed_outcome(sample, options)
    fits = fit_nuisances(sample, nuisances(sample), split_folds(sample, options), options)
    solved = estimate_score(sample, residualize(sample, fits, options), partial(moment, clip=options.clip), options)
    return Estimation(estimands.FRONT_DOOR, bootstrap(solved, options), missing + diagnose_front_door(solved))


FRONT_DOOR = Method(
    name="front_door",
    options=PropensityOptions,
    roles=Roles(treatment=YES_NO, mediator=YES_NO, gaps=WEIGHTED_OUTCOMES),
    checks=(require_every_cell,),
    waivable=(require_counterparts,),
    body=effect_through_mediator,
    instead={"fixed_effects": NO_ABSORPTION},
)
