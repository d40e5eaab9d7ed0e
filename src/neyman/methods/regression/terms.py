"""The columns of a regression: treatments with their interactions or event times, and controls."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from neyman.errors import InputError
from neyman.estimation import Index
from neyman.evidence.regression import Adjustment
from neyman.methods.features import numeric
from neyman.methods.treatments import effects_of, regressors
from neyman.sample import Column, Rows, Sample, Vector

MOST_INTERACTED_LEVELS = 100


@dataclass(frozen=True, eq=False)
class Term:
    index: Index
    values: Vector
    column: str
    """The name of the column that it comes from."""
    family: str = ""
    """Terms of one family are tested together."""

    def take(self, rows: Rows) -> "Term":
        return replace(self, values=self.values[rows])


@dataclass(frozen=True, eq=False)
class Terms:
    treatments: list[Term]
    controls: list[Term]
    instruments: list[Term]

    def take(self, rows: Rows) -> "Terms":
        return Terms(*([term.take(rows) for term in group] for group in vars(self).values()))


def terms_of(sample: Sample, window: tuple[int, int] | None = None) -> Terms:
    columns = [treatment.name for treatment in sample.treatments for _ in effects_of(treatment)]
    plain = zip(effects_of(*sample.treatments), regressors(sample), columns, strict=True)
    treatments = [Term(index, one.values, column, "treatments") for index, one, column in plain]
    if window:
        treatments = list(_event_times(sample, window))
    treatments += [term for column in sample.modifiers for term in _products(treatments, column)]
    controls = {column.name: column for column in (*sample.controls, *sample.modifiers)}
    return Terms(treatments, _expanded(list(controls.values())), _expanded(sample.instruments))


def _expanded(columns: Sequence[Column]) -> list[Term]:
    return [
        Term(Adjustment(part.name), part.values, column.name, column.name if column.levels else "")
        for column in columns
        for part in _parts(column)
    ]


def _parts(column: Column) -> list[Column]:
    """A category's first level, in the order of numbers or of the alphabet, is its baseline."""
    if not column.levels:
        return list(numeric(column))
    labels = [(len(level), level) if level.isdecimal() else (np.inf, level.casefold()) for level in column.levels]
    return [column.among(code) for code in sorted(range(len(labels)), key=labels.__getitem__)[1:]]


def _products(treatments: Sequence[Term], column: Column) -> Iterator[Term]:
    if len(column.levels) > MOST_INTERACTED_LEVELS:
        raise InputError(
            f"interact: '{column.name}' has {len(column.levels):,} levels; the limit is {MOST_INTERACTED_LEVELS}."
        )
    for part in _parts(column):
        for treatment in treatments:
            index = replace(treatment.index, name=f"{treatment.index.name} × {part.name}", group=part.name)
            yield Term(index, treatment.values * part.values, column.name, f"interactions with {column.name}")


def _event_times(sample: Sample, window: tuple[int, int]) -> Iterator[Term]:
    assert sample.event_time is not None
    treatment, since = sample.treatments[0], sample.event_time.values.clip(*window)
    if not np.any(since >= 0):
        raise InputError("event_window: No treated row is left.")
    for time in np.unique(since[~np.isnan(since) & (since != -1)]).astype(int).tolist():
        index = Index(f"{treatment.name}, period {time:+d}", event_time=time)
        family = "periods before treatment" if time < 0 else "periods of treatment"
        yield Term(index, 1.0 * (since == time), treatment.name, family)
