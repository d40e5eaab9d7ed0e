"""What a sample's fixed effects imply, settled once, before any check or fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neyman.evidence.panels import AbsorbedControls, BalancedBlocks, UnlearnableGroups
from neyman.methods.inference.variance import nested
from neyman.methods.label_shift import shift_by_labels
from neyman.methods.panels.clusters import with_default_clusters
from neyman.methods.panels.disguise import Disguised, disguised
from neyman.methods.panels.singletons import without_singletons
from neyman.methods.panels.staggered import staggered
from neyman.methods.treatments import regressors
from neyman.options.analysis import AnalysisOptions
from neyman.sample import Column, Sample

MOST_LISTED, MOST_TO_SELECT = 100, 1_000
"""An exact regression, and a lasso on all rows, absorb a category with more levels, and never make its dummies."""


def for_absorbing(sample: Sample, options: AnalysisOptions) -> Sample:
    """For a method that takes `fixed_effects`."""
    given = [one for one in disguised(sample) if options.fits_exactly or not _refused(one, sample)]
    sample = _absorbing(sample, given)
    if sample.fixed_effects and options.clusters_by_default and not sample.clusters:
        sample = with_default_clusters(without_singletons(sample))
        if sample.clusters and not options.fits_exactly:
            sample = _absorbing(sample, [Disguised(one, [one]) for one in sample.controls if _inside(one, sample)])
            sample = _absorbing(sample, disguised(sample))
    if options.fits_exactly:
        large = [one for one in sample.controls if len(one.levels) > MOST_LISTED or _inside(one, sample)]
    else:
        large = [one for one in sample.controls if len(one.levels) > MOST_TO_SELECT and not options.learners]
    sample = _absorbing(sample, [Disguised(one, [one]) for one in large])
    if sample.fixed_effects and (weights := staggered(sample := without_singletons(sample))):
        return replace(sample, notes=(*sample.notes, weights))
    return sample


def for_averages(sample: Sample, options: AnalysisOptions) -> Sample:
    """For a cross-fitted method that cannot absorb. Blocks with the same share treated confound nothing."""
    for found in disguised(sample):
        blocks, rest = found.effect, _without(sample, found.controls)
        if _refused(found, sample):
            continue
        can_cluster = nested(blocks, sample.clusters[0]) if sample.clusters else options.clusters_by_default
        if (
            not found.within_clusters
            and can_cluster
            and _same_shares(blocks, (sample.instruments or sample.treatments)[0])
        ):
            sample = replace(
                rest, clusters=sample.clusters or (blocks,), notes=(*sample.notes, BalancedBlocks(blocks.name))
            )
        elif found.within_clusters or _confounds(blocks, rest):
            sample = replace(sample, notes=(*sample.notes, UnlearnableGroups(blocks.name, found.within_clusters)))
    return sample


def _confounds(blocks: Column, sample: Sample) -> bool:
    known = sample.take(rows := np.flatnonzero(~np.isnan(sample.outcome.values)))
    y, d = known.outcome.values, regressors(known)[0].values
    return shift_by_labels(blocks.codes[rows], np.zeros(len(blocks.levels)), y, d, known.controls) > 1


def _inside(column: Column, sample: Sample) -> bool:
    return bool(column.levels) and any(nested(column, cluster) for cluster in sample.clusters)


def _refused(found: Disguised, sample: Sample) -> bool:
    """The check `nested_control` asks for such a category to be named as a fixed effect."""
    return found.effect in sample.controls and _inside(found.effect, sample)


def _absorbing(sample: Sample, found: Sequence[Disguised]) -> Sample:
    if not found:
        return sample
    known = {effect.name for effect in sample.fixed_effects}
    effects = tuple(one.effect for one in found if one.effect.name not in known)
    sample = _without(sample, [column for one in found for column in one.controls])
    notes = (*sample.notes, AbsorbedControls([one.effect.name for one in found]))
    return replace(sample, fixed_effects=sample.fixed_effects + effects, notes=notes)


def _without(sample: Sample, controls: Sequence[Column]) -> Sample:
    gone = {column.name for column in controls}
    return replace(sample, controls=tuple(column for column in sample.controls if column.name not in gone))


def _same_shares(blocks: Column, assigned: Column) -> bool:
    if not (assigned.levels or assigned.binary):
        return False
    counts = np.zeros((len(blocks.levels), int(assigned.values.max()) + 1))
    np.add.at(counts, (blocks.codes, assigned.codes), 1)
    shares = counts / counts.sum(axis=1, keepdims=True)
    return bool(np.allclose(shares, shares[0]))
