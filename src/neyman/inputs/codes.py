"""Whole numbers that act as labels, such as product numbers, and must not be read as amounts.

A control is refused only if both readings are plausible and give different answers. Labels are plausible if its name
says so, or if neighbouring values have unrelated effects. Those of an age or a count change smoothly, or one way.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from neyman.errors import InputError
from neyman.inputs.dates import numbers_as_dates
from neyman.inputs.names import hint_of
from neyman.methods.heterogeneity.limits import MOST_VALUES
from neyman.methods.label_shift import shift_by_labels
from neyman.methods.treatments import regressors
from neyman.sample import Column, Rows, Sample, Vector

MOST_ROWS, MOST_UNNAMED = 20_000, 200
FEWEST_UNNAMED_LEVELS = 5
"""Fewer values, with any effects at all, lie on some gentle curve."""
ROUGH = 0.35
"""The share of the levels' differences that no smooth or monotone curve explains. For labels it is about 1."""
ADVICE = "List it under `categorical` if it holds labels, or under `numeric` if it holds amounts."


def require_no_codes(sample: Sample) -> None:
    many_groups = tuple(column for column in sample.groups if len(pd.unique(column.values)) > MOST_VALUES)
    as_amounts = {"treatment": sample.treatments, "instrument": sample.instruments}
    as_amounts |= {"column": many_groups + sample.projection}
    problems = [
        f"The {role} '{column.name}' is named like a code, but would be read as an amount. {ADVICE}"
        for role, columns in as_amounts.items()
        for column in filter(_open_to_doubt, columns)
        if hint_of(column.name) == "code"
    ]
    suspects = list(filter(_open_to_doubt, {one.name: one for one in sample.controls + sample.keep}.values()))
    for column in suspects:
        if hint_of(column.name) or len(suspects) <= MOST_UNNAMED:
            problems += _judged(column, sample)
    if problems:
        raise InputError("\n".join(problems))


def _open_to_doubt(column: Column) -> bool:
    if column.sum_of_squares % 1 > 0 or column.levels or column.reading.meaning != "number" or column.reading.declared:
        return False
    first = column.values[:100]
    return not np.any((first % 1 > 0) | (first < 0)) and hint_of(column.name) != "amount"


def _judged(column: Column, sample: Sample) -> Iterator[str]:
    hint, rows = hint_of(column.name), _some_rows(column.values)
    codes, values = pd.factorize(column.values[rows], sort=True)
    if np.any(values % 1) or not (3 if hint else FEWEST_UNNAMED_LEVELS) <= len(values) <= len(rows) / 1.5:
        return
    if not hint and not _could_be_codes(values):
        return
    y, causes = sample.outcome.values[rows], (*regressors(sample)[:3], *sample.instruments[:1])
    for d in (cause.values[rows] for cause in causes):
        if hint or _acts_as_labels(codes, values, y, d):
            others = [one.take(rows) for one in (*sample.fixed_effects, *sample.controls) if one.name != column.name]
            if (moved := shift_by_labels(codes, values, y, d, others)) > (1.5 if hint == "code" else 2.0):
                yield (
                    f"The whole numbers in the control '{column.name}' act as labels: giving each of them its own "
                    f"effect moves a linear estimate by {moved:.1f} standard errors. {ADVICE} Many small groups "
                    "belong under `fixed_effects`."
                )
                return


def _some_rows(values: Vector) -> Rows:
    """Of a long column, all the rows of some of its values if those are many, so that each still repeats."""
    rows = np.flatnonzero(~np.isnan(values))
    if (step := len(rows) // MOST_ROWS) < 2:
        return rows
    drawn = np.sort(np.random.default_rng(0).choice(rows, MOST_ROWS))
    if len(pd.unique(values[drawn])) < MOST_ROWS / 10:
        return np.unique(drawn)
    return np.asarray(rows[pd.util.hash_array(values[rows]) % np.uint64(step) == 0])


def _could_be_codes(values: Vector) -> bool:
    """Codes are numbered in turn, or are all of one length. Years, dates and round hundreds are not codes."""
    step = np.gcd.reduce(np.diff(values).astype(np.int64))
    in_turn = len(values) >= 0.7 * (values[-1] - values[0]) / step
    of_one_length = values[0] >= 100 and len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}")
    years = numbers_as_dates(values) is not None and (values[0] > 9999 or 1900 <= values[0] <= values[-1] <= 2050)
    return bool((in_turn or of_one_length) and step <= 10 and not years)


def _acts_as_labels(codes: Rows, values: Vector, y: Vector, d: Vector) -> bool:
    shares = [_rough_share(codes, values, target) for target in (d, y)]
    return min(shares) > 0 and max(shares) > ROUGH


def _rough_share(codes: Rows, values: Vector, target: Vector) -> float:
    """Mean squares of the levels' means about the best simple curve, over those about their mean; 0 if by chance."""
    counts, levels = np.bincount(codes), len(values)
    means = np.bincount(codes, target) / counts
    noise = np.sum((target - means[codes]) ** 2) / (len(codes) - levels) + 1e-12 * target.var() + 1e-300
    total = counts @ (means - target.mean()) ** 2 / (levels - 1)
    place, degree = (values - values.mean()) / np.ptp(values), 2 if levels < 10 else 3
    curve = np.polynomial.Polynomial.fit(place, means, degree, w=np.sqrt(counts))(place)
    about_curve = counts @ (means - curve) ** 2 / (spare := levels - degree - 1)
    if chdtrc(spare, spare * about_curve / noise) > 1e-3 or total <= noise:
        return 0.0
    between_neighbours = np.mean(np.diff(means) ** 2 / (1 / counts[1:] + 1 / counts[:-1]))
    about_steps = min(_about_steps(means, counts), _about_steps(-means, counts)) / (levels - 1)
    return float(max(min(about_curve, between_neighbours, about_steps) - noise, 1e-9 * noise) / (total - noise))


def _about_steps(means: Vector, counts: Rows) -> float:
    """The squares left by steps that only rise, or, where the levels are many, that rise to a peak and then fall."""
    from scipy.optimize import isotonic_regression  # slow to import, and seldom reached

    peak = int(means.argmax()) if len(means) >= 10 else len(means)
    steps = [isotonic_regression(means[:peak], weights=counts[:peak]).x] if peak else []
    if peak < len(means):
        steps.append(isotonic_regression(means[peak:], weights=counts[peak:], increasing=False).x)
    return float(counts @ (means - np.concatenate(steps)) ** 2)
