"""Data frames that R saved with `saveRDS` or `save`."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from neyman.errors import InputError
from neyman.inputs.formats.stored import Stored, in_periods, one_table, optional
from neyman.inputs.source import Spelling
from neyman.inputs.storage import File
from neyman.inputs.value_labels import with_labels

CLASSES = ("data.frame", "factor", "Date", "POSIXct", "difftime", "integer64", "haven_labelled", "labelled")
ZOO_PERIODS = {"yearqtr": 4, "yearmon": 12}
SECONDS = {"secs": 1, "mins": 60, "hours": 3_600, "days": 86_400, "weeks": 604_800}


class Classed(NamedTuple):
    """An R value of one of those classes, left as it was stored until its column is asked for."""

    value: Any
    attributes: dict[str, Any]


def r_data(file: File, sheet: str | None) -> Stored:
    rdata = optional("rdata", "r")
    with warnings.catch_warnings(action="ignore"):  # about each class, such as a tibble's, that is not listed
        parsed = rdata.parser.parse_data(file.content())
        saved = rdata.conversion.convert(
            parsed, dict.fromkeys((*CLASSES, *ZOO_PERIODS), Classed), default_encoding="utf_8"
        )
    objects = saved if isinstance(saved, dict) else {"": saved}
    frames = {str(name): one for name, one in objects.items() if "data.frame" in _classes(one)}
    if not frames:
        raise InputError("The file holds no data frame. In R, save a table or a matrix through `as.data.frame`.")
    frame = one_table(frames, sheet)
    names = [str(name) for name in frame.attributes["names"]]

    def read(positions: Sequence[int]) -> list[pa.Array]:
        return [_column(names[j], frame.value[names[j]]) for j in positions]

    return Stored(names, read, Spelling())


def _classes(stored: Any) -> list[str]:
    return list(stored.attributes["class"]) if isinstance(stored, Classed) else []


def _column(name: str, stored: Any) -> pa.Array:
    values, attributes = stored if isinstance(stored, Classed) else (stored, {})
    if isinstance(values, list | dict) or values.size != len(values):
        raise InputError(f"'{name}' holds lists or a matrix. Give one number or label in each cell.")
    values, classes = np.ma.ravel(np.ma.asarray(values)), _classes(stored)
    if "integer64" in classes:  # the bits of whole numbers, stored as those of doubles
        values = np.ma.masked_equal(values.data.view(np.int64), np.iinfo(np.int64).min)
    if "na_values" in attributes:
        values = np.ma.masked_where(np.isin(values, attributes["na_values"]), values)
    if "na_range" in attributes:
        values = np.ma.masked_inside(values, *attributes["na_range"])
    if "factor" in classes:
        codes = pa.array(values - 1).cast(pa.int32())
        levels = ["NA" if level is None else str(level) for level in attributes["levels"]]
        return pa.DictionaryArray.from_arrays(codes, levels, ordered="ordered" in classes)
    if "Date" in classes:
        return _microseconds(values, SECONDS["days"]).cast(pa.timestamp("us"))
    if "POSIXct" in classes:
        return _moments(values, str(attributes.get("tzone", [""])[0]))
    for per_year in (ZOO_PERIODS[kind] for kind in classes if kind in ZOO_PERIODS):
        return pa.array(in_periods(pd.Series(np.round(values.filled(np.nan) * per_year)), per_year))
    if "difftime" in classes:
        return _microseconds(values, SECONDS[attributes["units"][0]]).cast(pa.duration("us"))
    column = pa.array(values.data, mask=np.ma.getmaskarray(values), from_pandas=True)
    if (codes := attributes.get("labels")) is None:
        return column
    return with_labels(column, dict(zip(codes.values.tolist(), codes[codes.dims[0]].values.tolist(), strict=True)))


def _moments(seconds: Any, zone: str) -> pa.Array:
    """The file does not say the zone of local times. Midnights give themselves away, with or without summer time."""
    clock = np.unique(np.ma.masked_invalid(seconds + SECONDS["days"] / 2).compressed() % SECONDS["days"])
    if not zone and len(clock) and not np.any(clock % 1_800) and np.ptp(clock) in (0, 3_600):
        return _microseconds(np.round(seconds / SECONDS["days"]), SECONDS["days"]).cast(pa.timestamp("us"))
    return _microseconds(seconds, 1).cast(pa.timestamp("us", zone or "UTC"))


def _microseconds(values: Any, seconds_each: int) -> pa.Array:
    return pa.array(np.ma.masked_invalid(np.round(values * (1e6 * seconds_each)))).cast(pa.int64())
