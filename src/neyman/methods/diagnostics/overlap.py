"""Overlap: whether the controls leave the treatment any variation, and what clipping did."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from neyman.errors import InputError
from neyman.estimation import Effect, Evidence
from neyman.evidence.cross_fitting import Balance, Overlap, Propensities
from neyman.evidence.general import Waived
from neyman.methods.crossfit import CrossFit, Solved, constant_loss, loss
from neyman.methods.diagnostics import balance
from neyman.methods.nuisance import Role
from neyman.methods.scores import doubly_robust
from neyman.methods.scores.doubly_robust import Target
from neyman.methods.treatments import assignments
from neyman.options.analysis import AnalysisOptions
from neyman.sample import Column, Sample, Vector

THRESHOLDS = (0.001, 0.01, 0.05, 0.1)
LEAST_UNEXPLAINED = {True: 0.05, False: 1e-4}
"""The share of a treatment's variance that the controls must leave, by whether it is 0/1."""


def unless_waived(check: str, problem: str, options: AnalysisOptions, cells: str = "") -> Waived:
    """Refuses, unless the check is waived."""
    if check not in options.waive:
        raise InputError(f"{problem} [check: {check}]", cells=cells)
    return Waived(check, problem)


def no_overlap(problem: str, options: AnalysisOptions, cells: str = "") -> Waived:
    return unless_waived("overlap", problem, options, cells)


def determined(sample: Sample, crossed: CrossFit, role: Role) -> dict[str, float]:
    """The nuisances of this role whose targets the controls leave too little of, with the share that they leave."""
    shares = {}
    for name, mean in crossed.means.items():
        if mean.role == role:
            left, whole = loss(sample, mean, crossed.predictions[name]), constant_loss(sample, mean)
            if left < LEAST_UNEXPLAINED[mean.target.binary] * whole:
                shares[name] = left / whole
    return shares


def require_variation(sample: Sample, crossed: CrossFit, options: AnalysisOptions) -> Iterator[Evidence]:
    for name, left in determined(sample, crossed, "treatment").items():
        problem = (
            f"No overlap: the controls predict '{crossed.means[name].target.name}' almost exactly (held-out R² "
            f"{1 - left:.4f}), so similar rows never differ in treatment. Look for a control that is set by the "
            "treatment, or sets it."
        )
        yield no_overlap(problem, options)


def clipping(solved: Solved, target: Target) -> Overlap:
    """Counts and pictures are of the first split; estimates are medians over all of them."""

    def effects(variant: Target) -> list[Effect]:
        return solved.with_score(partial(doubly_robust.moment, target=variant)).effects

    sample, histograms, least = solved.sample, [], 1.0
    clipped, trimmed = np.zeros(sample.n, dtype=bool), np.zeros(sample.n, dtype=bool)
    for assignment in assignments(sample):
        chance, used = target.chances(sample, assignment, solved.crossed[0].predictions)
        trimmed |= chance.min(axis=1) < target.trim
        clipped |= (chance < used).any(axis=1)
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
    raw, chance = target.chances(sample, assignment, crossed.predictions)
    tilt = {"all": np.ones(sample.n), "treated": chance[:, 1], "overlap": chance.prod(axis=1)}[target.population]
    weights = tilt * (raw.min(axis=1) >= target.trim) / np.where(assignment.arm.values == 1, chance[:, 1], chance[:, 0])
    return Balance(balance.of_weights(sample, weights), "weighting")


def histogram(arm: Column, chance_untreated: Vector) -> Propensities:
    edges, treated = np.linspace(0, 1, 21), arm.values > 0
    shares = (np.histogram(1 - chance_untreated[rows], edges)[0] / rows.sum() for rows in (~treated, treated))
    return Propensities(arm.name, ((edges[1:] + edges[:-1]) / 2).tolist(), *(arm.tolist() for arm in shares))
