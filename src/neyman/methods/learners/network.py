"""Smooth functions of a few directions: one small hidden layer beside a linear fit.

The weights are fitted by Levenberg-Marquardt steps, and each control's share a penalty that maximises the
marginal likelihood (MacKay 1992b; Foresee and Hagan 1997). So idle controls fade, and no rows are held out.

The steps amplify any difference in rounding until it is another network. So the search starts from coarse inputs,
and uses only arithmetic that gives the same bits on every processor: no `@`, and no function of numpy's but the root.
"""

from itertools import product

import numpy as np

from neyman.methods.learners.basis import REACH, Basis, Search
from neyman.methods.learners.design import Numbers
from neyman.methods.portable import cholesky
from neyman.methods.portable.grid import coarse, coarse_ratios
from neyman.methods.portable.lines import Products, combinations, moments, tanh
from neyman.methods.portable.sums import column_sums, dot
from neyman.sample import Matrix, Vector

PATIENCE = 20
"""The steps that a network gets to leave its first plateau."""
GREATEST_PENALTY = 1e4
CURVATURE_ROWS = 4_096
"""From twice as many rows, the curvature is estimated on a sample. The gradient is exact, so the optimum stays."""
FEWEST_SAMPLED = 50
MOST_ROWS_UNPRUNED = 2_000
"""With more, an input whose penalty reaches the greatest leaves the hidden units, and later steps cost far less."""


def find(search: Search) -> Basis:
    """The parameters are, in order, the hidden units' weights, their outputs' and the linear fit's."""
    curvature_rows = CURVATURE_ROWS if _suits_a_sample(search) else None
    if curvature_rows:
        order = search.rng.permutation(len(search.y))
        search = search._replace(x=search.x[order], y=search.y[order], w=search.w[order])
    x, scale = coarse(_inputs(search.x)).astype(np.float32, order="C"), search.rows / search.w.sum()
    root = coarse_ratios(np.sqrt(search.w * scale)).astype(np.float32)
    centred = search.y - np.average(search.y, weights=search.w)
    y = root * coarse(centred / max(np.sqrt(np.average(centred**2, weights=search.w)), 1e-12)).astype(np.float32)
    inputs, units = len(x), int(np.clip(search.rows ** (1 / 3) / 2, 4, 10))
    edge = inputs * units
    groups = np.concatenate(
        [np.tile(np.arange(inputs), units), np.repeat(inputs + np.arange(3), [units, 1, inputs - 1])]
    )
    # A parameter's line of the Jacobian is an input times its unit's slope, its unit's value, or 1.
    weighted, factors = x * root, np.ones((2 * units + 1, len(y)), dtype=np.float32)
    pairs = [*product(range(units), range(inputs)), *product(range(units, 2 * units), [0])]
    lines = np.array([*pairs, *product([2 * units], range(inputs))])

    def forward(parameters: Vector) -> tuple[Numbers, Numbers, float]:
        """The hidden units' values, the residual, and its sum of squares."""
        single = parameters.astype(np.float32)[None]
        hidden = tanh(combinations(single[0, :edge].reshape(units, -1), x))
        fitted = combinations(single[:, edge : edge + units], hidden) + combinations(single[:, edge + units :], x)
        residual = y - root * fitted[0]
        return hidden, residual, float(np.square(residual).sum())

    parameters = np.append(
        _first_weights(column_sums(y.astype(np.float64), weighted.T.astype(np.float64)), units, search.rng),
        np.zeros(units + inputs),
    )
    hidden, residual, error = forward(parameters)
    penalty, damping, free = np.ones(len(groups)), 10.0, np.arange(len(groups))
    for step in range(int(np.clip(np.sqrt(search.rows) / 2, 16, 40))):
        idle = (free < edge) & (groups[free] > 0) & (penalty[free] >= GREATEST_PENALTY)
        if search.rows > MOST_ROWS_UNPRUNED and idle.any():
            parameters[free[idle]], free = 0.0, free[~idle]
            hidden, residual, error = forward(parameters)
        factors[:units] = (1 - hidden**2) * parameters[edge : edge + units, None].astype(np.float32)
        factors[units:-1] = hidden
        gram, cross = moments(Products(factors, weighted, lines[free]), residual, curvature_rows)
        steady = 5e-6 * gram.diagonal()  # the rounding in `moments` adds about as much again
        if step and step % 2 == 0:
            freedom = np.zeros(len(groups))
            freedom[free] = cholesky.freedom(cholesky.factor(gram, penalty[free] + steady), penalty[free] + steady)
            noise = error / max(search.rows - freedom.sum(), 1.0)
            by_group = noise * (np.bincount(groups, freedom) + 1e-3) / (np.bincount(groups, parameters**2) + 1e-9)
            penalty = by_group.clip(0.02 * noise + 1e-6, GREATEST_PENALTY)[groups]
        pull = cross - (penalty * parameters)[free]
        loss = error + dot(penalty, parameters**2)
        for _ in range(6):
            diagonal, trial = penalty[free] + steady, parameters.copy()
            diagonal[free < edge] += damping if step else 1e6  # the first step fits the outputs alone
            trial[free] += cholesky.solve(cholesky.factor(gram, diagonal), pull)
            trial_hidden, trial_residual, trial_error = forward(trial)
            if trial_error + dot(penalty, trial**2) < loss:
                parameters, hidden, residual, error = trial, trial_hidden, trial_residual, trial_error
                damping /= 3
                break
            damping *= 5
        gain = loss - error - dot(penalty, parameters**2)
        if step >= PATIENCE and step % 2 and gain * search.rows < loss:  # under one unit of noise
            break
    weights = parameters[:edge].reshape(units, -1)
    return Basis(lambda x: np.vstack([np.tanh(weights @ _inputs(x)), x.T]), np.delete(penalty[edge:], units) / scale)


def _suits_a_sample(search: Search) -> bool:
    """Whether each column would still rest on many rows, (Σt²)²/Σt⁴, as a rare dummy or a few heavy rows would not."""
    if (share := CURVATURE_ROWS / len(search.y)) > 0.5:
        return False
    squares = search.w * _inputs(search.x) ** 2
    return bool(np.all(share * squares.sum(axis=1) ** 2 >= FEWEST_SAMPLED * (squares**2).sum(axis=1)))


def _inputs(x: Matrix) -> Matrix:
    """A line of ones, then a line per column."""
    return np.vstack([np.ones(len(x)), x.T.clip(-REACH, REACH)])


def _first_weights(covariances: Vector, units: int, rng: np.random.Generator) -> Matrix:
    """Small and random, with half of the units leaning along the linear trend."""
    weights = rng.standard_normal((units, len(covariances))) / (3 * np.sqrt(len(covariances)))
    weights[: units // 2, 1:] += covariances[1:] / (2 * np.sqrt(dot(covariances[1:], covariances[1:])) + 1e-12)
    weights[:, 0] = rng.permutation(np.linspace(-1, 1, units))
    return coarse(weights)
