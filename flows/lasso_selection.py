"""Effects after selecting controls or instruments with the lasso."""

from neyman.estimation import Estimation
from neyman.method import ANY, USUAL, Feature, Method, Roles
from neyman.methods.selection import instruments
from neyman.methods.selection.controls import chosen
from neyman.options.lasso import DoubleSelectionOptions, LassoIvOptions
from neyman.report import estimands
from neyman.sample import Sample
from neyman.tasks import lasso
from neyman.tasks.estimate import bootstrap

NO_CROSS_FITTING = {
    "learner": "It always fits the lasso. For another learner, use `method: plr` or `pliv`.",
    "folds": "It fits on all rows. If this names a column, list that under `exclude`.",
}


def double_selection(sample: Sample, options: DoubleSelectionOptions) -> Estimation:
    """Least squares on the controls that the outcome's or the treatment's lasso selects."""
    setting = lasso.prepare(sample, options)
    steps = lasso.select_controls(setting, options)
    lassos = list(steps.values())
    estimates = lasso.estimate_adjusted(setting, lassos, options)
    effects, evidence = bootstrap(estimates, options), lasso.diagnose_selection(setting, steps, options)
    if estimates.withheld:
        evidence.insert(0, estimates.withheld)
    return Estimation(estimands.AFTER_SELECTING_CONTROLS, effects, evidence, setting.controls.named(chosen(lassos)))


def instruments_after_selection(sample: Sample, options: LassoIvOptions) -> Estimation:
    """Instrumental variables, after the lasso selects the controls, the instruments or both."""
    setting = lasso.prepare(sample, options)
    if options.select == "controls":
        steps, of_instruments = lasso.select_controls(setting, options), lasso.select_for_instruments(setting, options)
        outcome, *treatments = steps.values()
        residuals = instruments.after_selecting_controls(outcome, treatments, of_instruments)
        names = (f"instrument {name}" for name in setting.everything.names[setting.controls.p :])
        steps = steps | dict(zip(names, of_instruments, strict=True))
    elif options.select == "instruments":
        steps = lasso.select_first_stages(setting, options)
        residuals = instruments.after_selecting_instruments(setting, list(steps.values()))
    else:
        steps, residuals = lasso.select_both(setting, options)

    # The robust set uses what the controls leave of every instrument.
    if options.select == "controls":
        cleared = residuals.used
    elif options.select == "instruments" or instruments.few_controls(setting):
        cleared = lasso.clear_instruments(setting)
    else:
        cleared = instruments.informative(lasso.select_for_instruments(setting, options))
    first_stage = lasso.estimate_instrumented(setting, residuals, cleared, options)
    choices = list(dict.fromkeys(name for one in steps.values() for name in one.names))
    evidence = [first_stage, setting.selected(steps)]
    return Estimation(estimands.AFTER_SELECTING_INSTRUMENTS, first_stage.headline, evidence, choices)


DOUBLE_SELECTION = Method(
    name="double_selection",
    options=DoubleSelectionOptions,
    supports=USUAL | {Feature.FIXED_EFFECTS, Feature.SHUFFLES},
    body=double_selection,
    instead=NO_CROSS_FITTING,
)
LASSO_IV = Method(
    name="lasso_iv",
    options=LassoIvOptions,
    roles=Roles(instruments=ANY),
    supports=USUAL | {Feature.FIXED_EFFECTS},
    body=instruments_after_selection,
    instead=NO_CROSS_FITTING,
)
