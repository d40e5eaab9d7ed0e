"""Degrees of freedom and a scale for an effect that few clusters carry.

The design says how noisy each cluster's part of the estimate should be. That gives the law of the jackknife's variance
V̂ (`jackknife_law`), and from it the factor that makes V̂ unbiased and the degrees of freedom of the t statistic. For
equal clusters they are 1 and G − 1, as usual.

A cluster's variance is taken to be its share of the information times its size, as if its rows all moved together.
That is the case with the fewest degrees of freedom (Carter, Schnepel and Steigerwald 2017).
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from neyman.methods.inference.groupings import absorbed_factor, blocks_of, totals
from neyman.methods.inference.jackknife_law import JackknifeLaw
from neyman.methods.inference.moment import Solution
from neyman.methods.inference.shares import Shares, shares_of, switchers
from neyman.sample import Column, Matrix, Sample, Vector

MANY = 100
"""With this many effective clusters, the degrees of freedom cannot matter."""
NEGLIGIBLE = 1.02
"""The usual interval is kept unless at 95% it would grow by more than this factor."""


def adjustment(
    solution: Solution, sample: Sample, ways: Sequence[tuple[Column | None, Matrix]], usual_df: float
) -> tuple[Vector, Vector] | None:
    """Each effect's degrees of freedom and the factor on its error, or None if the usual interval serves for all.

    `ways` has each way of clustering, with its clusters' leverage. Two ways give the lesser df, and no factor.
    """
    df, scale = np.full(len(solution.index), float(usual_df)), np.ones(len(solution.index))
    adjusted = False
    for cluster, leverage in ways:
        sizes = totals(sample.w[:, None], cluster)[:, 0]
        blocks = blocks_of(sample, cluster, len(sizes))
        for position, own in enumerate(leverage.T):
            shares = shares_of(solution, sample, position, cluster, own)
            variances = shares.values * sizes
            if not blocks and variances.sum() ** 2 > MANY * (variances @ variances):
                continue
            changing = switchers(sample, cluster, position) if cluster else None
            if changing is not None:
                shares = Shares(shares.values, changing)
            expected = shares.values if sample.instruments else own
            own_df, own_scale = calibration(shares, variances, expected, held_out=solution.held_out)
            if blocks and changing is not None and not changing.any():
                # Whole clusters are compared within blocks, and each block's mean takes up one of them.
                left = max(len(sizes) - blocks - 1, 1) / (len(sizes) - 1)
                own_df, own_scale = max(own_df * left, 1.0), own_scale / min(left * absorbed_factor(sample), 1.0) ** 0.5
            own_df, own_scale = min(own_df, df[position]), own_scale if len(ways) == 1 else 1.0
            if own_scale * stdtrit(own_df, 0.975) > NEGLIGIBLE * stdtrit(usual_df, 0.975):
                df[position], scale[position], adjusted = own_df, own_scale, True
    return (df, scale) if adjusted else None


def calibration(shares: Shares, variances: Vector, leverage: Vector, *, held_out: bool) -> tuple[float, float]:
    """The degrees of freedom, and the factor on the jackknife's error.

    The jackknife divides a residual by 1 − leverage; one that is `held_out` is already divided by 1 − h. Fits on few
    clusters add noise that the law leaves out, so a held-out error is never reduced. Two arms combine by Welch's
    (1947) rule, which leans little on their being equally noisy.
    """
    count, variances = len(variances), variances / variances.sum()
    parts = [np.ones(count, dtype=bool)] if shares.apart is None else [shares.apart, ~shares.apart]
    mean = spread = 0.0
    for part in parts:
        if np.count_nonzero(own := shares.values[part]) < 2:
            continue
        own = own / own.sum()
        rest = np.abs(1 - leverage[part])
        if held_out:
            rest = np.minimum(rest, 1 - own)
        multipliers = np.divide((count - 1) / count, rest**2, out=np.zeros(len(own)), where=rest > 1e-6)
        law = JackknifeLaw(variances[part], own, multipliers)
        if law.mean > 1e-9 and law.square > 0:
            mean += law.mean
            spread += law.mean**2 / law.df()
    if not mean:
        return 1.0, 1.0
    return mean**2 / spread, max(mean**-0.5, 1.0) if held_out else mean**-0.5
