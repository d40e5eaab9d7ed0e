"""Grow a causal forest in cached batches, and read it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.estimation import Evidence
from neyman.evidence.general import RowTable
from neyman.methods.crossfit import CrossFit, Solved
from neyman.methods.diagnostics import counterparts, fits, overlap
from neyman.methods.diagnostics.comparisons import arms, comparisons
from neyman.methods.heterogeneity import averages
from neyman.methods.heterogeneity.causal_tree import causal_tree
from neyman.methods.heterogeneity.scores import Residuals, training_for
from neyman.methods.scores.doubly_robust import Target
from neyman.methods.trees import support
from neyman.methods.trees.blending import blend_for, nursery_for, unblended
from neyman.methods.trees.causal import Blend, Forest
from neyman.methods.trees.honest import Group, Nursery
from neyman.methods.trees.inspection import importance, neighbour_weights
from neyman.methods.trees.storage import groups_from, groups_to
from neyman.methods.trees.training import Growth, Training
from neyman.model import EffectModel, Header, as_table
from neyman.options.forest import ForestOptions
from neyman.sample import Matrix, Sample
from neyman.tasks.step import Step, cached, gather, step

TREES_IN_BATCH, ROWS_TIMES_TREES = 250, 40_000_000
"""A batch of trees has at most the first, and any batch of work at most about the second."""
MOST_WEIGHTS = 100_000_000

single_tree = Step("grow one tree", causal_tree)


@step("centre")
def centre(sample: Sample, crossed: Sequence[CrossFit], options: ForestOptions) -> tuple[Residuals, Training]:
    residuals = Residuals.of(sample, [one.predictions for one in crossed])
    return residuals, training_for(sample, residuals, averages.forest_weights(sample, residuals.d, options.clip))


@step("list trend terms")
def prepare(sample: Sample, centred: Training, growth: Growth) -> Nursery:
    """Wager and Athey's kinds learn from the outcome and the treatment as they are."""
    if growth.by_arm:
        y, d = sample.outcome.values, sample.treatments[0].values
        centred = Training.of(centred.views, centred.bins, y, d, centred.arm, sample.w, sample.units)
    return nursery_for(centred, growth)


def grow_trees(nursery: Nursery) -> list[Group]:
    """A task for each batch, run in parallel."""
    growth = nursery.growth
    each = 2 * growth.pairs
    size = max(min(TREES_IN_BATCH, ROWS_TIMES_TREES // len(nursery.training.y), growth.trees // 2) // each, 1)
    batches = [range(start, min(start + size, growth.groups)) for start in range(0, growth.groups, size)]
    calls = (
        grow_batch.later(f"grow trees {one.start * each + 1} to {one.stop * each}", nursery, one) for one in batches
    )
    return list(chain.from_iterable(gather(calls)))


@step("grow trees")
def grow_batch(nursery: Nursery, batch: range) -> list[Group]:
    """A larger forest reuses a smaller one's batches."""
    key = (nursery.training.digest, replace(nursery.growth, trees=0), nursery.growth.pairs, batch)
    return groups_from(cached(lambda: groups_to([nursery.group(number) for number in batch]), "trees", *key))


@step("blend")
def blend(nursery: Nursery, groups: Sequence[Group]) -> Forest:
    forest, training, growth = unblended(nursery, groups), nursery.training, nursery.growth
    found = cached(lambda: vars(blend_for(forest, training, growth)), "blend", training.digest, growth)
    return replace(forest, blend=Blend(**found))


@step("map support")
def assemble(sample: Sample, centred: Training, forest: Forest, options: ForestOptions) -> EffectModel:
    modifiers, treatment = sample.effect_modifiers, sample.treatments[0]
    header = Header(
        outcome=sample.outcome.name,
        treatment=treatment.name,
        levels={column.name: column.levels for column in modifiers},
        ranges=[support.Range.of(column) for column in modifiers],
        bounded=sample.outcome.binary and treatment.binary,
        decimal=options.decimal,
        dates=options.dates,
        readings=sample.origin.readings,
        define=sample.origin.definitions,
        unit=sample.unit and sample.unit.name,
        time=sample.time and sample.time.name,
        day=sample.origin.day,
    )
    return EffectModel(header, centred.views, forest, support.variation_forest(centred, options.seed))


def out_of_bag(sample: Sample, model: EffectModel, nursery: Nursery, centred: Training) -> pd.DataFrame:
    """A task for each batch of rows, run in parallel."""
    count = 2 * (1 + sample.n * model.forest.trees // (2 * ROWS_TIMES_TREES))
    edges = np.linspace(0, sample.n, count + 1).astype(int).tolist()
    key = (nursery.training.digest, centred.digest, nursery.growth, model.header.bounded)
    parts = gather(
        predict_batch.later(f"predict rows {start + 1} to {stop}", model, nursery.training, slice(start, stop), key)
        for start, stop in pairwise(edges)
    )
    return as_table(parts, pd.Index(sample.rows))


@step("predict out of bag")
def predict_batch(model: EffectModel, training: Training, rows: slice, key: object) -> Matrix:
    found = cached(lambda: {"columns": model.columns(training.bins[rows], training.units[rows])}, key, rows)
    return found["columns"]


@step("diagnose")
def diagnose_forest(solved: Solved, model: EffectModel, cate: pd.DataFrame, options: ForestOptions) -> list[Evidence]:
    sample, modifiers = solved.sample, solved.sample.effect_modifiers
    evidence = [
        RowTable("cate", cate),
        averages.row_effects(sample, cate, model.forest.trees, options.level),
        averages.importance(modifiers, importance(model.forest, model.views, len(modifiers))),
    ]
    if sample.treatments[0].binary:
        effects, target = cate["cate"].to_numpy(), Target(clip=options.clip)
        by_arm = [replace(one, predictions=averages.by_arm(sample, one.predictions, effects)) for one in solved.crossed]
        as_average = replace(solved, crossed=by_arm)
        evidence += [arms(as_average, target), overlap.clipping(as_average, target)]
    return [*evidence, comparisons(sample, options), *fits.evidence(solved)]


@step("check overlap")
def check_overlap(sample: Sample, crossed: Sequence[CrossFit], options: ForestOptions) -> list[Evidence]:
    waived = list(overlap.require_variation(sample, crossed[0], options))
    if sample.treatments[0].binary and not sample.propensity:
        fitted = {"propensity": crossed[0].predictions["treatment"]}
        waived += counterparts.require_fitted_counterparts(sample, fitted, options)
    return waived


def neighbours(
    sample: Sample, model: EffectModel, training: Training, growth: Growth, frame: pd.DataFrame
) -> pd.DataFrame:
    """A column of weights for each row of `frame`, over the rows of the analysis by their position in its data."""
    bins = model.read(frame)[0]
    if len(bins) * sample.n > MOST_WEIGHTS:
        raise InputError(f"Ask for the neighbours of at most {max(MOST_WEIGHTS // sample.n, 1):,} rows at a time.")
    weights = neighbour_weights(model.forest, training, growth, bins)
    return pd.DataFrame(weights.T, index=sample.in_source(sample.rows), columns=getattr(frame, "index", None))
