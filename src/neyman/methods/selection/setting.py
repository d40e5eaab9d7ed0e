"""A sample made ready for lassos, and the way back from their residuals to the sample's errors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from neyman.errors import InputError
from neyman.estimation import Index
from neyman.evidence.selection import Selected
from neyman.methods.inference import Estimates, Moment, solve, with_errors
from neyman.methods.lasso.candidates import Background, Candidates, vanishes
from neyman.methods.lasso.cross_validation import cross_validated_lasso
from neyman.methods.lasso.fit import Lasso
from neyman.methods.lasso.plugin import plugin_lasso
from neyman.methods.lasso.terms import terms
from neyman.methods.panels.fixed_effects import absorb
from neyman.methods.treatments import effects_of, regressors
from neyman.options.lasso import LassoOptions
from neyman.sample import Column, Matrix, Rows, Sample, Vector, digest

FEWEST_DEGREES_OF_FREEDOM = 3


def expand(sample: Sample, options: LassoOptions) -> Sample:
    """The sample with every term that the lasso may choose as a control, and the kept ones apart.

    Among nuisance controls every level of a category is on offer. Where the coefficients are themselves the
    answer, the first level is the baseline.
    """
    kept, w, all_levels = terms(sample.keep, sample.w), sample.w, bool(sample.treatments)
    offered = terms(sample.controls, w, degree=options.degree, interactions=options.interactions, all_levels=all_levels)
    names = {column.name for column in kept}
    controls = tuple(column for column in offered if column.name not in names)
    return replace(sample, controls=controls, instruments=terms(sample.instruments, sample.w), keep=kept)


@dataclass(frozen=True, eq=False)
class Setting:
    """Every vector is cleared, as `lasso.candidates` describes, and a matrix holds one in each row."""

    sample: Sample
    outcome: Vector
    effects: tuple[Index, ...]
    treatments: Matrix
    controls: Candidates
    everything: Candidates
    """The controls, and then the instruments."""
    for_errors: Sample
    """The sample with its instruments cleared of any fixed effects, so that errors can count the clusters that vary."""

    @classmethod
    def of(cls, sample: Sample, threads: int = 1) -> Self:
        """From an expanded sample."""
        kept, within = sample.keep, sample
        if sample.fixed_effects:
            within = absorb(replace(sample, controls=(*kept, *sample.controls)))
            names = {column.name for column in kept}
            kept = tuple(column for column in within.controls if column.name in names)
            within = replace(within, controls=within.controls[len(kept) :])
        background = replace(_background(sample), threads=threads).keeping(kept)
        if background.freedom < FEWEST_DEGREES_OF_FREEDOM:
            raise InputError(
                f"{sample.n} rows are too few for {len(kept)} kept controls and {background.absorbed} fixed effects."
            )
        targets = (within.outcome, *regressors(within))
        cleared = np.array([background.clear(column.values) for column in targets])
        for column, values in zip(targets, cleared, strict=True):
            if not values.any():
                cause = "is determined by the controls in `keep`" if kept else "is constant"
                raise InputError(f"'{column.name}' {cause}, so nothing can be estimated.")
        everything = Candidates.of((*within.controls, *within.instruments), background)
        effects = effects_of(*sample.treatments)
        controls, for_errors = everything.first(len(within.controls)), replace(sample, instruments=within.instruments)
        return cls(sample, cleared[0], effects, cleared[1:], controls, everything, for_errors)

    @property
    def background(self) -> Background:
        return self.everything.background

    @property
    def instruments(self) -> Matrix:
        return self.everything.columns[self.controls.p :]

    @cached_property
    def digest(self) -> str:
        """Of all that the controls depend on, which leaves out the outcome, treatments and instruments."""
        sample = self.sample
        groups = (sample.controls, sample.keep, sample.fixed_effects)
        columns = [[column.digest for column in group] for group in groups]
        return digest(columns, sample.w, sample.units, *self.background.clusters)

    def labels(self, role: str) -> list[str]:
        """One for each treatment's lasso."""
        return [role] if len(self.effects) == 1 else [f"{role} {effect.name}" for effect in self.effects]

    def selected(self, steps: Mapping[str, Lasso]) -> Selected:
        by_step, kept = {step: lasso.names for step, lasso in steps.items()}, [one.name for one in self.sample.keep]
        return Selected(by_step, kept, self.everything.p, self.sample.unit_count)

    def unweighted(self, cleared: Matrix) -> Matrix:
        """Residuals as the scores take them: a row for each of the sample's, and without the root weights."""
        return (cleared / self.background.root_weights).T

    def require_variation(self, residuals: Matrix) -> None:
        """Refuse treatments of which the controls leave nothing."""
        for effect, gone in zip(self.effects, vanishes(residuals, self.treatments), strict=True):
            if gone:
                raise InputError(f"The controls determine '{effect.name}' exactly, so its effect cannot be estimated.")

    def inflation(self, controls: int) -> float:
        """n / (n − s − 1) after s controls (Belloni, Chernozhukov and Hansen 2014), net of fixed effects."""
        background = self.background
        if background.freedom - controls - len(self.effects) < FEWEST_DEGREES_OF_FREEDOM - 1:
            raise InputError(
                f"The model has {controls + len(background.kept)} controls, which leaves nothing of "
                f"{background.n} rows to estimate errors from. Use `penalty: plugin`, raise `slack`, or keep fewer."
            )
        return (background.n - background.absorbed) / (background.freedom - controls)

    def infer(self, moment: Moment, controls: int, options: LassoOptions, outcome: Vector | None = None) -> Estimates:
        """Solve a moment on residuals that cost this many controls. `outcome` is the outcome's."""
        inflation = self.inflation(controls)
        solution = replace(solve(moment, self.sample.w), residual=outcome)
        found = with_errors(solution, self.for_errors, small_sample=options.small_sample)
        return replace(found, covariance=inflation * found.covariance) if options.small_sample else found


def select(candidates: Candidates, target: Vector, options: LassoOptions) -> Lasso:
    """The lasso with the spec's penalty."""
    if options.penalty == "plugin":
        return plugin_lasso(candidates, target, slack=options.slack)
    if options.penalty == "cv":
        return cross_validated_lasso(candidates, target, np.random.default_rng(options.seed))
    return Lasso.at(candidates, target, options.penalty / np.sqrt(candidates.n))


def union(*selections: Rows) -> Rows:
    return np.unique(np.concatenate(selections))


def _background(sample: Sample) -> Background:
    absorbed = sum(np.count_nonzero(np.bincount(effect.codes)) - 1 for effect in sample.fixed_effects)
    clusters = tuple(_clusters(cluster, sample.rows) for cluster in sample.clusters)
    return Background.of(sample.w, sample.units, clusters, int(absorbed))


def _clusters(cluster: Column, rows: Rows) -> Rows:
    """Codes 0, 1, ... in which each bootstrap copy of a cluster is its own, as each copy of a row is."""
    order = np.argsort(rows, kind="stable")
    copy = np.empty_like(order)
    copy[order] = np.arange(len(rows)) - np.searchsorted(rows[order], rows[order])
    return np.unique(cluster.codes * (copy.max() + 1) + copy, return_inverse=True)[1]
