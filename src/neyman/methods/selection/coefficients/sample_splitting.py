"""Select on one half of the units, and estimate on the other (Cox 1975).

One split covers the coefficients of the model that it chose, whether or not that model is right. Different
splits choose different models, so repeated splitting (Meinshausen, Meier and Bühlmann 2009) aims at the full
model's coefficients instead, and relies on each split's selection holding the controls that matter.
"""

from dataclasses import replace

import numpy as np
from scipy.special import stdtr, stdtrit

from neyman.estimation import Effect, named
from neyman.methods.inference import Estimates, Moment, bonferroni
from neyman.methods.lasso.candidates import Span, vanishes
from neyman.methods.selection.coefficients.selected_model import as_if_fixed, coefficients
from neyman.methods.selection.setting import Setting, select
from neyman.methods.splits import make_splits
from neyman.options.lasso import PostSelectionOptions
from neyman.sample import Matrix, Sample

REPEATS = 25
BLOCK = 100


def single_split(setting: Setting, options: PostSelectionOptions) -> list[Effect]:
    return as_if_fixed(*_select_on_half(setting.sample, options, 0), options)


def repeated_splits(setting: Setting, options: PostSelectionOptions) -> list[Effect]:
    """Every control is tested in every split, beside those that the split selected.

    Twice the median of p-values is a p-value, however they depend on each other. Inverting it gives the medians
    of the ends of intervals at half the error rate.
    """
    names = setting.controls.names
    repeats = REPEATS if options.repeats == "auto" else options.repeats
    halves = (_select_on_half(setting.sample, options, repeat) for repeat in range(repeats))
    estimate, se, df = np.stack([_each_beside(half, span, names, options) for half, span in halves], axis=1)
    tails = [_upper_median(stdtr(df, sign * estimate / se)) for sign in (1, -1)]
    p_values = np.minimum(4 * np.minimum(*tails), 1.0)

    def effects_at(level: float) -> list[Effect]:
        reach = se * stdtrit(df, 1 - (1 - level) / 4)
        lows, highs = -_upper_median(reach - estimate), _upper_median(estimate + reach)
        effects = [Effect(name, None) for name in names]
        for j in np.flatnonzero(np.isfinite(lows) & np.isfinite(highs)):
            middle = float(np.median(estimate[np.isfinite(se[:, j]), j]))
            effects[j] = Effect(names[j], middle, None, float(lows[j]), float(highs[j]), float(p_values[j]))
        return effects

    return bonferroni(effects_at, options.level)


def _upper_median(values: Matrix) -> Matrix:
    return np.asarray(np.sort(values, axis=0)[len(values) // 2])


def _select_on_half(sample: Sample, options: PostSelectionOptions, repeat: int) -> tuple[Setting, Span]:
    """The other half, with the controls that the first chose."""
    split = make_splits(replace(sample, folds=()), 2, options.seed, repeat)[0]
    first, second = (Setting.of(sample.take(split.blocks.rows(part))) for part in (split.train, split.test))
    chosen = set(select(first.controls, first.outcome, options).names)
    return second, second.controls.span(np.flatnonzero([name in chosen for name in second.controls.names]))


def _each_beside(half: Setting, span: Span, names: tuple[str, ...], options: PostSelectionOptions) -> Matrix:
    """Rows of estimates, errors and degrees of freedom. The error is infinite where this half says nothing."""
    controls, residual = half.controls, half.unweighted(span.fit(half.outcome)[1])
    found: list[Estimates] = [coefficients(half, span, options)] if len(span.which) else []
    for start in range(0, controls.p, BLOCK):
        columns = controls.columns[start : start + BLOCK]
        rest = span.residuals(columns)
        if len(new := np.flatnonzero(~vanishes(rest, columns))):
            own = half.unweighted(rest[new]) * controls.scales[start + new]
            moment = Moment(named(*controls.named(start + new)), own**2, own * residual[:, None])
            found.append(half.infer(moment, len(span.which), options))
    rows = {
        index.name: (value, se, part.df)
        for part in found
        for index, value, se in zip(part.index, part.estimate, part.se, strict=True)
        if se > 0 and not part.withheld
    }
    return np.array([rows.get(name, (0.0, np.inf, np.inf)) for name in names]).T
