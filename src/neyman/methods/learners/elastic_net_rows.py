"""The elastic net on the rows themselves: for more columns than rows, many levels, or few events."""

from dataclasses import dataclass

import numpy as np

from neyman.methods.lasso import descent
from neyman.methods.lasso.path import FINAL_TOLERANCE, TUNING_TOLERANCE, Net, choose
from neyman.methods.learners.design import Design
from neyman.methods.learners.regression import deviance, logit, probability
from neyman.sample import Rows, Vector

MOST_ROUNDS = 100


@dataclass(eq=False)
class Walk:
    """One fit on its way down the path. Rows with no weight are carried along, and so get predictions."""

    x: Design
    y: Vector
    w: Vector
    """Sums to 1."""
    binary: bool
    net: Net
    scale: Vector
    """The standard deviation of each level's dummy."""

    def __post_init__(self) -> None:
        mean = self.w @ self.y
        self.variance = float(self.w @ (self.y - mean) ** 2)
        self.coefficients = np.zeros(1 + self.x.p + self.x.levels)
        self.coefficients[0] = logit(mean) if self.binary else mean
        self.fitted = np.full(len(self.y), self.coefficients[0])
        self.gradient = self._pull() @ self.x.dense

    def move_to(self, strength: float, tolerance: float) -> None:
        """Descend on the columns in or near the model, then let in any other that the optimum needs."""
        l1, l2 = self.net.split(strength)
        working = (self.coefficients[1 : self.x.p + 1] != 0) | (np.abs(self.gradient) > 0.9 * l1)
        while True:
            self._descend(np.flatnonzero(working), l1, l2, tolerance)
            self.gradient = self._pull() @ self.x.dense
            missed = ~working & (np.abs(self.gradient) > l1)
            if not missed.any():
                return
            working |= missed

    def _pull(self) -> Vector:
        return self.w * (self.y - (probability(self.fitted) if self.binary else self.fitted))

    def _descend(self, chosen: Rows, l1: float, l2: float, tolerance: float) -> None:
        columns, slopes = self.x.dense.T[chosen], self.coefficients[1 + chosen]
        effects = self.coefficients[self.x.p + 1 :]
        tolerance *= 1.0 if self.binary else self.variance
        for _ in range(MOST_ROUNDS):
            pull, w, before = self._pull(), self.w, self.fitted
            if self.binary:
                chance = probability(self.fitted)
                # The floor, which is the residual, keeps a row that is badly fitted from causing an overshoot.
                w = np.maximum(w * np.maximum(chance * (1 - chance), 1e-5), np.abs(pull) / 8)
            for codes in self.x.codes:
                descent.on_levels(codes, w, pull, effects, self.scale, l1, l2)
            self.coefficients[0] += descent.on_rows(columns, w, pull, slopes, l1, l2, tolerance)
            self.fitted = self.coefficients[0] + slopes @ columns + self.x.spread(effects)
            exact = not (self.binary or self.x.levels)
            if exact or w @ (self.fitted - before) ** 2 <= 100 * tolerance:
                break
        self.coefficients[1 + chosen] = slopes


def solve(x: Design, y: Vector, w: Vector, labels: Rows, binary: bool, net: Net, fixed: float | None) -> Vector:
    """The coefficients at the λ that is given, or else cross-validated over the blocks in `labels`."""
    share = x.totals(w) / w.sum()
    scale = np.sqrt(np.maximum(share * (1 - share), 1e-12))

    def walk(weights: Vector) -> Walk:
        return Walk(x, y, weights / weights.sum(), binary, net, scale)

    whole = walk(w)
    strengths = net.strengths(np.append(whole.gradient, x.totals(whole.w * (y - whole.w @ y)) / scale))
    held_out = [] if fixed else [w * (labels == label) for label in np.unique(labels)]
    inner = [walk(w - weights) for weights in held_out]

    def held_out_loss(strength: float) -> float:
        loss = 0.0
        for fit, weights in zip(inner, held_out, strict=True):
            fit.move_to(strength, 10 * TUNING_TOLERANCE)
            loss += deviance(y, fit.fitted, weights) if binary else weights @ (y - fit.fitted) ** 2
        return loss

    chosen = fixed or choose(strengths, held_out_loss)
    for strength in strengths[strengths > chosen][::2]:
        whole.move_to(strength, 10 * TUNING_TOLERANCE)
    whole.move_to(chosen, FINAL_TOLERANCE)
    return whole.coefficients
