"""Which columns are periods, and their order."""

import re

import numpy as np

from neyman.errors import InputError
from neyman.period_labels import label_numbers
from neyman.periods import periods
from neyman.sample import Column, Rows, Sample, Vector

_TIME_WORDS = re.compile(
    r"t|(time|period|year|yr|yy|fyear|quarter|qtr|yq|month|ym|week|wk|day|date|hour|wave|round|season|dow)s?(id)?"
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[./]\d\d?[./]\d{4}")


def is_time(column: Column, sample: Sample) -> bool:
    """By its role, its reading, an English word in its name, or labels that are all recent years or other periods."""
    if column.reading.meaning == "time" or (sample.time and column.name == sample.time.name):
        return True
    if sample.unit and column.name == sample.unit.name:
        return False
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", column.name)
    if any(_TIME_WORDS.fullmatch(word.lower()) for word in words):
        return True
    labels = column.levels[:200]
    if labels and all(label.isdecimal() for label in labels):
        return all(1800 <= int(label) <= 2100 for label in labels)
    return bool(labels) and (all(map(_DATE.fullmatch, labels)) or periods(labels) is not None)


def _moments_of(column: Column) -> Vector | None:
    """A number for each row that puts it in time's order, unless the labels have no known one."""
    if not column.levels:
        return column.values
    if spans := periods(column.levels):
        return column.mapped([span.start for span in spans])
    if numbers := label_numbers(column.levels):
        return column.mapped(numbers)
    return column.values if column.reading.meaning == "time" else None  # an ordered category


def period_numbers(time: Column) -> Rows:
    """Each row's place among the periods that the sample has, from 0."""
    if (moments := _moments_of(time)) is None:
        raise InputError(f"time: The order of the labels in '{time.name}' is unknown. Give numbers or dates.")
    if missing := np.count_nonzero(np.isnan(moments)):
        raise InputError(f"time: '{time.name}' is missing in {missing:,} rows. Use `missing: drop`.")
    return np.searchsorted(np.unique(moments), moments)
