"""Whether the share of treated rows is the one that a known propensity promises.

If it is not, rows were lost or added by arm, or the propensity is wrong, and either can make an effect out of
nothing. Experimenters call this a sample ratio mismatch.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import betainc, ndtri, stdtrit

from neyman.evidence.general import Waived
from neyman.methods.diagnostics.overlap import unless_waived
from neyman.options.analysis import AnalysisOptions
from neyman.sample import Mask, Rows, Sample, Vector

FALSE_ALARMS = 2e-4
"""The share of sound experiments that are refused, at most."""
BANDS = 5


def require_designed_split(sample: Sample, options: AnalysisOptions) -> Iterator[Waived]:
    """Over all rows, and in each band of a propensity that varies, since errors in two bands could cancel."""
    if sample.propensity is None:
        return
    chance, treated = sample.propensity.values, sample.treatments[0].values
    parts = _parts(chance)
    for rows in parts:
        w = sample.w[rows]
        clusters = [cluster.codes[rows] for cluster in sample.clusters]
        if split_p_value(treated[rows], chance[rows], w, clusters) < FALSE_ALARMS / len(parts):
            found, promised = (np.average(values[rows], weights=w) for values in (treated, chance))
            which = f"{len(w):,} rows" if rows.all() else f"{len(w):,} rows in one band of '{sample.propensity.name}'"
            problem = (
                f"The split contradicts `propensity`: {found:.2%} of the {which} are treated"
                f"{', by weight' if sample.weights else ''}, where it says {promised:.2%}, and chance cannot explain "
                "that. Rows lost from one arm would bias the effect. Find them, or correct `propensity`, or give "
                "`cluster` if whole groups were assigned."
            )
            yield unless_waived("split", problem, options)
            return


def _parts(chance: Vector) -> list[Mask]:
    everyone = np.ones(len(chance), dtype=bool)
    if np.ptp(chance) == 0:
        return [everyone]
    edges = np.unique(chance)
    if len(edges) > BANDS:
        edges = np.unique(np.quantile(chance, np.arange(BANDS) / BANDS, method="lower"))
    bands = np.searchsorted(edges, chance, "right") - 1
    return [everyone, *(bands == band for band in range(len(edges)))]


def split_p_value(treated: Vector, chance: Vector, w: Vector, clusters: list[Rows]) -> float:
    """The exact binomial test, on as many independent rows as would give Σw(D − e) its variance."""
    found, promised = np.average(treated, weights=w), np.average(chance, weights=w)
    variance = float(w**2 @ (chance * (1 - chance)))
    for codes in clusters:
        variance = max(variance, _clustered(treated, chance, w, codes))
    trials = promised * (1 - promised) * w.sum() ** 2 / variance
    yes, no = found * trials, (1 - found) * trials
    at_least = betainc(yes, no + 1, promised) if yes else 1.0
    at_most = betainc(no, yes + 1, 1 - promised) if no else 1.0
    return float(min(2 * min(at_least, at_most), 1.0))


def _clustered(treated: Vector, chance: Vector, w: Vector, codes: Rows) -> float:
    """The variance of Σw(D − e), which is largest if whole clusters were assigned.

    If they were not, it is estimated from the clusters' totals, and widened as t quantiles are beside the normal's
    (Korn and Graubard 1998).
    """
    spread = np.bincount(codes, w * np.sqrt(chance * (1 - chance)))
    sizes, counts = np.bincount(codes), np.bincount(codes, treated)
    count = np.count_nonzero(sizes)
    if count < 2 or np.all((counts == 0) | (counts == sizes)):
        return float(spread @ spread)
    gaps = treated - chance
    totals = np.bincount(codes, w * (gaps - np.average(gaps, weights=w)))
    widening = (stdtrit(count - 1, FALSE_ALARMS / 2) / ndtri(FALSE_ALARMS / 2)) ** 2
    return float(min(totals @ totals * count / (count - 1) * widening, spread @ spread))
