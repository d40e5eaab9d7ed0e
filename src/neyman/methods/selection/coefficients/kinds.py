"""The kinds of interval: which the data allow, and how each is found."""

from neyman.errors import InputError
from neyman.estimation import Effect
from neyman.evidence.selection import MOST_BAYES_TERMS, Obstacle
from neyman.methods.lasso.fit import Lasso
from neyman.methods.selection.coefficients.bayes import bayesian_lasso
from neyman.methods.selection.coefficients.debiased import debiased
from neyman.methods.selection.coefficients.exact import exact
from neyman.methods.selection.coefficients.residual_bootstrap import residual_bootstrap
from neyman.methods.selection.coefficients.sample_splitting import repeated_splits, single_split
from neyman.methods.selection.coefficients.selected_model import as_if_fixed
from neyman.methods.selection.setting import Setting
from neyman.options.lasso import Interval, PostSelectionOptions

QUICK_TERMS, QUICK_CELLS = 200, 1_000_000
"""Beyond either, the kinds that refit many times run only when they are named."""

SLOW: tuple[Interval, ...] = ("debiased", "repeated_split", "residual_bootstrap", "bayes")
IDENTICAL_ERRORS: tuple[Interval, ...] = ("exact", "residual_bootstrap", "bayes")
"""The kinds that assume independent errors with one variance."""
EVERY_KIND: list[Interval] = ["split", "exact", "debiased", "repeated_split", "residual_bootstrap", "naive", "bayes"]


def obstacles(setting: Setting, options: PostSelectionOptions) -> dict[Interval, Obstacle]:
    """What stands in the way of each kind that was named or, if none was, of each kind."""
    controls, found = setting.controls, dict[Interval, Obstacle]()
    if not controls.columns.any():
        raise InputError("post_selection needs controls to choose among, but none varies beyond those in `keep`.")
    if not options.intervals and (controls.p > QUICK_TERMS or controls.columns.size > QUICK_CELLS):
        found |= dict.fromkeys(SLOW, "slow")
    if options.penalty == "cv":
        found["exact"] = "tuned_penalty"
    if controls.p >= setting.background.freedom:
        found["residual_bootstrap"] = "more_terms_than_rows"
    if controls.p > MOST_BAYES_TERMS:
        found["bayes"] = "too_many_terms"
    if setting.sample.clusters or setting.sample.weights:
        found |= dict.fromkeys(IDENTICAL_ERRORS, "unequal_errors")
    return {kind: why for kind, why in found.items() if kind in (options.intervals or EVERY_KIND)}


def intervals(
    kind: Interval, setting: Setting, lasso: Lasso, sigma: float, options: PostSelectionOptions
) -> list[Effect]:
    """The clearest coefficient comes first."""
    effects = {
        "split": lambda: single_split(setting, options),
        "exact": lambda: exact(lasso, sigma, options.level),
        "debiased": lambda: debiased(setting, lasso, options),
        "repeated_split": lambda: repeated_splits(setting, options),
        "residual_bootstrap": lambda: residual_bootstrap(lasso, sigma, options),
        "naive": lambda: as_if_fixed(setting, setting.controls.span(lasso.selected), options),
        "bayes": lambda: bayesian_lasso(setting, options),
    }[kind]()
    return sorted(effects, key=_clarity, reverse=True)


def _clarity(effect: Effect) -> float:
    if effect.ci_low is None or effect.ci_high is None or effect.ci_low == effect.ci_high:
        return -1.0
    return abs(effect.ci_high + effect.ci_low) / (effect.ci_high - effect.ci_low)
