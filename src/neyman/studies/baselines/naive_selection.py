"""Selection that is not immune to its own mistakes."""

from dataclasses import replace

import numpy as np

from neyman.estimation import Effect, Estimation
from neyman.method import ANY
from neyman.methods.selection import controls, instruments
from neyman.methods.selection.instruments import Residuals
from neyman.methods.selection.setting import Setting, select
from neyman.methods.treatments import regressors
from neyman.options.lasso import LassoOptions
from neyman.report import estimands
from neyman.sample import Matrix, Rows, Sample
from neyman.studies.baselines import declared
from neyman.tasks.estimate import bootstrap
from neyman.tasks.lasso import prepare, select_both


def single_selection(sample: Sample, options: LassoOptions) -> Estimation:
    """One lasso of the outcome, with the treatment kept; then least squares on what it selected."""
    setting = prepare(sample, options)
    kept = (*setting.sample.keep, *regressors(sample))
    beside = Setting.of(replace(setting.sample, treatments=(), keep=kept))
    return _least_squares(setting, select(beside.controls, beside.outcome, options).selected, options)


def full_least_squares(sample: Sample, options: LassoOptions) -> Estimation:
    """No selection at all, with errors that allow for the number of controls."""
    setting = prepare(sample, options)
    return _least_squares(setting, np.arange(setting.controls.p), options)


def naive_iv(sample: Sample, options: LassoOptions) -> Estimation:
    """Lasso IV with the fitted treatment itself as the instrument, and not its residual on the controls."""
    setting = prepare(sample, options)
    steps, residuals = select_both(setting, options)
    fitted = np.array([lasso.fitted for lasso in steps.values()][: len(setting.effects)])
    return _wald(setting, residuals, fitted, options)


def wald_iv(sample: Sample, options: LassoOptions) -> Estimation:
    """Lasso IV with the Wald interval, however weak the instruments are."""
    setting = prepare(sample, options)
    residuals = select_both(setting, options)[1]
    return _wald(setting, residuals, residuals.fitted, options)


def _least_squares(setting: Setting, chosen: Rows, options: LassoOptions) -> Estimation:
    effects = bootstrap(controls.least_squares(setting, chosen, options), options)
    return Estimation(estimands.BASELINE, effects, choices=setting.controls.named(chosen))


def _wald(setting: Setting, residuals: Residuals, fitted: Matrix, options: LassoOptions) -> Estimation:
    estimates = instruments.wald(setting, residuals, fitted, options)
    effects = bootstrap(estimates, options) if estimates else [Effect(one.name, None) for one in setting.effects]
    return Estimation(estimands.BASELINE, effects)


BASELINES = declared(LassoOptions, {"single_selection": single_selection, "full_least_squares": full_least_squares})
BASELINES |= declared(LassoOptions, {"naive_iv": naive_iv, "wald_iv": wald_iv}, instruments=ANY)
