"""Effects that vary between rows, by an honest causal forest on cross-fitted residuals."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from neyman.errors import InputError
from neyman.estimation import Estimation, Evidence
from neyman.evidence.general import SavedFile
from neyman.inputs import checks
from neyman.method import USUAL, WEIGHTED_OUTCOMES, YES_NO_OR_NUMBER, Feature, Method, Roles
from neyman.methods.diagnostics.counterparts import require_counterparts
from neyman.methods.heterogeneity.averages import moment, nuisances
from neyman.methods.heterogeneity.limits import require_modifiers, require_studiable
from neyman.methods.heterogeneity.scores import Scores
from neyman.methods.trees.training import Growth
from neyman.model import FILE
from neyman.options.forest import ForestOptions
from neyman.report import estimands
from neyman.sample import Sample
from neyman.tasks import forest
from neyman.tasks.check import complete
from neyman.tasks.estimate import bootstrap, estimate_score
from neyman.tasks.fit import fit_nuisances
from neyman.tasks.heterogeneity import by_columns, held_out
from neyman.tasks.residualize import residualize
from neyman.tasks.response import with_completed_outcome
from neyman.tasks.split import split_folds
from neyman.tasks.step import current_threads

FEWEST_UNITS = 8


def row_effects(sample: Sample, options: ForestOptions) -> Estimation:
    """Each row's effect with its standard error, and their average, from an honest forest."""
    sample, growth = _adjusting_for_modifiers(sample, options), _growth(options)
    sample, evidence = with_completed_outcome(sample, options)
    splits = split_folds(sample, options, repeats=1 if options.repeats == "auto" and not sample.folds else None)
    fits = fit_nuisances(sample, nuisances(sample), splits, options)
    crossed = residualize(sample, fits, options, recalibrated=False)  # noisy centring would shrink the effects
    evidence += forest.check_overlap(sample, crossed, options)

    residuals, centred = forest.centre(sample, crossed, options)
    nursery = forest.prepare(sample, centred, growth)
    model = forest.assemble(sample, centred, forest.blend(nursery, forest.grow_trees(nursery)), options)
    cate = forest.out_of_bag(sample, model, nursery, centred)

    solved = estimate_score(sample, crossed, partial(moment, cate=cate["cate"].to_numpy(), clip=options.clip), options)
    scores = Scores.of(solved)
    if options.ranked:
        evidence += held_out(scores, residuals, centred, growth)
    evidence += [
        *by_columns(scores),
        *forest.diagnose_forest(solved, model, cate, options),
        SavedFile(FILE, model.save),
    ]
    if options.tree_depth:
        evidence.append(forest.single_tree(scores, centred, growth, options.tree_depth))
    return Estimation(
        estimands.of_forest(yes_no=sample.treatments[0].binary),
        bootstrap(solved, options),
        evidence,
        predictor=partial(model.predict, threads=current_threads()),
        neighbours=partial(forest.neighbours, sample, model, nursery.training, growth),
    )


def _growth(options: ForestOptions) -> Growth:
    return Growth(options.forest, options.trees, options.min_leaf, options.features, options.seed)


def _adjusting_for_modifiers(sample: Sample, options: ForestOptions) -> Sample:
    """An effect given a column must also adjust for it, so each modifier is a control, and is checked as one."""
    known = {column.name for column in sample.controls}
    if further := tuple(column for column in sample.modifiers if column.name not in known):
        sample = replace(sample, controls=sample.controls + further)
        checks.check(complete(sample), options)
    return sample


def _require_counterparts(sample: Sample, options: ForestOptions) -> Iterator[Evidence]:
    return require_counterparts(_adjusting_for_modifiers(sample, options), options)


def _require_growable(sample: Sample, options: ForestOptions) -> None:
    if _growth(options).by_arm and not sample.treatments[0].binary:
        raise InputError(f"`forest: {options.forest}` needs a treatment with two levels. Leave `forest` out.")
    if (units := sample.unit_count) < FEWEST_UNITS:
        raise InputError(f"A causal forest needs at least {FEWEST_UNITS} clusters, found {units}. Use `ate` or `plr`.")


CAUSAL_FOREST = Method(
    name="causal_forest",
    options=ForestOptions,
    roles=Roles(treatment=YES_NO_OR_NUMBER, gaps=WEIGHTED_OUTCOMES),
    supports=USUAL | {Feature.KNOWN_PROPENSITY, Feature.GROUPS, Feature.SAVED_MODEL},
    checks=(require_studiable, require_modifiers, _require_growable),
    waivable=(_require_counterparts,),
    body=row_effects,
    instead={
        "treatment": "Choose one treatment, or two of its levels with `rows`.",
        "fixed_effects": "It cannot absorb fixed effects. Use `method: plr` with `modifiers`, or, if the groups are "
        "large, give them as a categorical control.",
    },
)
