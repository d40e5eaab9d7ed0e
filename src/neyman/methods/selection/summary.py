"""What each lasso selected, and how much that mattered."""

from collections.abc import Mapping, Sequence

import numpy as np

from neyman.evidence.selection import Selected, SelectedModel, SelectionComparisons
from neyman.methods.inference.intervals import pointwise
from neyman.methods.lasso.fit import Lasso
from neyman.methods.selection import controls
from neyman.methods.selection.coefficients.exact import truncations
from neyman.methods.selection.coefficients.model import Noise
from neyman.methods.selection.setting import Setting
from neyman.options.lasso import DoubleSelectionOptions


def labels(setting: Setting, role: str) -> list[str]:
    """One for each treatment's lasso."""
    return [role] if len(setting.effects) == 1 else [f"{role} {effect.name}" for effect in setting.effects]


def selected(setting: Setting, steps: Mapping[str, Lasso]) -> Selected:
    by_step, kept = {step: lasso.names for step, lasso in steps.items()}, [one.name for one in setting.sample.keep]
    return Selected(by_step, kept, setting.everything.p, setting.sample.unit_count)


def comparisons(setting: Setting, lassos: Sequence[Lasso], options: DoubleSelectionOptions) -> SelectionComparisons:
    others, rescaled = (
        controls.alternatives(setting, lassos, options),
        controls.across_penalties(setting, lassos, options),
    )
    return SelectionComparisons(
        {label: pointwise(found, options.level) for label, found in others.items()},
        controls.EVERY_CONTROL in others,
        {factor: (count, pointwise(found, options.level)) for factor, (count, found) in rescaled.items()},
    )


def selected_model(lasso: Lasso, noise: Noise, *, exact: bool) -> SelectedModel:
    offered, terms = lasso.candidates, []
    limits = {one.name: one.limits for one in truncations(lasso, noise.sigma)} if exact else {}
    for j in lasso.selected:
        name, scale = offered.names[j], offered.scales[j]
        fits = {"lasso": float(lasso.coefficients[j] / scale), "least_squares": float(lasso.refit[0][j] / scale)}
        terms.append({"term": name, **fits, **dict(zip(("at_least", "at_most"), limits.get(name, ()), strict=False))})
    penalty = float(lasso.penalties[0] * np.sqrt(offered.n)) if np.ptp(lasso.penalties) == 0 else None
    return SelectedModel(terms, offered.p, noise.sigma, noise.source, penalty, exact)
