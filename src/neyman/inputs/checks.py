"""Checks for data on which an estimator would be confidently wrong. They run once, before any fit."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.evidence.general import Waived
from neyman.evidence.panels import Staggered, UnlearnableGroups
from neyman.inputs import limits
from neyman.inputs.codes import require_no_codes
from neyman.inputs.identities import linear_identity
from neyman.methods.inference.variance import nested
from neyman.options.analysis import AnalysisOptions, Check
from neyman.report.sections.panels import negative_weights, unlearnable
from neyman.sample import Column, Sample, Vector

FEWEST_IN_ARM = 10
NO_ANSWER = (-1, -7, -8, -9, -99, -999, -9999, 7, 8, 9, 77, 88, 97, 98, 99, 999, 9999)
CACHED_CELLS = 50_000
SCREEN = 2_000
"""Slow checks look at this many rows first, and at the rest only if those are suspect."""


def check(sample: Sample, options: AnalysisOptions) -> list[Waived]:
    """Refuse with every problem at once. Problems that the spec waives are returned as warnings.

    In a panel, what counts is the number of treated units, which the errors allow for.
    """
    _require_usable(sample)
    tests = {name: test for name, test in CHECKS.items() if not (options.fits_exactly and name in FOR_LEARNERS)}
    found = [(name, problem) for name, test in tests.items() for problem in test(sample)]
    waived = (
        (*options.waived, "small_arm") if sample.clusters and (sample.fixed_effects or sample.time) else options.waived
    )
    if refused := [f"{problem} [check: {name}]" for name, problem in found if name not in waived]:
        rare = _rare_levels(sample) if "small_arm" not in waived else ""
        raise InputError("\n".join([*refused, "If you are sure, list a check under `waive`."]), cells=rare)
    require_no_codes(sample)
    return [Waived(name, problem) for name, problem in found]


def _require_usable(sample: Sample) -> None:
    limits.require_expandable(sample)
    for column in sample.clusters:
        if len(column.levels) < 2:
            raise InputError(f"cluster: '{column.name}' is the same in every row.")
    for column in sample.folds:
        if not 2 <= len(column.levels) <= 100:
            raise InputError(
                f"folds: '{column.name}' must assign from 2 to 100 folds, but has {len(column.levels):,} values."
            )
        if sample.clusters and not nested(sample.clusters[0], column):
            raise InputError(
                f"folds: '{column.name}' divides some clusters of '{sample.clusters[0].name}'. Keep each in one fold."
            )


def _spread(sample: Sample) -> slice:
    return slice(None, None, max(1, sample.n // SCREEN))


def _controls_at(sample: Sample, rows: np.ndarray) -> np.ndarray:
    """A line for each control. Short columns are quicker to copy whole, some at a time, than to pick from."""
    values, step = [column.values for column in sample.controls], CACHED_CELLS // sample.n
    if sample.n > SCREEN or not values:
        return np.array([line.take(rows) for line in values]).reshape(-1, len(rows))
    blocks = (np.concatenate(values[start : start + step]) for start in range(0, len(values), step))
    return np.vstack([block.reshape(-1, sample.n).take(rows, axis=1) for block in blocks])


def _copied_column(sample: Sample) -> Iterator[str]:
    """A control that is the outcome or a treatment under another name: rescaled, transformed or recoded."""
    targets = [("outcome", sample.outcome), *(("treatment", column) for column in sample.treatments)]
    picked = [_along_its_range(sample, target) for _, target in targets]
    controls = np.hsplit(_controls_at(sample, np.concatenate(picked)), len(targets))
    for (role, target), rows, values in zip(targets, picked, controls, strict=True):
        steps = np.diff(values)
        zigzags = (steps > 0).any(axis=1) & (steps < 0).any(axis=1)  # clears most numbers at once
        uneven = (np.abs(steps[:, np.diff(target.values[rows]) == 0]) > 0).any(axis=1)  # within a tie of the target
        for column, zigzag, varies in zip(
            sample.controls, np.ravel(zigzags).tolist(), np.ravel(uneven).tolist(), strict=True
        ):
            if varies or (zigzag and not (column.levels or target.levels)):
                continue
            if _mirrors(column, target, rows) and _mirrors(column, target, np.argsort(target.values)):
                yield f"The control '{column.name}' is the {role} '{target.name}' under another name. Remove it."


def _along_its_range(sample: Sample, target: Column) -> np.ndarray:
    """A few rows, from the target's lowest value to its highest."""
    rows = np.arange(sample.n)[_spread(sample)]
    if np.ptp(target.values[rows]) == 0:
        rows = np.append(rows, np.argmax(target.values != target.values[0]))
    return np.asarray(rows[np.argsort(target.values[rows])][np.linspace(0, len(rows) - 1, 48).astype(int)])


def _mirrors(column: Column, target: Column, ordered: np.ndarray) -> bool:
    x, y = column.values[ordered], target.values[ordered]
    if np.isnan(x.sum()):
        x, y = x[~np.isnan(x)], y[~np.isnan(x)]
    if len(x) < 10 or y[0] == y[-1]:
        return len(ordered) < len(column.values) and len(x) < 10
    steps = x[1:] - x[:-1]
    moves = y[1:] != y[:-1]
    if steps[~moves].any():
        return False
    if column.levels or target.levels:
        return len(np.unique(x)) == int(moves.sum()) + 1 < len(x)
    if (steps[moves] > 0).all() or (steps[moves] < 0).all():
        return True
    # A copy that was rounded keeps the order, with ties.
    return bool(((steps >= 0).all() or (steps <= 0).all()) and np.count_nonzero(steps) >= 9)


def _cut_off(sample: Sample) -> Iterator[str]:
    """A control, such as an income or a sorted file's row number, that alone tells who is treated."""
    for treatment in (column for column in sample.treatments if column.levels):
        for code in [1] if len(treatment.levels) == 2 else range(len(treatment.levels)):
            inside, outside = np.flatnonzero(treatment.values == code), np.flatnonzero(treatment.values != code)
            if min(len(inside), len(outside)) < FEWEST_IN_ARM:
                continue
            few = inside[:: max(1, len(inside) // 16)], outside[:: max(1, len(outside) // 16)]
            first, second = np.hsplit(_controls_at(sample, np.concatenate(few)), [len(few[0])])
            mixed = (first.max(axis=1) > second.min(axis=1)) & (second.max(axis=1) > first.min(axis=1))
            for column, overlaps in zip(sample.controls, mixed.tolist(), strict=True):
                if overlaps and not column.levels:
                    continue
                apart = _apart(column, *few) and _apart(column, inside, outside)
                if (
                    apart
                    and not _mirrors(column, treatment, np.argsort(treatment.values))
                    and not _is_identifier(column)
                ):
                    yield (
                        f"No overlap: the control '{column.name}' alone tells which rows have "
                        f"{treatment.name} = "
                        f"{treatment.levels[code] if len(treatment.levels) > 2 else 'treated'}, so no row has a match. "
                        "Remove it if it is a row number. If it is a cut-off, this needs a discontinuity design."
                    )


def _apart(column: Column, inside: np.ndarray, outside: np.ndarray) -> bool:
    first, second = column.values[inside], column.values[outside]
    if column.levels:
        return not np.isin(first, second).any()
    low, high = np.fmin.reduce, np.fmax.reduce
    return bool(high(first) < low(second) or high(second) < low(first))


def _is_identifier(column: Column) -> bool:
    return len(column.levels) > 20 and len(column.levels) > 0.9 * len(column.values)


def _identifier(sample: Sample) -> Iterator[str]:
    for column in filter(_is_identifier, sample.controls):
        yield (
            f"The control '{column.name}' has {len(column.levels):,} different labels in {sample.n:,} rows, "
            "like an identifier. Remove it."
        )


def _nested_control(sample: Sample) -> Iterator[str]:
    for cluster in sample.clusters:
        for column in sample.controls:
            if column.levels and nested(column, cluster):
                yield (
                    f"Each level of the control '{column.name}' lies in one cluster of '{cluster.name}', so a "
                    "held-out cluster's own effect cannot be learned. Give it under `fixed_effects`."
                )
    yield from (unlearnable(note) for note in sample.notes if isinstance(note, UnlearnableGroups))


def _small_arm(sample: Sample) -> Iterator[str]:
    for treatment in (column for column in sample.treatments if column.levels):
        counts = np.bincount(treatment.codes)
        if counts.min() < FEWEST_IN_ARM:
            arms = (
                ["untreated", "treated"] if len(counts) == 2 else [f"in arm {code + 1}" for code in range(len(counts))]
            )
            listed = ", ".join(f"{count:,} {arm}" for count, arm in zip(counts, arms, strict=True))
            yield (
                f"'{treatment.name}' has too few rows in an arm: {listed}. At least {FEWEST_IN_ARM} are needed in each."
            )


def _rare_levels(sample: Sample) -> str:
    """Among several levels, a rare one is often a typing slip."""
    rare = [
        repr(level)
        for treatment in sample.treatments
        if len(treatment.levels) > 2
        for level, count in zip(treatment.levels, np.bincount(treatment.codes), strict=True)
        if count < FEWEST_IN_ARM
    ]
    return f"The rare levels are {', '.join(rare)}." if rare else ""


def _staggered(sample: Sample) -> Iterator[str]:
    for note in sample.notes:
        if isinstance(note, Staggered) and note.risky:
            yield f"{negative_weights(note)} For the slope itself, use `method: ols`."


def _stray_codes(sample: Sample) -> Iterator[str]:
    """A yes/no column in which a survey's code for "no answer", such as 9 or −1, would count as an amount."""
    for column in (sample.outcome, *sample.treatments):
        if column.levels or column.binary or not np.isin(column.values[:50], (0, 1, *NO_ANSWER)).all():
            continue
        stray = column.values[(column.values != 0) & (column.values != 1)]
        if len(stray) < min(0.2 * sample.n, np.sum(column.values == 1) / 2) and np.isin(stray, NO_ANSWER).all():
            yield (
                f"'{column.name}' is 0 or 1 but for {len(stray):,} rows with what looks like a code for no answer. "
                "Make those missing, or leave them out with `rows`."
            )


def _repeated_rows(sample: Sample) -> Iterator[str]:
    """Most rows are copies, and far more so than when each row is given another row's outcome."""
    values = sample.outcome.values
    if sample.n > 100_000:  # one value in 64, with all of its copies
        values = values[values.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) < 1 << 58]
    if sample.clusters or sample.origin.positions is not None or len(pd.unique(values)) > 0.75 * len(values):
        return
    others = (*sample.treatments, *sample.controls)
    y, rest = _hashed(sample.outcome.values), np.zeros(sample.n, dtype=np.uint64)
    for position, column in enumerate(others):
        rest = rest * np.uint64(1_000_003) ^ _hashed(column.values)
        if position % 8 == 0 and len(pd.unique(rest)) > 0.75 * sample.n:
            return
    rows, sizes = np.unique(rest ^ y, return_counts=True)
    # Copies of a row that would be as common by chance, as in discrete data, are honest.
    shuffled = np.unique(rest ^ np.random.default_rng(0).permutation(y), return_counts=True)[1]
    copies, by_chance = sizes[sizes > 1].sum() / sample.n, shuffled[shuffled > 1].sum() / sample.n
    alone, alone_by_chance = np.count_nonzero(sizes == 1), np.count_nonzero(shuffled == 1)
    if copies > 0.5 and (copies - by_chance > 0.4 or alone * 20 + 50 < alone_by_chance):
        yield (
            f"{copies:.0%} of the rows are exact copies of another: there are only {len(rows):,} different ones in "
            f"{sample.n:,}. Errors would be too small. Give the unit as `cluster`, or remove the copies."
        )


def _hashed(values: Vector) -> np.ndarray:
    return pd.util.hash_array(values + 0.0)


CHECKS: dict[Check, Callable[[Sample], Iterator[str]]] = {
    "small_arm": _small_arm,
    "stray_codes": _stray_codes,
    "copied_column": _copied_column,
    "identity": linear_identity,
    "cut_off": _cut_off,
    "identifier": _identifier,
    "nested_control": _nested_control,
    "repeated_rows": _repeated_rows,
    "staggered": _staggered,
}
FOR_LEARNERS = ("nested_control", "staggered")
"""An exact regression needs neither: it learns nothing, and reports on staggering itself."""
