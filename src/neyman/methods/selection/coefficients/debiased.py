"""The debiased lasso (Zhang and Zhang 2014; van de Geer, Bühlmann, Ritov and Dezeure 2014).

The full model's coefficient of xⱼ is estimated by bⱼ + v'(y − Xb) / v'xⱼ, where b is the lasso and v is the
residual of xⱼ on the other controls. Here v comes from least squares on the controls that either xⱼ's own lasso
or the outcome's selected. It is then orthogonal to every column that b shrinks, so none of that shrinkage is
left in the estimate, which reduces to v'y / v'xⱼ.
"""

import numpy as np

from neyman.estimation import Effect, named
from neyman.methods.inference import Estimates, Moment, bonferroni, pointwise
from neyman.methods.lasso.candidates import vanishes
from neyman.methods.lasso.fit import Lasso
from neyman.methods.lasso.plugin import plugin_lasso
from neyman.methods.selection.setting import Setting, union
from neyman.options.lasso import PostSelectionOptions


def debiased(setting: Setting, lasso: Lasso, options: PostSelectionOptions) -> list[Effect]:
    """Every control. One that the others determine has no estimate."""
    found = [(name, _debias(setting, lasso, j, options)) for j, name in enumerate(setting.controls.names)]

    def effects_at(level: float) -> list[Effect]:
        return [pointwise(estimates, level)[0] if estimates else Effect(name, None) for name, estimates in found]

    return bonferroni(effects_at, options.level)


def _debias(setting: Setting, lasso: Lasso, j: int, options: PostSelectionOptions) -> Estimates | None:
    controls = setting.controls
    column = controls.columns[j]
    node = plugin_lasso(controls, column, slack=options.slack, barred=np.arange(controls.p) == j)
    others = union(node.selected, lasso.selected[lasso.selected != j])
    span = controls.span(others)
    v = span.fit(column)[1]
    if vanishes(v, column):
        return None
    own = setting.unweighted(v)[:, None] * controls.scales[j]
    residual = setting.unweighted(span.fit(setting.outcome)[1])[:, None]
    return setting.infer(Moment(named(controls.names[j]), own**2, own * residual), len(span.which), options)
