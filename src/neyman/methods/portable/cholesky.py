"""Penalised normal equations with the same bits on every processor, for a fit that would amplify LAPACK's rounding."""

import numpy as np

from neyman.methods.portable.compiled import kernel
from neyman.methods.portable.lines import add_lines
from neyman.sample import Matrix, Vector


@kernel
def factor(gram: Matrix, penalty: Vector) -> Matrix:
    """The upper triangle U with U'U = gram + diag(penalty). No pivot is less than its penalty, which is positive."""
    count = len(penalty)
    upper, weights = np.zeros((count, count)), np.empty(count)
    for j in range(count):
        line, given = upper[j, j:], gram[j, j:]
        for k in range(len(line)):
            line[k] = given[k]
        for k in range(j):
            weights[k] = -upper[k, j]
        add_lines(line, weights[:j], upper, j)
        line[0] = max(line[0], 0.0) + penalty[j]
        scale = 1 / np.sqrt(line[0])
        for k in range(len(line)):
            line[k] *= scale
    return upper


@kernel
def solve(upper: Matrix, cross: Vector) -> Vector:
    """The b with U'Ub = cross."""
    solution = cross.copy()
    for j in range(len(solution)):
        solution[j] /= upper[j, j]
        known, rest, line = solution[j], solution[j + 1 :], upper[j, j + 1 :]
        for k in range(len(rest)):
            rest[k] -= known * line[k]
    for j in range(len(solution) - 1, -1, -1):
        left, rest, line = solution[j], solution[j + 1 :], upper[j, j + 1 :]
        for k in range(len(rest)):
            left -= line[k] * rest[k]
        solution[j] = left / upper[j, j]
    return solution


@kernel
def freedom(upper: Matrix, penalty: Vector) -> Vector:
    """Each coefficient's degrees of freedom: 1 − its penalty × the squared length of its line of U⁻¹."""
    count = len(penalty)
    inverse, found = np.zeros((count, count)), np.empty(count)
    for j in range(count - 1, -1, -1):
        inverse[j, j] = -1.0
        for k in range(j + 1, count, 4):  # these lines of the inverse are 0 before column k
            add_lines(inverse[j, k:], upper[j, k : k + 4], inverse[k:], k)
        line, scale, squares = inverse[j, j:], -1 / upper[j, j], 0.0
        for k in range(len(line)):
            line[k] *= scale
            squares += line[k] * line[k]
        found[j] = 1 - penalty[j] * squares
    return found
