"""The loops over a lasso's candidates. A matrix of columns holds one column in each of its rows."""

import numpy as np

from neyman.methods.lasso.descent import kernel
from neyman.sample import Matrix, Rows, Vector


@kernel
def centre(columns: Matrix, root_weights: Vector) -> None:
    """Centre each column in place, and multiply it by the roots of the weights, which have mean 1."""
    for j in range(len(columns)):
        column, first, total = columns[j], columns[j, 0], 0.0
        for i in range(len(column)):
            column[i] -= first  # taking it off first is exact for a constant column, and for timestamps
            total += column[i] * root_weights[i] * root_weights[i]
        for i in range(len(column)):
            column[i] = (column[i] - total / len(column)) * root_weights[i]


@kernel
def combine(columns: Matrix, which: Rows, coefficients: Vector) -> Vector:
    """Σₖ coefficientₖ × column `which[k]`, without copying the columns."""
    total = np.zeros(columns.shape[1])
    for k in range(len(which)):
        column, coefficient = columns[which[k]], coefficients[k]
        for i in range(len(total)):
            total[i] += coefficient * column[i]
    return total


@kernel
def score_squares(columns: Matrix, residual: Vector, squares: Vector) -> None:
    """Add Σᵢ(xᵢⱼeᵢ)² to each column's entry of `squares`."""
    for j in range(len(columns)):
        column, total = columns[j], 0.0
        for i in range(len(residual)):
            total += (column[i] * residual[i]) ** 2
        squares[j] += total


@kernel
def cluster_score_squares(columns: Matrix, residual: Vector, codes: Rows, squares: Vector) -> None:
    """Add Σ_g(Σᵢ xᵢⱼeᵢ)² to each column's entry of `squares`."""
    sums = np.zeros(codes.max() + 1)
    for j in range(len(columns)):
        for i in range(len(residual)):
            sums[codes[i]] += columns[j, i] * residual[i]
        for g in range(len(sums)):
            squares[j] += sums[g] * sums[g]
            sums[g] = 0.0
