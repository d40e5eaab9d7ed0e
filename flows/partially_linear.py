"""Double machine learning for the partially linear model."""

from neyman.estimation import Estimation
from neyman.method import USUAL, Feature, Method
from neyman.methods import large_effect
from neyman.methods.scores.partially_linear import moment, nuisances
from neyman.methods.sensitivity import parts
from neyman.options.cross_fitting import CrossFitOptions, Pooling
from neyman.options.learners import Auto
from neyman.report import estimands
from neyman.sample import Sample
from neyman.tasks.diagnose import diagnose
from neyman.tasks.estimate import bootstrap, bound_bias, estimate_score
from neyman.tasks.fit import fit_nuisances
from neyman.tasks.residualize import residualize, restore_outcome
from neyman.tasks.split import absorb_fixed_effects, split_folds


class PartiallyLinearOptions(CrossFitOptions):
    pooling: Pooling = "pooled"


def partialling_out(sample: Sample, options: PartiallyLinearOptions) -> Estimation:
    """The slope of the outcome's residual on the treatment's, in the partially linear model."""
    if sample.fixed_effects:
        sample = absorb_fixed_effects(sample, options)
    splits = split_folds(sample, options)
    fits = fit_nuisances(sample, nuisances(sample), splits, options)
    crossed = residualize(sample, fits, options)
    first = large_effect.first_estimate(sample, crossed[0]) if isinstance(options.learner.outcome, Auto) else None
    if first is not None:
        refits = fit_nuisances(sample, large_effect.nuisances(sample, first), splits, options)
        crossed = restore_outcome(sample, [*refits, *(fit for fit in fits if fit.name != "outcome")], first, options)
    solved = estimate_score(sample, crossed, moment, options)
    effects = bootstrap(solved, options)
    evidence = diagnose(solved, plot_residuals=True)
    if options.by_row:
        from neyman.tasks.heterogeneity import heterogeneity  # numba is slow to import

        evidence += heterogeneity(solved)
    if options.confounding:
        evidence.append(bound_bias(solved, parts.of_partially_linear))
    return Estimation(estimands.VARIANCE_WEIGHTED, effects, evidence)


PLR = Method(
    name="plr",
    options=PartiallyLinearOptions,
    supports=USUAL | {Feature.FIXED_EFFECTS, Feature.GROUPS, Feature.SENSITIVITY, Feature.SHUFFLES},
    body=partialling_out,
)
