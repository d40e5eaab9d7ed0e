"""Family-wise control that needs no joint distribution."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from neyman.estimation import Effect
from neyman.sample import Vector


def holm(p_values: Vector) -> Vector:
    """Holm's (1979) step-down adjustment."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1.0)
    return adjusted


def family(effects_at: Callable[[float], list[Effect]], level: float) -> list[Effect]:
    """The effects at `level`, with Bonferroni's joint band and Holm's p-values."""
    effects = effects_at(level)
    if len(effects) < 2:
        return effects
    wide = effects_at(1 - (1 - level) / len(effects))
    adjusted = holm(np.array([1.0 if effect.p_value is None else effect.p_value for effect in effects]))
    return [
        replace(effect, joint_low=band.ci_low, joint_high=band.ci_high, p_adjusted=p)
        if effect.p_value is not None
        else effect
        for effect, band, p in zip(effects, wide, adjusted.tolist(), strict=True)
    ]
