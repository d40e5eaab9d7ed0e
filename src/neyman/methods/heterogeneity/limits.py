"""What the tools cannot study. It needs no fit, so it is refused before any."""

from neyman.errors import InputError
from neyman.options.analysis import AnalysisOptions
from neyman.sample import Column, Sample

MOST_GROUPS, MOST_TERMS, ROWS_PER_TERM = 100, 200, 10
MOST_VALUES = 12
"""A number with more values than this is grouped by its quarters."""


def require_studiable(sample: Sample, options: AnalysisOptions) -> None:
    if len(sample.treatments) > 1 or len(sample.treatments[0].levels) > 2:
        raise InputError(
            "Effects that vary are estimated for one treatment, with two levels or continuous. "
            "Choose one, or two of its levels with `rows`."
        )
    own = {sample.outcome.name: "outcome", sample.treatments[0].name: "treatment"}
    for key, columns in (("modifiers", sample.modifiers), ("groups", sample.groups), ("projection", sample.projection)):
        for name in (column.name for column in columns if column.name in own):
            raise InputError(f"{key}: '{name}' is the {own[name]}. Give columns set before treatment.")
    if options.cost and not sample.treatments[0].binary:
        raise InputError("`cost` is for the policy tree, which needs a treatment with two levels.")
    if options.heterogeneity:
        require_modifiers(sample, options)
    if (count := sum(len(column.levels) or 4 for column in sample.groups)) > MOST_GROUPS:
        raise InputError(f"groups: These columns make {count:,} groups; the limit is {MOST_GROUPS}.")
    if sample.projection and (width := terms_in(sample.projection)) > (most := most_terms(sample)):
        raise InputError(f"projection: These columns make {width:,} terms, and the data can bear {max(most, 0)}.")


def require_modifiers(sample: Sample, _: object) -> None:
    if not sample.effect_modifiers:
        raise InputError("There is no column for the effect to vary with. Give `controls` or `modifiers`.")


def terms_in(columns: tuple[Column, ...]) -> int:
    return sum(max(len(column.levels) - 1, 1) for column in columns)


def most_terms(sample: Sample) -> int:
    return min(MOST_TERMS, sample.n // ROWS_PER_TERM, sample.unit_count - 2)
