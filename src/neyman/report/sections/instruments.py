"""Instruments."""

from neyman.evidence import instruments as evidence
from neyman.options.analysis import AnalysisOptions
from neyman.report.content import Details, Figures, Section, row, rows_by
from neyman.report.sections import say, warn_if
from neyman.report.sections.general import no_interval


def _instruments(found: evidence.FirstStage, text: str, options: AnalysisOptions) -> Details:
    """The part that both kinds of first stage share. `text` follows the effective F."""
    text = f"The first stage's effective F is {', '.join(f'{value:,.1f}' for value in found.strength)}.{text}"
    figures: Figures = {"effective_f": min(found.strength), "instruments": found.instruments}
    table = []
    if found.robust:
        figures["headline_interval"] = found.set_name if found.robust_leads else "Wald"
        table = rows_by("method", {found.set_name: found.robust, "Wald": found.wald})
    for line, effect in zip(table, found.robust, strict=False):
        if effect.confidence_set is not None:
            line["confidence_set"] = effect.confidence_set
    if options.resamples:
        figures["headline_interval"] = "bootstrap"
    elif found.robust:
        text += f" The headline is the {f'{found.set_name} set' if found.robust_leads else 'Wald interval'}."
    if found.overidentification_p is not None:
        figures["overidentification_p"] = found.overidentification_p
        text += f" Hansen's test that the instruments agree has p = {found.overidentification_p:.2g}."
    return Details([], figures, {"instruments": Section("Instruments", text, table, printed=True)})


@say.register
def _first_stage(found: evidence.FirstStage, options: AnalysisOptions) -> Details:
    if found.withheld:
        return _instruments(found, "", options)
    name, weakest, warnings = found.set_name, min(found.strength), []
    sets = [effect.confidence_set for effect in found.robust if effect.confidence_set is not None]
    if [] in sets:
        warnings = [f"The {name} set is empty: no one effect fits all the instruments."]
    elif any(None in piece for pieces in sets for piece in pieces):
        warnings = [
            f"The first stage is too weak (effective F {weakest:.1f}) to bound the effect. Ignore the estimate."
        ]
    elif weakest < 10:
        warnings = [
            f"The first stage is weak (effective F {weakest:.1f}). Trust the {name} set, not the estimate and se."
        ]
    if (p := found.overidentification_p) is not None and p < 1 - options.level:
        warnings.append(
            f"The instruments point to different effects (p = {p:.2g}): one is invalid, or they move rows whose "
            "effects differ."
        )
    text = f" The {name} set holds however weak the instruments are; the Wald interval needs strong ones."
    return Details(warnings) + _instruments(found, text, options)


@say.register
def _selected_first_stage(found: evidence.SelectedFirstStage, options: AnalysisOptions) -> Details:
    name, weakest = found.set_name, min(found.strength)
    if found.withheld:
        warnings = [no_interval(found.withheld)]
    elif not found.wald:
        warnings = [
            f"The lasso selected too few instruments to give an estimate: none is strong. The {name} set needs no "
            "selection. `select: controls` uses every instrument."
        ]
    elif any(effect.confidence_set == [] for effect in found.robust):
        warnings = [f"The {name} set is empty: the instruments disagree, so some may be invalid."]
    else:
        warning = f"With an effective F of {weakest:.1f} the estimate and its se may mislead. Trust the {name} set."
        warnings = warn_if(weakest < found.strong, warning)
    text = (
        f" The {name} set uses every instrument ({found.instruments:,}) and holds however weak they are. The Wald "
        f"interval leads only with several instruments and an effective F of at least {found.strong}."
    )
    return Details(warnings) + _instruments(found, text, options)


@say.register
def _compliance(found: evidence.Compliance, _: object) -> Details:
    low, high = found.levels or ("its lower value", "its higher value")
    text, share = f"The effects of moving {found.instrument} from {low} to {high}.", found.effects[0].estimate or 0.0
    figures: Figures = {"first_stage": share, "rows_clipped": found.clipped}
    if found.one_sided is not None:
        figures["one_sided"] = found.one_sided
        text += f" The size of the first is the share of compliers, {abs(share):.1%}."
    if found.one_sided:
        text += " Non-compliance is one-sided: in one arm every row has the same treatment."
    clipped = f"The chance of the instrument was clipped in {found.clipped:,} of {found.rows:,} rows"
    warnings = warn_if(found.clipped >= 0.01 * found.rows, f"{clipped}, which have no overlap.")
    table = [row(effect, quantity=f"effect on {effect.name}") for effect in found.effects]
    return Details(warnings, figures, {"compliance": Section("Compliance", text, table, printed=True)})
