"""Refuse what an analysis cannot use, before any fit."""

import numpy as np

from neyman.errors import InputError
from neyman.estimation import Evidence
from neyman.inputs import checks
from neyman.methods.diagnostics.assignment_split import require_designed_split
from neyman.methods.diagnostics.counterparts import require_known_outcomes
from neyman.methods.diagnostics.resamples import require_resamplable
from neyman.methods.diagnostics.separate_treatments import require_separate
from neyman.methods.heterogeneity.limits import require_studiable
from neyman.sample import Sample
from neyman.spec import ESSENTIAL, Analysis, why_unread
from neyman.tasks.step import step


@step("check data")
def check(sample: Sample, analysis: Analysis) -> list[Evidence]:
    waived: list[Evidence] = [*checks.check(complete(sample), analysis.options)]
    require_usable(sample, analysis)
    if analysis.method.roles.gaps.weighted and sample.outcome.has_gaps:
        waived += require_known_outcomes(sample, analysis.options)
    for waivable in (require_designed_split, *analysis.method.waivable):
        waived += waivable(sample, analysis.options)
    return waived


def complete(sample: Sample) -> Sample:
    """The rows with an outcome and every treatment. Only a method that deals with gaps itself is given others."""
    gaps = [np.isnan(column.values) for column in (sample.outcome, *sample.treatments) if column.has_gaps]
    return sample.take(np.flatnonzero(~np.any(gaps, axis=0))) if gaps else sample


def require_usable(sample: Sample, analysis: Analysis) -> None:
    """What the method, and each feature that is asked of it, needs. None of this can be waived."""
    method, options = analysis.method, analysis.options
    for key in ESSENTIAL:
        if getattr(options, key) and key not in method.keys:
            raise InputError(why_unread(key, method))
    if options.missing == "weight" and not method.roles.gaps.weighted:
        raise InputError(f"missing: {method.name} cannot weight for missing outcomes. Use `drop` or `indicator`.")
    method.require_usable(sample, options)
    require_separate(sample)
    if options.by_row:
        require_studiable(sample, options)
    if analysis.resamples:
        require_resamplable(sample)
    for column in sample.placebos:
        if column.levels or np.nanmin(column.values) == np.nanmax(column.values):
            raise InputError(f"placebo: '{column.name}' must hold numbers, or yes and no, and vary.")
