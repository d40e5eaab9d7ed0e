"""Specs that an earlier release stored. Format 1 lists every key of every method, whether it was read or not."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from neyman.errors import InputError
from neyman.runtime.record import FORMAT, Record
from neyman.spec import Spec

SCHEDULE_TAG, FORMAT_TAG = "neyman", f"neyman.format:{FORMAT}"
"""On each schedule and its flow runs. One that lacks the second is of format 1."""
OF_THIS_MACHINE = ("out", "history", "origin", "executor", "gates", "accept", "on_failure", "sheet", "query")


def current_spec(record: Record) -> dict[str, Any]:
    """The record's spec as this release would list it. The record itself stays as it was sealed."""
    if record.format < FORMAT and not record.is_study:
        with suppress(InputError):  # a grid may hold Python objects, of which the record has only the names
            return Spec.of(record.spec, stored=True).shareable()
    return record.spec


def spec_to_repeat(record: Record) -> dict[str, Any]:
    """The record's spec, with the keys that ask for what its own release did by default."""
    keys = dict(record.spec)
    if record.format < FORMAT:
        if keys.get("missing") == "auto":
            keys["missing"] = "drop"
        if keys.get("fixed_effects") and not keys.get("cluster") and "cluster" not in (keys.get("grid") or ()):
            keys["cluster"] = ["none"]
    return keys


def lists_every_key(keys: Mapping[str, Any]) -> bool:
    """Whether an analysis file came in an archive of format 1. No method reads even two of these keys."""
    return {"variance_neighbours", "tree_depth", "partial_out", "representer", "compare_with", "select"} <= keys.keys()


def as_analysis_file(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A stored spec, with only the keys that an archive's analysis file may have."""
    spec = Spec.of(stored, stored=True)
    keys = {key: value for key, value in spec.shareable().items() if key not in OF_THIS_MACHINE}
    read = {"method", *(key for analysis in spec.analyses for key in analysis.method.keys)}
    keys["grid"] = {key: values for key, values in keys["grid"].items() if key in read}
    if "folds" not in read:
        keys["exclude"] = [*keys.get("exclude", ()), *keys.pop("folds", ())]  # a column of folds is no control
    return keys
