"""The modified residual bootstrap of the lasso (Chatterjee and Lahiri 2011).

The plain residual bootstrap fails because the lasso leaves small nonzero values where the truth is zero. So the
resamples are built around a thresholded estimate b̃, and the law of b* − b̃ stands in for that of b − β.
"""

import numpy as np

from neyman.estimation import Effect
from neyman.methods.inference import bonferroni
from neyman.methods.lasso.fit import Lasso
from neyman.methods.lasso.solver import solve
from neyman.options.lasso import PostSelectionOptions
from neyman.sample import Matrix

DRAWS = 1_000
BLOCK = 20


def residual_bootstrap(lasso: Lasso, sigma: float, options: PostSelectionOptions) -> list[Effect]:
    """For every control. The estimate is the lasso's own, less its bootstrap bias.

    The theory needs a penalty of a fixed number of standard errors. The plug-in one is so much larger that most
    coefficients would be 0 in every resample, so unless the spec sets another, λ = σ.
    """
    controls = lasso.candidates
    if options.penalty == "plugin":
        lasso = Lasso.at(controls, lasso.target, sigma / np.sqrt(controls.n))
    plausible = (lasso.coefficients - _errors(lasso, sigma, options.seed)) / controls.scales
    rarer_side = np.minimum((plausible <= 0).sum(axis=0), (plausible >= 0).sum(axis=0))
    p_values = np.minimum(2 * (rarer_side + 1) / (DRAWS + 1), 1.0)

    def effects_at(level: float) -> list[Effect]:
        low, high = np.quantile(plausible, [(1 - level) / 2, (1 + level) / 2], axis=0, method="weibull")
        rows = np.column_stack([plausible.mean(axis=0), low, high, p_values]).tolist()
        return [
            Effect(name, value, None, start, end, p) if start < end else Effect(name, value)
            for name, (value, start, end, p) in zip(controls.names, rows, strict=True)
        ]

    resolved = 2 * controls.p / (DRAWS + 1) <= 1 - options.level  # else a joint band's ends lie beyond the draws
    return bonferroni(effects_at, options.level) if resolved else effects_at(options.level)


def _errors(lasso: Lasso, sigma: float, seed: int) -> Matrix:
    """Draws of b* − b̃. The threshold σ/2n^¼ vanishes, but more slowly than the lasso's error."""
    controls, rng = lasso.candidates, np.random.default_rng(seed)
    centre = np.where(np.abs(lasso.coefficients) >= sigma / (2 * controls.n**0.25), lasso.coefficients, 0.0)
    fitted = controls.combine(lasso.selected, centre[lasso.selected])
    residual, signal = lasso.target - fitted, controls.moments(fitted)
    residual *= np.sqrt(controls.n / controls.background.freedom)  # clearing has shrunk it
    errors = []
    for _ in range(DRAWS // BLOCK):
        for moments in signal + rng.choice(residual, (BLOCK, controls.n)) @ controls.columns.T / controls.n:
            errors.append(solve(controls, moments, lasso.penalties, centre) - centre)
    return np.array(errors)
