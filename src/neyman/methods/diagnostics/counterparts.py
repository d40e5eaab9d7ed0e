"""Refuse an average over rows that have no counterpart in the other arm, or leave them out where that is asked for."""

from collections.abc import Iterator

import numpy as np

from neyman.errors import InputError
from neyman.evidence.cross_fitting import WithoutCounterparts
from neyman.evidence.general import Waived
from neyman.methods.counterparts.search import FEWEST_IN_ARM, Stranded, by_chances, by_controls, without_outcomes
from neyman.methods.diagnostics.overlap import no_overlap
from neyman.methods.scores import Predictions, compliers, propensity
from neyman.methods.treatments import assignments
from neyman.options.analysis import AnalysisOptions
from neyman.sample import Column, Sample, Vector

BY_FILTER = "Leave them out with `rows`, which changes whom the effect is for"
BY_TRIMMING = "Estimate the effect for the rest with `trim: 0.01`, or leave them out with `rows`"
BY_CALIPER = "Estimate the effect for the rest with a `caliper`, or leave them out with `rows`"
MOST_LEVELS_NAMED = 5
MOST_GAP = 0.05
"""In mean propensity, between treated rows and their matches."""


def require_counterparts(
    sample: Sample, options: AnalysisOptions, *, on_treated: bool = False, advice: str = BY_FILTER
) -> Iterator[Waived]:
    """Before any fit. A known propensity gives every row a chance of each arm, and a dose has no arms."""
    if found := _first_stranded(sample, on_treated):
        yield _refuse(found, options, advice)


def require_for_instrument(sample: Sample, options: AnalysisOptions) -> Iterator[Waived]:
    """A local effect compares the instrument's two arms, as an average effect does the treatment's."""
    (instrument,) = compliers.as_assigned(sample).instruments
    if found := by_controls(sample, instrument, sample.controls, on_treated=False):
        yield _refuse(found, options, BY_FILTER)


def require_fitted_counterparts(
    sample: Sample, fitted: Predictions, options: AnalysisOptions, *, on_treated: bool = False, advice: str = BY_FILTER
) -> Iterator[Waived]:
    """`fitted` has the propensities, under the names that `ate` gives them."""
    if sample.propensity or not sample.controls:
        return
    for assignment in assignments(sample):
        chances = propensity.chances(sample, assignment, fitted)
        if found := by_chances(sample, assignment.arm, chances, on_treated=on_treated):
            yield _refuse(found, options, advice)


def require_known_outcomes(sample: Sample, options: AnalysisOptions) -> Iterator[Waived]:
    """Weighting lets known outcomes stand for the missing ones of like rows, so there must be some."""
    name, first = sample.outcome.name, sample.treatments[0]
    arm = assignments(sample)[0].arm if first.levels or first.binary else Column(first.name, np.zeros(sample.n))
    if not np.bincount(arm.codes, ~np.isnan(sample.outcome.values)).all():
        raise InputError(f"The outcome '{name}' is missing in every row of one arm of '{arm.name}'.")
    if found := without_outcomes(sample, arm):
        problem = (
            f"No overlap: by {_cause(found)}, {np.count_nonzero(found.rows):,} rows that lack '{name}' are like no "
            "row of their arm that has it, so no weights can stand in for them. Leave them out with `rows`, or use "
            "`missing: drop`; either changes whom the effect is for."
        )
        yield no_overlap(problem, options, f"They have {_places(found)}.")


def require_enough_to_share(
    sample: Sample, chance: Vector, weights: Vector, options: AnalysisOptions
) -> Iterator[Waived]:
    """For matching without replacement, whose errors hold only if the matches come close (Abadie and Spiess 2022).

    Where most rows are treated, their counterparts are used up, and the rest take unlike rows. The treated then
    remain likelier to be treated than their matches.
    """
    treated = sample.treatments[0].values == 1
    gap = np.average(chance, weights=weights * treated) - np.average(chance, weights=weights * ~treated)
    if gap > MOST_GAP:
        problem = (
            "No overlap: without replacement the untreated rows run out where most rows are treated, so the matches' "
            f"mean propensity is {gap:.3f} below that of the treated. Match with replacement, or give a `caliper` "
            "to estimate the effect for the rows that find a close match."
        )
        yield no_overlap(problem, options)


def with_counterparts(sample: Sample, *, on_treated: bool) -> tuple[Sample, list[WithoutCounterparts]]:
    """For a population that is trimmed, overlap-weighted or within a caliper.

    Rows with no counterpart have a propensity of 0 or 1, and so are no part of it, whether or not the learner sees
    that.
    """
    left_out = []
    while found := _first_stranded(sample, on_treated):
        kept = np.flatnonzero(~found.rows)
        if np.bincount(found.arm.codes[kept], minlength=max(len(found.arm.levels), 2)).min() < FEWEST_IN_ARM:
            raise InputError(f"{_problem(found)} Too few would be left without them.", cells=_where(found))
        left_out.append(WithoutCounterparts(sample.n - len(kept), [column.name for column in found.controls]))
        sample = sample.take(kept)
    return sample, left_out


def _first_stranded(sample: Sample, on_treated: bool) -> Stranded | None:
    if sample.propensity or not all(one.levels or one.binary for one in sample.treatments):
        return None
    for assignment in assignments(sample):
        if found := by_controls(sample, assignment.arm, sample.controls + assignment.others, on_treated=on_treated):
            return found
    return None


def _refuse(found: Stranded, options: AnalysisOptions, advice: str) -> Waived:
    remedy = f"{advice}, or remove a control that the treatment sets."
    return no_overlap(f"{_problem(found)} An estimate for them would be a guess. {remedy}", options, _where(found))


def _cause(found: Stranded) -> str:
    names = " and ".join(f"'{column.name}'" for column in found.controls)
    return ("their fitted propensity", f"the control {names}", f"the controls {names} together")[len(found.controls)]


def _problem(found: Stranded) -> str:
    other = "the other arm" if len(found.arm.levels) <= 2 else "one of the arms"
    return (
        f"No overlap: by {_cause(found)}, {np.count_nonzero(found.rows):,} rows have no counterpart in {other} of "
        f"'{found.arm.name}'. They are {found.share:.0%} of those that the effect is averaged over."
    )


def _where(found: Stranded) -> str:
    lacking = f"No row like them has {found.arm.among(found.lacking).name}"
    return f"{lacking}: they have {_places(found)}." if found.controls else f"{lacking}."


def _places(found: Stranded) -> str:
    return ", and ".join(f"{column.name} {_values(column, column.values[found.rows])}" for column in found.controls)


def _values(column: Column, values: Vector) -> str:
    distinct = np.unique(values)
    if column.levels:
        named = " or ".join(repr(column.levels[int(code)]) for code in distinct[:MOST_LEVELS_NAMED])
        more = len(distinct) - MOST_LEVELS_NAMED
        return f"= {named} or {more:,} more" if more > 0 else f"= {named}"
    return f"= {distinct[0]:g}" if len(distinct) == 1 else f"from {distinct[0]:g} to {distinct[-1]:g}"
