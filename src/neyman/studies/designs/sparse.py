"""Designs for selection. Controls are standard normal with correlation ρ^|j−k|, and so are the errors."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator

from neyman.report.content import Findings
from neyman.sample import Matrix, Vector
from neyman.studies.designs import Draw, by_name
from neyman.studies.designs.average import EFFECT, normal_controls, observed, sparse


def sparse_strong(rng: Generator, n: int = 100, p: int = 200) -> Draw:
    """`sparse` with m = 2g: the treatment stands in so well for the controls that one lasso drops them."""
    return sparse(rng, n, p, strength=2.0)


def many_instruments(
    rng: Generator, n: int = 200, p: int = 200, instruments: int = 150, strength: float = 1.0, endogeneity: float = 0.6
) -> Draw:
    """ρ = 0.5, zⱼ = xⱼ + N(0, ¼), g = Σxⱼ/j², D = g + strength × Σzⱼ/j² + v, Y = θD + g + u, corr(u, v) as given."""
    x = normal_controls(rng, n, p, 0.5)
    z = x[:, :instruments] + rng.standard_normal((n, instruments)) / 2
    decay = 1 / np.arange(1, p + 1) ** 2
    u, v = normal_controls(rng, n, 2, endogeneity).T
    d = x @ decay + strength * z @ decay[:instruments] + v
    columns = {f"z{j + 1}": values for j, values in enumerate(z.T)}
    draw = observed(x, d, EFFECT * d + x @ decay + u, EFFECT, "lasso_iv")
    return draw.with_columns(columns, instruments=list(columns))


def five_coefficients(rng: Generator, size: float = 1.0, n: int = 100, p: int = 25) -> Draw:
    """No treatment: Y = size × (x₁ + … + x₅) + u, with ρ = 0. Each interval is judged against its own target."""
    x = normal_controls(rng, n, p)
    beta = np.where(np.arange(p) < 5, size, 0.0)
    frame = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(p)])
    spec = {"method": "post_selection", "outcome": "y", "controls": list(frame)}
    return Draw(frame.assign(y=x @ beta + rng.standard_normal(n)), partial(_targets, x, beta), spec)


def _targets(x: Matrix, beta: Vector, findings: Findings) -> dict[str, float]:
    """Exact intervals condition on the controls, so they aim at the mean's projection on the selected ones.

    The controls are independent, so in the population every submodel has the full model's coefficients.
    """
    names = [effect.name for effect in findings.effects]
    chosen = [int(name.removeprefix("x")) - 1 for name in names]
    if findings.diagnostics.get("headline_interval") != "exact":
        return dict(zip(names, beta[chosen].tolist(), strict=True))
    centred = x - x.mean(axis=0)
    return dict(zip(names, np.linalg.lstsq(centred[:, chosen], centred @ beta)[0].tolist(), strict=True))


DESIGNS = by_name(sparse_strong, many_instruments, five_coefficients)
