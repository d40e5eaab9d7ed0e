"""The lasso of the whole sample, the noise level that sets its penalty, and least squares on its choice."""

from dataclasses import dataclass

import numpy as np

from neyman.errors import InputError
from neyman.estimation import Effect, named
from neyman.evidence.selection import NoiseSource, SelectedModel
from neyman.methods.inference import Estimates, joint
from neyman.methods.lasso.candidates import WHOLE_GRAM_COLUMNS, Span, vanishes
from neyman.methods.lasso.fit import Lasso
from neyman.methods.lasso.plugin import noise_quantile, plugin_lasso
from neyman.methods.scores.partially_linear import regression
from neyman.methods.selection.coefficients.exact import truncations
from neyman.methods.selection.setting import Setting, select
from neyman.options.lasso import PostSelectionOptions

FULL_MODEL_FREEDOM = 20
"""The degrees of freedom that the full model must leave to give σ, unless half of the rows are fewer."""


@dataclass(frozen=True)
class Noise:
    sigma: float
    source: NoiseSource


def noise(setting: Setting, options: PostSelectionOptions) -> Noise:
    if options.sigma:
        return Noise(options.sigma, "given")
    controls, freedom = setting.controls, setting.background.freedom
    spare = freedom - controls.p
    source: NoiseSource
    if spare >= min(FULL_MODEL_FREEDOM, freedom / 2) and controls.p <= 2 * WHOLE_GRAM_COLUMNS:
        source, span = "full", controls.span(np.arange(controls.p))
    else:
        source, span = "lasso", controls.span(plugin_lasso(controls, setting.outcome).selected)
    residual = span.fit(setting.outcome)[1]
    if vanishes(residual, setting.outcome):
        raise InputError(f"The controls determine '{setting.sample.outcome.name}' exactly: there is no noise.")
    return Noise(float(np.sqrt(residual @ residual / span.freedom)), source)


def whole_sample_lasso(setting: Setting, sigma: float, options: PostSelectionOptions) -> Lasso:
    """With independent, equally weighted rows the plug-in penalty is λ = cσΦ⁻¹(1 − γ/2p).

    It looks at the outcome through σ alone, which the full model estimates independently of the selection.
    """
    controls = setting.controls
    if options.penalty == "plugin" and not (setting.sample.clusters or setting.sample.weights):
        penalty = options.slack * sigma * noise_quantile(controls) / np.sqrt(controls.n)
        return Lasso.at(controls, setting.outcome, penalty)
    return select(controls, setting.outcome, options)


def coefficients(setting: Setting, span: Span, options: PostSelectionOptions) -> Estimates:
    """Least squares on these controls, in their own units and with robust errors."""
    controls = setting.controls
    x = setting.unweighted(controls.columns[span.which]) * controls.scales[span.which]
    moment = regression(named(*controls.named(span.which)), setting.unweighted(setting.outcome), x, setting.sample.w)
    return setting.infer(moment, len(span.which) - 1, options)


def as_if_fixed(setting: Setting, span: Span, options: PostSelectionOptions) -> list[Effect]:
    """The usual intervals, which are right only if these rows had no part in choosing the controls."""
    return joint(coefficients(setting, span, options), options.level, options.seed) if len(span.which) else []


def selected_model(lasso: Lasso, noise: Noise, *, exact: bool) -> SelectedModel:
    offered, terms = lasso.candidates, []
    limits = {one.name: one.limits for one in truncations(lasso, noise.sigma)} if exact else {}
    for j in lasso.selected:
        name, scale = offered.names[j], offered.scales[j]
        fits = {"lasso": float(lasso.coefficients[j] / scale), "least_squares": float(lasso.refit[0][j] / scale)}
        terms.append({"term": name, **fits, **dict(zip(("at_least", "at_most"), limits.get(name, ()), strict=False))})
    penalty = float(lasso.penalties[0] * np.sqrt(offered.n)) if np.ptp(lasso.penalties) == 0 else None
    return SelectedModel(terms, offered.p, noise.sigma, noise.source, penalty, exact)
