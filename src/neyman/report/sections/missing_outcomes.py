"""Weighting for missing outcomes, and the complete cases beside it."""

from neyman.evidence import missing_outcomes as evidence
from neyman.report.content import Details, Figures, Section, row
from neyman.report.sections import say, warn_if

RARELY_KNOWN = 0.05


@say.register
def _missing_outcomes(found: evidence.MissingOutcomes, _: object) -> Details:
    weighted = (
        f"'{found.outcome}' is missing in {found.missing:,} of {found.rows:,} rows. The effect is for those too: the "
        "others are weighted by their chance of having an outcome. This assumes that outcomes are missing at random, "
        "given the treatment and the controls."
    )
    rare = f"Some rows have only a {found.least_chance:.1%} chance of an outcome, so a few known ones count for much."
    figures: Figures = {"outcomes_missing": found.missing, "least_chance_of_response": found.least_chance}
    figures["yes_no_outcome"] = found.yes_no
    return Details([weighted, *warn_if(found.least_chance < RARELY_KNOWN, rare)], figures)


@say.register
def _known_outcomes(found: evidence.KnownOutcomes, _: object) -> Details:
    rows = f"{found.rows:,} rows with an outcome"
    text = f"The effect for the {rows} alone, without weighting for the rest."
    if not found.effects:
        text = f"The {rows} give no estimate on their own."
    table = [row(effect, effect=effect.name) for effect in found.effects]
    return Details(sections={"known_outcomes": Section("Complete cases", text, table, printed=True)})
