"""Smooth functions of a few directions: one small hidden layer beside a linear fit.

The weights are fitted by Levenberg-Marquardt steps, and each control's share a penalty that maximises the
marginal likelihood (MacKay 1992b; Foresee and Hagan 1997). So idle controls fade, and no rows are held out.
"""

import numpy as np

from neyman.methods.learners import cholesky
from neyman.methods.learners.basis import REACH, Basis, Search
from neyman.methods.learners.design import Numbers
from neyman.sample import Matrix, Vector

PATIENCE = 20
"""The steps that a network gets to leave its first plateau."""


def find(search: Search) -> Basis:
    """The parameters are, in order, the hidden units' weights, their outputs' and the linear fit's."""
    x, scale = _inputs(search.x), search.rows / search.w.sum()
    root = np.sqrt(search.w * scale).astype(np.float32)
    y = search.y - np.average(search.y, weights=search.w)
    y = (root * y / max(np.sqrt(np.average(y**2, weights=search.w)), 1e-12)).astype(np.float32)
    inputs, units = len(x), int(np.clip(search.rows ** (1 / 3) / 2, 4, 10))
    edge = inputs * units
    groups = np.concatenate(
        [np.tile(np.arange(inputs), units), np.repeat(inputs + np.arange(3), [units, 1, inputs - 1])]
    )
    jacobian = np.empty((len(groups), len(y)), dtype=np.float32)
    hidden_lines, unit_lines, linear_lines = np.split(jacobian, [edge, edge + units])
    linear_lines[:] = x * root

    def forward(parameters: Vector) -> tuple[Matrix, Vector]:
        single = parameters.astype(np.float32)
        hidden = np.tanh(single[:edge].reshape(units, -1) @ x)
        return hidden, y - root * (single[edge : edge + units] @ hidden) - single[edge + units :] @ linear_lines

    parameters = np.append(_first_weights(linear_lines @ y, units, search.rng), np.zeros(units + inputs))
    hidden, residual = forward(parameters)
    penalty, damping = np.ones(len(groups)), 10.0
    for step in range(int(np.clip(np.sqrt(search.rows) / 2, 16, 40))):
        slopes = (1 - hidden**2) * parameters[edge : edge + units, None].astype(np.float32)
        np.multiply(slopes[:, None], linear_lines, out=hidden_lines.reshape(units, inputs, -1))
        np.multiply(hidden, root, out=unit_lines)
        gram = jacobian @ jacobian.T
        steady = 1e-5 * gram.diagonal()  # above the rounding of single precision
        if step and step % 2 == 0:
            freedom = cholesky.freedom(cholesky.factor(gram, penalty + steady), penalty + steady)
            noise = float(residual @ residual) / max(search.rows - freedom.sum(), 1.0)
            by_group = noise * (np.bincount(groups, freedom) + 1e-3) / (np.bincount(groups, parameters**2) + 1e-9)
            penalty = by_group.clip(0.02 * noise + 1e-6, 1e4)[groups]
        pull = jacobian @ residual - penalty * parameters
        loss = residual @ residual + penalty @ parameters**2
        for _ in range(6):
            diagonal = penalty + steady
            diagonal[:edge] += damping if step else 1e6  # the first step fits the outputs alone
            trial = parameters + cholesky.solve(cholesky.factor(gram, diagonal), pull)
            trial_hidden, trial_residual = forward(trial)
            if trial_residual @ trial_residual + penalty @ trial**2 < loss:
                parameters, hidden, residual, damping = trial, trial_hidden, trial_residual, damping / 3
                break
            damping *= 5
        gain = loss - residual @ residual - penalty @ parameters**2
        if step >= PATIENCE and step % 2 and gain * search.rows < loss:  # under one unit of noise
            break
    weights = parameters[:edge].reshape(units, -1)
    return Basis(lambda x: np.vstack([np.tanh(weights @ _inputs(x)), x.T]), np.delete(penalty[edge:], units) / scale)


def _inputs(x: Matrix) -> Numbers:
    """A line of ones, then a line per column."""
    return np.vstack([np.ones(len(x)), x.T.clip(-REACH, REACH)], dtype=np.float32)


def _first_weights(covariances: Vector, units: int, rng: np.random.Generator) -> Matrix:
    """Small and random, with half of the units leaning along the linear trend."""
    weights = rng.standard_normal((units, len(covariances))) / (3 * np.sqrt(len(covariances)))
    weights[: units // 2, 1:] += covariances[1:] / (2 * np.linalg.norm(covariances[1:]) + 1e-12)
    weights[:, 0] = rng.permutation(np.linspace(-1, 1, units))
    return np.asarray(weights)
