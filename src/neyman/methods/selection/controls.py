"""A treatment's effect after selecting controls (Belloni, Chernozhukov and Hansen 2014).

A control that is dropped from both the outcome's lasso and the treatment's is weakly related to both, so the
bias from leaving it out is a product of two small terms.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from neyman.errors import InputError
from neyman.evidence.selection import SelectionComparisons
from neyman.methods.inference import Estimates, pointwise
from neyman.methods.lasso.candidates import WHOLE_GRAM_COLUMNS
from neyman.methods.lasso.fit import Lasso
from neyman.methods.scores.partially_linear import regression
from neyman.methods.selection.setting import Setting, union
from neyman.options.lasso import DoubleSelectionOptions, LassoOptions
from neyman.sample import Matrix, Rows

FACTORS = (0.5, 0.75, 1.0, 1.5, 2.0)
EVERY_CONTROL = "OLS on every control"


def adjusted(setting: Setting, lassos: Sequence[Lasso], options: DoubleSelectionOptions) -> Estimates:
    """The spec's estimator, from the lassos of the outcome and of each treatment."""
    return (partialling_out if options.partial_out else on_union)(setting, lassos, options)


def on_union(setting: Setting, lassos: Sequence[Lasso], options: DoubleSelectionOptions) -> Estimates:
    """Double selection: least squares on the treatments and every control that some lasso selected."""
    return least_squares(setting, chosen(lassos), options)


def partialling_out(setting: Setting, lassos: Sequence[Lasso], options: DoubleSelectionOptions) -> Estimates:
    """Least squares of the outcome's post-lasso residual on the treatments'."""
    return _regress(setting, np.array([lasso.residual for lasso in lassos]), len(chosen(lassos)), options)


def least_squares(setting: Setting, controls: Rows, options: LassoOptions) -> Estimates:
    span = setting.controls.span(controls)
    return _regress(setting, span.residuals(np.vstack([setting.outcome, setting.treatments])), len(span.which), options)


def chosen(lassos: Sequence[Lasso]) -> Rows:
    return union(*(lasso.selected for lasso in lassos))


def comparisons(setting: Setting, lassos: Sequence[Lasso], options: DoubleSelectionOptions) -> SelectionComparisons:
    """Other estimates of the same effects. One that these data do not allow is left out.

    Beside other estimators, they are the spec's own when every penalty is scaled, with the loadings held fixed.
    """
    estimators: dict[str, Callable[[], Estimates]] = {
        "Double selection": partial(on_union, setting, lassos, options),
        "Partialling out": partial(partialling_out, setting, lassos, options),
        "OLS on no candidate": partial(least_squares, setting, np.arange(0), options),
    }
    if setting.controls.p <= min(WHOLE_GRAM_COLUMNS, setting.controls.n):
        estimators[EVERY_CONTROL] = partial(least_squares, setting, np.arange(setting.controls.p), options)
    others, by_factor = {}, {}
    for label, estimator in estimators.items():
        with suppress(InputError):
            others[label] = pointwise(estimator(), options.level)
    for factor in FACTORS:
        rescaled = [lasso.rescaled(factor) for lasso in lassos]
        with suppress(InputError):
            by_factor[factor] = len(chosen(rescaled)), pointwise(adjusted(setting, rescaled, options), options.level)
    return SelectionComparisons(others, EVERY_CONTROL in others, by_factor)


def _regress(setting: Setting, residuals: Matrix, controls: int, options: LassoOptions) -> Estimates:
    setting.inflation(controls)  # too many controls explain everything, and that is the cause to name
    setting.require_variation(residuals[1:])
    y, d = setting.unweighted(residuals[0]), setting.unweighted(residuals[1:])
    return setting.infer(regression(setting.effects, y, d, setting.sample.w), controls, options, y)
