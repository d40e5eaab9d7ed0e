"""For the whole-pipeline bootstrap: when it is valid, and what its resamples show."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neyman.errors import InputError
from neyman.estimation import Effect, Estimation, Index
from neyman.evidence.general import Withheld
from neyman.evidence.instruments import FirstStage
from neyman.evidence.robustness import Bootstrap, Chosen
from neyman.methods.inference import Estimates, joint, pointwise
from neyman.methods.inference.resampling import Resampler, resamples_for_smoothing, smooth
from neyman.methods.inference.weak_instruments import STRONG
from neyman.options.analysis import AnalysisOptions
from neyman.sample import Matrix, Sample

FEWEST_CLUSTERS = 10
MOST_FAILURES = 0.05
MOST_CHOICES = 100


def require_resamplable(sample: Sample) -> None:
    if len(sample.clusters) == 2:
        raise InputError("resamples: Two-way clusters have no independent units to resample. Remove `resamples`.")
    if sample.clusters and (count := sample.unit_count) < FEWEST_CLUSTERS:
        raise InputError(
            f"resamples: {count} clusters of '{sample.clusters[0].name}' are too few to resample; "
            f"{FEWEST_CLUSTERS} are needed. The default errors allow for few clusters."
        )


def require_regular(found: Estimation) -> None:
    """The bootstrap inherits an estimate's failure to be about normal; it does not repair it."""
    if (strength := min((min(stage.strength) for stage in found.of_kind(FirstStage)), default=np.inf)) < STRONG:
        raise InputError(
            f"resamples: The bootstrap is not valid with weak instruments: the effective F is {strength:.1f}, below "
            f"{STRONG}. Remove `resamples`, and use the robust set."
        )
    if found.effects[0].skew_corrected or (found.effects[0].df or np.inf) < FEWEST_CLUSTERS / 2:
        raise InputError("resamples: Too few clusters or events carry this effect to resample. Remove `resamples`.")
    if found.effects[0].ci_low is None:
        raise InputError("resamples: These data support no interval. Run without `resamples` to see why.")


def bootstrapped(
    found: Estimation, sample: Sample, estimates: Matrix, choices: Sequence[str], options: AnalysisOptions
) -> Estimation:
    """The same estimates, with the resamples' spread as their error. `estimates` has a row for each resample."""
    numbers = np.flatnonzero(np.isfinite(estimates).all(axis=1))
    if (failed := len(estimates) - len(numbers)) > MOST_FAILURES * len(estimates):
        raise InputError(
            f"resamples: {failed:,} of {len(estimates):,} resamples gave no estimate, so the rest would understate "
            "the error. The estimate rests on too few rows or clusters to bootstrap."
        )
    own = [effect for effect in found.effects if effect.estimate is not None]
    index, replicates = tuple(effect.index or Index(effect.name) for effect in own), estimates[numbers]
    resampler, level = Resampler(sample.units, options.seed), options.level
    units = resampler.size
    df, inflation = (units - 1.0, units / (units - 1)) if options.small_sample and sample.clusters else (np.inf, 1.0)
    covariance = inflation * np.atleast_2d(np.cov(replicates, rowvar=False))
    standard = Estimates(index, np.array([effect.estimate for effect in own]), covariance, df)

    smoothed, needed = smooth(resampler, numbers, replicates), resamples_for_smoothing(units)
    enough = len(numbers) >= needed and bool((smoothed.variance > 0).all())
    variance, withheld = np.diag(inflation * smoothed.variance.clip(0)), None if enough else Withheld("few_resamples")
    ends = np.quantile(replicates, [(1 - level) / 2, (1 + level) / 2], axis=0).T.tolist()
    kinds = {
        "standard": joint(standard, level, options.seed),
        "percentile": [Effect(one.name, one.estimate, None, *pair) for one, pair in zip(own, ends, strict=True)],
        "smoothed": pointwise(Estimates(index, smoothed.estimate, variance, df, withheld), level),
    }
    if own[0].ci_low is not None:
        kinds["without resampling"] = own

    headline = replicates[:, 0]
    figures = {
        "bootstrap_sd": float(headline.std(ddof=1)),
        "share_below_estimate": float(np.mean(headline < standard.estimate[0])),
        "smoothed_estimate": float(smoothed.estimate[0]),
    }
    if enough:
        figures["smoothed_sd"] = float(np.sqrt(smoothed.variance[0]))
        figures["smoothed_sd_uncorrected"] = float(np.sqrt(smoothed.raw_variance[0]))
    # Of the middle 99%, so that a few wild resamples do not flatten it.
    counts, edges = np.histogram(headline, bins=30, range=tuple(np.quantile(headline, [0.005, 0.995])))
    histogram = ((edges[1:] + edges[:-1]) / 2).tolist(), (counts / len(headline)).tolist()
    more = None if enough else max(needed, 2 * len(numbers))
    summary = Bootstrap(kinds, len(numbers), failed, bool(sample.clusters), more, figures, histogram)
    found = replace(found, effects=kinds["standard"]).adding(summary)
    return found.adding(_chosen(found, choices, len(numbers))) if choices else found


def _chosen(found: Estimation, choices: Sequence[str], total: int) -> Chosen:
    counts = dict.fromkeys(found.choices, 0) | Counter(choices)
    common = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:MOST_CHOICES]
    return Chosen({name: count / total for name, count in common}, list(found.choices))
