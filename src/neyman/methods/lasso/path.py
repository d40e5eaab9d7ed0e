"""The elastic net's penalty, and the walk from strong to weak that chooses it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from neyman.methods.portable.ties import TOLERANCE
from neyman.sample import Vector

TUNING_TOLERANCE = 1e-6
FINAL_TOLERANCE = 1e-10
"""Of a fit's mean squared change, as a share of the target's variance."""
STEPS = np.linspace(0, 1, 36)


@dataclass(frozen=True)
class Net:
    """The penalty λ Σ (ratio × |b| + (1 − ratio) b²/2s) on standardized columns, for a target with sd s."""

    ratio: float
    sd: float
    """Taken as 1 for log odds."""

    def split(self, strength: float) -> tuple[float, float]:
        return strength * self.ratio, strength * (1 - self.ratio) / self.sd

    def strengths(self, covariances: Vector) -> Vector:
        """From the λ that leaves every slope at or near 0, down to one that hardly shrinks."""
        largest = max(float(np.abs(covariances).max(initial=0.0)), 1e-12 * self.sd)
        ratio = max(self.ratio, 1e-3)
        return largest / ratio * (1e-4 * ratio) ** STEPS


def choose(strengths: Vector, held_out_loss: Callable[[float], float], patience: int = 5, rises: int = 2) -> float:
    """The λ with the least loss.

    Weak λ are slow to fit, so the walk stops `patience` steps past the best, once the loss has risen `rises` times.
    """
    losses: list[float] = []
    best = rising = 0
    for step, strength in enumerate(strengths.tolist()):
        losses.append(held_out_loss(strength))
        slack = TOLERANCE * abs(losses[step])
        rising = rising + 1 if losses[step] > losses[step - 1] + slack else 0
        if losses[step] < losses[best] - slack:
            best = step
        elif step >= best + patience and rising >= rises:
            break
    return float(strengths[best])
