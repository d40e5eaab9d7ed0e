"""The elastic net from Gram matrices, whose cost does not grow with the rows once they are summed."""

import numpy as np

from neyman.methods.features import chunks
from neyman.methods.lasso import descent
from neyman.methods.lasso.path import FINAL_TOLERANCE, TUNING_TOLERANCE, Net, choose
from neyman.methods.learners import gram
from neyman.methods.learners.design import Design
from neyman.methods.learners.regression import deviance, logit, probability
from neyman.sample import Matrix, Rows, Vector


def tune(blocks: Matrix, net: Net, variance: float) -> float:
    """Cross-validate λ over the blocks' moment matrices. `variance` is the target's, to scale tolerances."""
    total = blocks.sum(axis=0)
    rests = total - blocks
    covariances = gram.centred(rests) / rests[:, :1, :1]
    means = rests[:, 0, 1:] / rests[:, :1, 0]
    gradients = covariances[:, -1, :-1].copy()
    slopes = np.zeros_like(gradients)
    # Many rows tell nearly equal fits apart, and need them solved more finely.
    tolerance = variance * min(TUNING_TOLERANCE, 1e-3 / total[0, 0])

    def held_out_loss(strength: float) -> float:
        return descent.held_out_error(covariances, gradients, slopes, means, blocks, *net.split(strength), tolerance)

    return choose(net.strengths(gram.centred(total)[-1, :-1] / total[0, 0]), held_out_loss)


def solve(moments: Matrix, net: Net, strength: float, variance: float, start: Vector | None = None) -> Vector:
    """The intercept and slopes at one λ."""
    covariance = gram.centred(moments) / moments[0, 0]
    slopes = np.zeros(len(covariance) - 1) if start is None else start[1:].copy()
    gradient = covariance[-1, :-1] - covariance[:-1, :-1] @ slopes
    (l1, l2), tolerance = net.split(strength), variance * FINAL_TOLERANCE
    descent.on_moments(covariance, gradient, slopes, np.full(len(slopes), l1), l2, tolerance, descent.MOST_SWEEPS)
    return np.append((moments[0, -1] - moments[0, 1:-1] @ slopes) / moments[0, 0], slopes)


def logistic(x: Design, y: Vector, w: Vector, labels: Rows, blocks: Matrix, net: Net, fixed: float | None) -> Vector:
    """The logistic elastic net on the rows with w > 0, whose least-squares moments by block are `blocks`.

    λ is cross-validated on the quadratic approximation to the deviance (Gu 1992): first around the constant
    fit, which is least squares and needs no new sums, then around the fit that this λ gives.
    """
    total = blocks.sum(axis=0)
    share = total[0, -1] / total[0, 0]
    variance = share * (1 - share)
    coefficients = np.append(logit(share), np.zeros(x.p))
    hessian = total[:-1, :-1] * variance
    if fixed:
        return _quasi_newton(x, y, w, coefficients, hessian, net, fixed, 1e-8)
    strength = tune(blocks, Net(net.ratio, variance), variance)
    for _ in range(3):
        coefficients = _quasi_newton(x, y, w, coefficients, hessian, net, strength, 1e-4)
        local = _local_moments(x, y, w, labels, coefficients)
        hessian, mean_curvature = local.sum(axis=0)[:-1, :-1], local[:, 0, 0].sum() / w.sum()
        before, strength = strength, mean_curvature * tune(local, net, 1 / variance)
        if strength > before / 3:
            break
    return _quasi_newton(x, y, w, coefficients, hessian, net, strength, 1e-8)


def _local_moments(x: Design, y: Vector, w: Vector, labels: Rows, coefficients: Vector) -> Matrix:
    """By training block, those of the least-squares problem that approximates the deviance at these coefficients."""
    total = np.zeros((labels.max() + 1, x.p + 2, x.p + 2))
    for rows in chunks(len(y), gram.CHUNK_ROWS):
        log_odds = coefficients[0] + x.dense[rows] @ coefficients[1:]
        chance = probability(log_odds)
        curvature = w[rows] * np.maximum(chance * (1 - chance), 1e-6)
        sums = gram.grams(x.dense[rows], curvature, labels[rows])
        target = curvature * log_odds + w[rows] * (y[rows] - chance)
        total[: len(sums)] += gram.bordered(sums, x.dense[rows], target, labels[rows])
    return total[total[:, 0, 0] > 0]


def _quasi_newton(
    x: Design, y: Vector, w: Vector, start: Vector, hessian: Matrix, net: Net, strength: float, tolerance: float
) -> Vector:
    """Proximal steps with BFGS updates (Lee, Sun and Saunders 2014): each reads the rows only twice."""
    mass, (l1, l2) = w.sum(), net.split(strength)

    def evaluate(coefficients: Vector) -> tuple[float, Vector]:
        """The loss, and the gradient of the log-likelihood."""
        total, score, slopes = 0.0, np.zeros(len(coefficients)), coefficients[1:]
        for rows in chunks(len(y), gram.CHUNK_ROWS):
            log_odds = coefficients[0] + x.dense[rows] @ slopes
            pull = w[rows] * (y[rows] - probability(log_odds))
            total += deviance(y[rows], log_odds, w[rows])
            score += np.append(pull.sum(), pull @ x.dense[rows])
        return total / (2 * mass) + (l1 * np.abs(slopes).sum() + l2 * slopes @ slopes / 2), score

    coefficients, moments = start, np.zeros((x.p + 2, x.p + 2))
    loss, gradient = evaluate(coefficients)
    for _ in range(100):
        moments[:-1, :-1] = hessian
        moments[-1, :-1] = moments[:-1, -1] = hessian @ coefficients + gradient
        step = solve(moments, net, strength * mass / hessian[0, 0], 1.0, coefficients) - coefficients
        if step @ hessian @ step <= tolerance * mass * loss:
            return coefficients + step
        before = loss
        for _ in range(30):
            loss, score = evaluate(coefficients + step)
            if loss <= before:
                break
            step /= 2
        coefficients, previous, gradient = coefficients + step, gradient, score
        seen, expected = previous - gradient, hessian @ step
        if seen @ step <= 0:
            break
        hessian = hessian + np.outer(seen, seen) / (seen @ step) - np.outer(expected, expected) / (expected @ step)
    return coefficients
