"""Intervals and p-values, for one effect and for a family of them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import stdtr, stdtrit

from neyman.estimation import Effect
from neyman.methods.inference.skewness import SkewedError
from neyman.methods.inference.variance import Estimates
from neyman.methods.portable.ties import ascending
from neyman.sample import Vector

DRAWS = 20_000
BLOCK = 1_000
FEWEST_DF_FOR_DRAWS = 20


def critical_value(level: float, df: float) -> float:
    return float(stdtrit(df, (1 + level) / 2))


def pointwise(estimates: Estimates, level: float) -> list[Effect]:
    """Each effect with its own interval and its p-value against zero."""
    if estimates.withheld:
        values = zip(estimates.index, estimates.estimate.tolist(), strict=True)
        return [Effect(index.name, value, index=index) for index, value in values]
    if estimates.effective_df is not None or estimates.skew is not None:
        return [_in_small_sample(estimates, position, level) for position in range(len(estimates.index))]
    reach = critical_value(level, estimates.df)
    p_values = 2 * stdtr(estimates.df, -_statistics(estimates))
    rows = zip(estimates.index, estimates.estimate.tolist(), estimates.se.tolist(), p_values.tolist(), strict=True)
    return [Effect(at.name, x, se, x - reach * se, x + reach * se, p, index=at) for at, x, se, p in rows]


def joint(estimates: Estimates, level: float, seed: int) -> list[Effect]:
    """`pointwise`, and for several effects a joint band and Romano and Wolf's (2005) step-down p-values.

    This is the multiplier bootstrap of Chernozhukov, Chetverikov and Kato (2013), with one normal multiplier ξ
    per cluster. Given the data, Σξᵍcᵍ is exactly normal with the estimated covariance, so it is drawn from that
    law, at a cost that does not depend on the rows. Draws are studentised to match t(df).

    That treats the correlations as known, and all the errors as too small or too large together. With few degrees
    of freedom or a skew neither holds, so the band is then Bonferroni's and the p-values are Holm's.
    """
    effects = pointwise(estimates, level)
    if len(effects) == 1 or estimates.withheld:
        return effects
    if estimates.df < FEWEST_DF_FOR_DRAWS or estimates.effective_df is not None or estimates.skew is not None:
        return bonferroni(partial(pointwise, estimates), level)
    statistics = _statistics(estimates)
    order = ascending(statistics, scale=1.0)
    values, vectors = np.linalg.eigh(estimates.correlation[np.ix_(order, order)])
    root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
    rng = np.random.default_rng([seed, len(effects)])
    largest, exceeded = [], np.zeros(len(effects))
    for _ in range(DRAWS // BLOCK):
        draws = np.abs(rng.standard_normal((BLOCK, len(effects))) @ root)
        if np.isfinite(estimates.df):
            draws /= np.sqrt(rng.chisquare(estimates.df, (BLOCK, 1)) / estimates.df)
        running = np.maximum.accumulate(draws, axis=1)  # over each effect and the less significant ones
        exceeded += (running >= statistics[order]).sum(axis=0)
        largest.append(running[:, -1].copy())
    reach = max(float(np.quantile(np.concatenate(largest), level)), critical_value(level, estimates.df))
    # Simulation error must not take a p-value below its own, nor above Holm's.
    own = 2 * stdtr(estimates.df, -statistics[order])
    stepwise = np.clip((exceeded + 1) / (DRAWS + 1), own, own * np.arange(1, len(own) + 1))
    adjusted = np.empty(len(effects))
    adjusted[order] = np.maximum.accumulate(stepwise[::-1])[::-1]
    rows = zip(effects, estimates.estimate.tolist(), estimates.se.tolist(), adjusted.tolist(), strict=True)
    return [replace(one, joint_low=x - reach * se, joint_high=x + reach * se, p_adjusted=p) for one, x, se, p in rows]


def holm(p_values: Vector) -> Vector:
    """Holm's (1979) step-down adjustment."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1.0)
    return adjusted


def bonferroni(effects_at: Callable[[float], list[Effect]], level: float) -> list[Effect]:
    """The effects at `level`, with Bonferroni's joint band and Holm's p-values, which need no joint distribution."""
    effects = effects_at(level)
    if len(effects) < 2:
        return effects
    wide = effects_at(1 - (1 - level) / len(effects))
    adjusted = holm(np.array([1.0 if effect.p_value is None else effect.p_value for effect in effects]))
    return [
        one if one.p_value is None else replace(one, joint_low=band.ci_low, joint_high=band.ci_high, p_adjusted=p)
        for one, band, p in zip(effects, wide, adjusted.tolist(), strict=True)
    ]


def _in_small_sample(estimates: Estimates, position: int, level: float) -> Effect:
    """One effect with its own degrees of freedom and skew, which it names."""
    index, estimate, se = estimates.index[position], float(estimates.estimate[position]), float(estimates.se[position])
    df, skew = float(estimates.df_by_effect[position]), estimates.skew_by_effect[position]
    error = SkewedError(se, df, *skew.tolist())
    below, above = error.reach(level)
    effect = Effect(index.name, estimate, se, estimate + below, estimate + above, error.p_value(-estimate), index=index)
    return replace(effect, df=None if estimates.effective_df is None else df, skew_corrected=bool(skew.any()) or None)


def _statistics(estimates: Estimates) -> Vector:
    size, se = np.abs(estimates.estimate), estimates.se
    return np.asarray(np.divide(size, se, out=np.where(size > 0, np.inf, 0.0), where=se > 0))
