"""The matching estimator, and its errors (Abadie and Imbens 2006, 2011 and 2016; Abadie and Spiess 2022)."""

from dataclasses import dataclass

import numpy as np

from neyman.errors import InputError
from neyman.methods.inference import Estimates, Moment
from neyman.methods.matching.logit import Logit
from neyman.methods.matching.neighbours import Matches, nearest
from neyman.methods.matching.space import positions_of
from neyman.methods.portable.ties import descending
from neyman.methods.treatments import effects_of
from neyman.options.matching import MatchingOptions
from neyman.sample import Mask, Matrix, Rows, Sample, Vector

TIES = 0x71E5
"""Keeps the random numbers that break ties apart from the folds'."""


@dataclass(frozen=True, eq=False)
class Matching:
    positions: Matrix
    """What was matched on, in standard deviations."""
    arms: tuple[Rows, Rows]
    matches: dict[int, Matches]
    """By the arm that sought them in the other."""
    counted: Mask
    """The rows that the effect is averaged over: those that sought a match and found one."""

    def other_arm(self, values: Matrix) -> Matrix:
        """For each counted row, the mean of `values` over its matches."""
        means = np.zeros_like(values)
        for arm, matches in self.matches.items():
            means[self.arms[arm]] = matches.mean(values[self.arms[1 - arm]])
        return means

    def usage(self, power: int = 1) -> Vector:
        used = np.zeros(len(self.counted))
        for arm, matches in self.matches.items():
            used[self.arms[1 - arm]] = matches.usage(power)
        return used

    def local_covariance(self, x: Matrix, y: Vector, neighbours: int) -> Matrix:
        """Of y with each column of x, over each row and its nearest others in its own arm."""
        found = np.zeros_like(x)
        for rows in self.arms:
            near = nearest(self.positions[rows], self.positions[rows], neighbours + 1)
            moments = near.mean(x[rows] * y[rows, None]) - near.mean(x[rows]) * near.mean(y[rows, None])
            found[rows] = moments * (near.sizes / (near.sizes - 1).clip(1))[:, None]
        return found


def match(sample: Sample, chance: Vector, options: MatchingOptions) -> Matching:
    positions, limit = positions_of(sample, chance, options)
    d = sample.treatments[0].values
    arms, matches, counted = (np.flatnonzero(d == 0), np.flatnonzero(d == 1)), {}, np.zeros(sample.n, dtype=bool)
    for arm in (1, 0) if options.estimand == "ate" else (1,):
        seeking, pool = positions[arms[arm]], positions[arms[1 - arm]]
        if options.replacement:
            matches[arm] = nearest(seeking, pool, options.neighbours, options.tie_tolerance, limit)
        else:
            matches[arm] = _without_replacement(seeking, pool, chance[arms[arm]], limit, options)
        counted[arms[arm]] = matches[arm].sizes > 0
    if counted.sum() < 2:
        raise InputError(f"caliper: Only {counted.sum()} of the rows match within {options.caliper} sd. Widen it.")
    return Matching(positions, arms, matches, counted)


def _without_replacement(
    seeking: Matrix, pool: Matrix, chance: Vector, limit: float | None, options: MatchingOptions
) -> Matches:
    """The rows likeliest to be treated have the fewest counterparts, and so choose first."""
    from neyman.methods.matching.greedy import one_to_one  # numba is slow to import

    rng = np.random.default_rng([options.seed, TIES])
    shuffled = np.argsort(rng.random(len(chance)))
    turns = shuffled[descending(chance[shuffled])]
    return one_to_one(seeking, pool, turns, options.neighbours, limit or np.inf, rng)


def by_matched_set(sample: Sample, matching: Matching, untreated: Vector | float = 0.0) -> Moment:
    """Without replacement, a treated row and its matches are a cluster (Abadie and Spiess 2022).

    ψ = C(R − R̄ − θ), where R = Y − g₀ and R̄ is its mean over the row's matches, so a set's whole score is in one row.
    """
    residual, counted = sample.outcome.values - untreated, matching.counted.astype(np.float64)
    differences = counted * (residual - matching.other_arm(residual))
    return Moment(effects_of(*sample.treatments), counted[:, None], differences[:, None])


def corrected(sample: Sample, matching: Matching, untreated: Vector, treated: Vector) -> Moment:
    """The bias-corrected estimator, in linear form: ψ = C(g₁ − g₀ − θ) + (2D − 1)(C + K)(Y − g_D).

    C marks the counted rows and K is a row's weight as a match. With cross-fitted g this is a doubly robust score
    in which K takes the place of the odds (Lin, Ding and Han 2023).
    """
    d, counted = sample.treatments[0].values, matching.counted.astype(np.float64)
    residual = sample.outcome.values - np.where(d == 1, treated, untreated)
    offset = counted * (treated - untreated) + (2 * d - 1) * (counted + matching.usage()) * residual
    return Moment(effects_of(*sample.treatments), counted[:, None], offset[:, None])


def uncorrected(sample: Sample, matching: Matching, logit: Logit | None, options: MatchingOptions) -> Estimates:
    """The mean matched difference τ, with se² = [Σ(τᵢ − τ)² + Σσⱼ²(Kⱼ² + 2CⱼKⱼ − Lⱼ)]/N².

    L sums a row's squared weights as a match. If a fitted `logit` was matched on, the error allows for that.
    """
    y, counted = sample.outcome.values - sample.outcome.values.mean(), matching.counted
    matched, count = matching.other_arm(y), int(counted.sum())
    differences = (2 * sample.treatments[0].values - 1) * (y - matched)
    effect = differences[counted].mean()
    gaps = counted * (differences - effect)
    if options.variance_neighbours:
        noise = matching.local_covariance(y[:, None], y, options.variance_neighbours)[:, 0].clip(0)
    else:
        noise = np.mean((gaps**2 + matching.other_arm(y**2) - matched**2)[counted]) / 2
    used = matching.usage()
    variance = (gaps @ gaps + np.sum(noise * (used**2 + 2 * counted * used - matching.usage(2)))) / count**2
    if logit is not None and (adjusted := variance + _for_estimation(y, gaps, matching, logit, options)) > 0:
        variance = adjusted
    df = count - 1 if options.small_sample else np.inf
    return Estimates(effects_of(*sample.treatments), np.array([effect]), np.array([[variance]]), df)


def _for_estimation(y: Vector, gaps: Vector, matching: Matching, logit: Logit, options: MatchingOptions) -> float:
    """What estimating the propensity adds to the variance: −c'Vc, and for the treated +t'Vt.

    V is the coefficients' covariance. c rests on cov(X, Y | e) in each arm, and t is the derivative of the target.
    """
    e, counted = logit.chance[:, None], matching.counted
    own = matching.local_covariance(logit.x, y, max(options.variance_neighbours, 1))
    other = matching.other_arm(own)
    if options.estimand == "ate":
        share = e.copy()
        share[matching.arms[1]] = 1 - e[matching.arms[1]]
        c = (share * own + (1 - share) * other)[counted].mean(axis=0)
        return float(-c @ logit.covariance @ c)
    tilt = (1 - e) * logit.x * gaps[:, None]
    c, t = (tilt + e * other)[counted].mean(axis=0), (tilt - (1 - e) * other)[counted].mean(axis=0)
    return float(t @ logit.covariance @ t - c @ logit.covariance @ c)
