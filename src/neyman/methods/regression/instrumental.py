"""The instrument x̂ that each estimator constructs. P projects on the instruments, after the controls are removed."""

import numpy as np

from neyman.errors import InputError
from neyman.methods.inference.variance import totals
from neyman.methods.regression.coefficients import Regression
from neyman.methods.regression.collinearity import independent, inverse_root, triangle
from neyman.methods.regression.partialling import Partialled
from neyman.sample import Matrix, Sample


def basis_of(found: Partialled) -> Matrix:
    """An orthonormal basis of the instruments, if they can tell the treatments apart."""
    needed, count = found.treatments.shape[1], found.instruments.shape[1]
    if count < needed:
        lost = " The controls or fixed effects determine the rest." if found.collinear else ""
        raise InputError(
            f"instruments: {needed} treatment terms need as many instruments, but {count} can be used.{lost}"
        )
    basis = np.asarray(found.instruments @ inverse_root(triangle(found.instruments)))
    explained = basis.T @ found.treatments / np.linalg.norm(found.treatments, axis=0)
    if len(independent(explained)) < needed or np.linalg.norm(explained, axis=0).min() < 1e-10:
        raise InputError("instruments: Given the controls, they do not move each treatment apart from the others.")
    return basis


def two_stage(found: Partialled, basis: Matrix, sample: Sample) -> Matrix:
    """Px."""
    return np.asarray(basis @ (basis.T @ found.treatments))


def liml(found: Partialled, basis: Matrix, sample: Sample) -> Matrix:
    """(P − λ)x̃, where λ is the least share of any residual e that P explains, and x̃ is x less its fit on that e.

    With x for x̃ the estimate is the same, but with x̃ the sandwich is Bekker's (1994), for many instruments.
    """
    both = np.column_stack([found.outcome, found.treatments])
    both = both @ inverse_root(triangle(both))
    explained = basis.T @ both
    shares, combinations = np.linalg.eigh(explained.T @ explained)
    residual = both @ combinations[:, 0]
    cleared = found.treatments - np.outer(residual, residual @ found.treatments)
    return np.asarray(basis @ (basis.T @ cleared) - shares[0] * cleared)


def jackknife(found: Partialled, basis: Matrix, sample: Sample) -> Matrix:
    """Each row's first stage, fitted without it (Ackerberg and Devereux 2009) or without its cluster (Frandsen,
    Leslie and McIntyre 2025).
    """
    x = found.treatments
    residual = x - basis @ (basis.T @ x)
    if not sample.clusters:
        return np.asarray(x - residual / _beyond_rounding(1 - np.vecdot(basis, basis))[:, None])
    codes, held_out = sample.clusters[0].codes, np.empty_like(x)
    order = np.argsort(codes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        axes, sizes, _ = np.linalg.svd(basis[rows], full_matrices=False)
        stretch = 1 / _beyond_rounding(1 - sizes**2) - 1
        held_out[rows] = residual[rows] + axes @ (stretch[:, None] * (axes.T @ residual[rows]))
    return x - held_out


def _beyond_rounding(rest: Matrix) -> Matrix:
    if rest.min() < 1e-8:
        raise InputError(
            "estimator: jackknife leaves out each row or cluster in turn, but an instrument varies in only one. "
            "Remove that instrument, or use `estimator: liml`."
        )
    return rest


def jackknife_covariance(regression: Regression, basis: Matrix, constructed: Matrix, sample: Sample) -> Matrix:
    """What many instruments add: Σ over pairs of clusters of (e'Pv)(e'Pv) taken both ways (Chao et al. 2012)."""
    x, cluster = regression.partialled.treatments, next(iter(sample.clusters), None)
    with_residual = totals(basis * regression.residual[:, None], cluster)
    with_noise = np.array([totals(basis * noise[:, None], cluster) for noise in (x - basis @ (basis.T @ x)).T])
    crossed, own = with_residual.T @ with_noise, np.vecdot(with_noise, with_residual)
    values, axes = np.linalg.eigh(np.einsum("jab,kba->jk", crossed, crossed) - own @ own.T)
    root = np.linalg.solve(constructed.T @ x, axes * np.sqrt(values.clip(0)))
    return np.asarray(root @ root.T)


CONSTRUCTORS = {"two_stage": two_stage, "liml": liml, "jackknife": jackknife}
