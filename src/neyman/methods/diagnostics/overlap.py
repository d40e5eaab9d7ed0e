"""Overlap: whether the controls leave the treatment any variation, and what clipping did."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from neyman.estimation import Effect, Evidence
from neyman.evidence.cross_fitting import Balance, Overlap, Propensities
from neyman.methods.crossfit import CrossFit, Solved, constant_loss, loss
from neyman.methods.diagnostics import balance, no_overlap
from neyman.methods.scores import doubly_robust, propensity
from neyman.methods.scores.doubly_robust import Target
from neyman.methods.treatments import assignments
from neyman.options.analysis import AnalysisOptions
from neyman.sample import Column, Sample, Vector

THRESHOLDS = (0.001, 0.01, 0.05, 0.1)
LEAST_UNEXPLAINED = {True: 0.05, False: 1e-4}
"""The share of a treatment's variance that the controls must leave, by whether it is 0/1."""


def require_variation(sample: Sample, crossed: CrossFit, options: AnalysisOptions) -> Iterator[Evidence]:
    for name, mean in crossed.means.items():
        if mean.role != "treatment":
            continue
        left = loss(sample, mean, crossed.predictions[name]) / constant_loss(sample, mean)
        if left < LEAST_UNEXPLAINED[mean.target.binary]:
            problem = (
                f"No overlap: the controls predict '{mean.target.name}' almost exactly (held-out R² {1 - left:.4f}), "
                "so similar rows never differ in treatment. Look for a control that is set by the treatment, "
                "or sets it."
            )
            yield no_overlap(problem, options)


def clipping(solved: Solved, target: Target) -> Overlap:
    """Counts and pictures are of the first split; estimates are medians over all of them."""

    def effects(variant: Target) -> list[Effect]:
        return solved.with_score(partial(doubly_robust.moment, target=variant)).effects

    sample, histograms, least = solved.sample, [], 1.0
    clipped, trimmed = np.zeros(sample.n, dtype=bool), np.zeros(sample.n, dtype=bool)
    for assignment in assignments(sample):
        chance = propensity.chances(sample, assignment, solved.crossed[0].predictions)
        floor = propensity.floors(sample, assignment, target.clip, on_treated=target.population == "treated")
        trimmed |= chance.min(axis=1) < target.trim
        clipped |= (chance < floor).any(axis=1) & (target.population != "overlap")
        least = min(least, float(chance.min()))
        histograms.append(histogram(assignment.arm, chance[:, 0]))
    clipped &= ~trimmed
    by_threshold = {clip: effects(replace(target, clip=clip)) for clip in THRESHOLDS} if clipped.any() else {}
    weighted = effects(Target("overlap")) if target.population == "all" else []
    return Overlap(sample.n, int(clipped.sum()), int(trimmed.sum()), least, histograms, by_threshold, weighted)


def weighted_balance(sample: Sample, crossed: CrossFit, target: Target) -> Balance:
    """How far the inverse weights balance the controls, for one 0/1 treatment and not too many columns."""
    width = sum(len(column.levels) or 1 for column in sample.controls)
    if len(sample.treatments) > 1 or not sample.treatments[0].binary or width > 1_000:
        return Balance({}, "weighting")
    (assignment,) = assignments(sample)
    raw = propensity.chances(sample, assignment, crossed.predictions)
    floor = propensity.floors(sample, assignment, target.clip, on_treated=target.population == "treated")
    chance = raw if target.population == "overlap" else propensity.clipped(raw, floor)
    tilt = {"all": np.ones(sample.n), "treated": chance[:, 1], "overlap": chance.prod(axis=1)}[target.population]
    weights = tilt * (raw.min(axis=1) >= target.trim) / np.where(assignment.arm.values == 1, chance[:, 1], chance[:, 0])
    return Balance(balance.of_weights(sample, weights), "weighting")


def histogram(arm: Column, chance_untreated: Vector) -> Propensities:
    edges, treated = np.linspace(0, 1, 21), arm.values > 0
    shares = (np.histogram(1 - chance_untreated[rows], edges)[0] / rows.sum() for rows in (~treated, treated))
    return Propensities(arm.name, ((edges[1:] + edges[:-1]) / 2).tolist(), *(arm.tolist() for arm in shares))
