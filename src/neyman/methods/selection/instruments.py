"""Instrumental variables after selection (Chernozhukov, Hansen and Spindler 2015).

Whatever is selected, the last step is the same: regress the outcome's residual on the treatments', with the
residuals of the fitted treatments as instruments. That moment is immune to small mistakes of selection.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neyman.errors import InputError
from neyman.estimation import Effect
from neyman.evidence.instruments import SelectedFirstStage
from neyman.methods.inference import Estimates, joint
from neyman.methods.inference.anderson_rubin import robust_sets
from neyman.methods.inference.reduced_form import ReducedForm
from neyman.methods.inference.variance import absorbed_factor, too_few_clusters
from neyman.methods.inference.weak_instruments import STRONG, InstrumentScores, effective_f, orthonormal
from neyman.methods.lasso.candidates import Span, vanishes
from neyman.methods.lasso.fit import Lasso
from neyman.methods.scores.partially_linear import regression
from neyman.methods.scores.partially_linear_iv import identified, instrumented
from neyman.methods.selection.controls import chosen
from neyman.methods.selection.setting import Setting, union
from neyman.options.lasso import LassoOptions
from neyman.sample import Matrix, Vector

ROWS_PER_CONTROL = 10
"""With this many, least squares clears the instruments of every control, and none needs a lasso."""


@dataclass(frozen=True)
class Residuals:
    """What the controls leave of each variable, cleared, with one variable in each row of a matrix."""

    outcome: Vector
    treatments: Matrix
    fitted: Matrix
    """Of the treatments' first-stage fits."""
    used: Matrix
    """Of the instruments in those fits."""
    controls: int
    """How many were used."""


def after_selecting_both(
    setting: Setting, first: Sequence[Lasso], outcome: Lasso, fitted: Sequence[Lasso]
) -> Residuals:
    """From the lassos of each treatment on everything, of the outcome on the controls, and of each fit on them."""
    v = np.array([lasso.residual for lasso in fitted])
    in_first = chosen(first)
    span = setting.controls.span(union(chosen(fitted), in_first[in_first < setting.controls.p]))
    treatments = v + np.array([lasso.residual for lasso in first])
    return Residuals(outcome.residual, treatments, v, _used(setting, first, span), len(chosen([outcome, *fitted])))


def after_selecting_instruments(setting: Setting, first: Sequence[Lasso]) -> Residuals:
    """Two-stage least squares on every control, with the first-stage fits as instruments."""
    span = every_control(setting)
    fitted = span.residuals(np.array([lasso.fitted for lasso in first]))
    outcome, treatments = span.fit(setting.outcome)[1], span.residuals(setting.treatments)
    return Residuals(outcome, treatments, fitted, _used(setting, first, span), len(span.which))


def after_selecting_controls(outcome: Lasso, treatments: Sequence[Lasso], instruments: Sequence[Lasso]) -> Residuals:
    """Two-stage least squares on post-lasso residuals, with every instrument."""
    d, z = np.array([lasso.residual for lasso in treatments]), informative(instruments)
    basis = orthonormal(z.T)
    if 2 * basis.shape[1] > len(basis):
        raise InputError(f"{len(z)} instruments are too many to use on {len(basis)} rows. Use `select: both`.")
    return Residuals(outcome.residual, d, d @ basis @ basis.T, z, len(chosen([outcome, *treatments])))


def every_control(setting: Setting) -> Span:
    controls = setting.controls
    if controls.p >= setting.background.freedom:
        raise InputError(f"{controls.p} controls are too many to keep on {controls.n} rows. Use `select: both`.")
    return controls.span(np.arange(controls.p))


def few_controls(setting: Setting) -> bool:
    return setting.controls.p * ROWS_PER_CONTROL <= setting.background.freedom


def informative(instruments: Sequence[Lasso]) -> Matrix:
    """The post-lasso residuals of those instruments that the controls do not determine."""
    residuals = np.array([z.residual for z in instruments])
    return residuals[~vanishes(residuals, np.array([z.target for z in instruments]))]


def without_controls(span: Span, instruments: Matrix) -> Matrix:
    """The least-squares residuals of those instruments that the controls do not determine."""
    residuals = span.residuals(instruments)
    return residuals[~vanishes(residuals, instruments)]


def _used(setting: Setting, first: Sequence[Lasso], span: Span) -> Matrix:
    """The selected instruments' residuals; none, unless every treatment has selected one."""
    selected = chosen(first)
    if not all((lasso.selected >= setting.controls.p).any() for lasso in first):
        selected = selected[:0]
    return without_controls(span, setting.everything.columns[selected[selected >= setting.controls.p]])


def wald(setting: Setting, residuals: Residuals, instruments: Matrix, options: LassoOptions) -> Estimates | None:
    """The last step, with one instrument for each treatment."""
    y, d, z = map(setting.unweighted, (residuals.outcome, residuals.treatments, instruments))
    if len(residuals.used) < len(setting.effects) or not identified(d, z, setting.sample.w):
        return None
    return setting.infer(instrumented(setting.effects, y, d, z, setting.sample.w), residuals.controls, options, y)


def first_stage(
    setting: Setting, residuals: Residuals, instruments: Matrix, options: LassoOptions
) -> SelectedFirstStage:
    """`instruments` holds the residual of every instrument, selected or not: the robust set selects none.

    It always leads with one instrument; with several, unless every effective F reaches `STRONG`.
    """
    sample, index = setting.sample, setting.effects
    if len(instruments) < len(index):
        raise InputError(
            f"There must be as many instruments as effects ({len(index)}), but {len(instruments)} "
            "vary once the controls are held fixed."
        )
    setting.require_variation(residuals.treatments)
    y, d, z, used = map(setting.unweighted, (residuals.outcome, residuals.treatments, instruments, residuals.used))
    inflation = setting.inflation(residuals.controls) * absorbed_factor(sample) if options.small_sample else 1.0
    estimates = wald(setting, residuals, residuals.fitted, options)
    strength = effective_f(d, used, sample, inflation) if estimates else np.zeros(len(index))
    reduced = None
    if options.small_sample:
        for_controls = setting.inflation(residuals.controls)
        reduced = ReducedForm.where_needed(
            y, d, z, setting.for_errors, residual=y, held_out=False, inflation=for_controls
        )
    scores = reduced or InstrumentScores.of(y, d, z, sample, inflation)
    effects = joint(estimates, options.level, options.seed) if estimates else [Effect(one.name, None) for one in index]
    withheld = estimates.withheld if estimates else too_few_clusters(sample)
    robust, guide = effects, estimates
    if not withheld:
        if guide is None and len(index) > 1:
            guide = setting.infer(regression(index, y, d, sample.w), residuals.controls, options)
        robust = robust_sets([scores], effects, guide, options.level)
    leads, by_wald = len(instruments) == 1 or bool(strength.min() < STRONG), effects if estimates else []
    return SelectedFirstStage(
        strength.tolist(), len(instruments), by_wald, robust, scores.name, leads, withheld, strong=STRONG
    )
