"""A hash of each row of a source, over the columns that are read from it, whatever their order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neyman.inputs.cells import Cells
from neyman.inputs.source import Source
from neyman.runtime.record import Feed
from neyman.sample import digest

Hashes = NDArray[np.uint64]
SAMPLED = 1_024
ODD = np.uint64(0x9E3779B97F4A7C15)
BLOCK = 1 << 15
"""So many rows stay in the processor's cache through the steps of `_mixed`."""


class RowHashes:
    """Hashes each column that passes through `source`."""

    def __init__(self, source: Source) -> None:
        self._original = source
        self._seen: set[int] = set()
        self._sums: Hashes = np.zeros(0, np.uint64)

    @property
    def source(self) -> Source:
        return replace(self._original, read=self._read)

    def summary(self) -> tuple[Feed, list[int]]:
        """Sums of the rows' hashes, which do not depend on their order, and the smallest hashes."""
        hashes = np.sort(_mixed(self._sums.copy()))
        distinct = hashes[np.append(True, hashes[1:] != hashes[:-1])]
        sums = {"digest": f"{int(hashes.sum()):016x}", "distinct_digest": f"{int(distinct.sum()):016x}"}
        return Feed(rows=len(hashes), distinct_rows=len(distinct), **sums), hashes[:SAMPLED].tolist()

    def _read(self, positions: Sequence[int]) -> Iterator[Cells]:
        for position, cells in zip(positions, self._original.read(positions), strict=True):
            if position not in self._seen:
                self._seen.add(position)
                self._add(self._original.names[position], _numbers(cells))
            yield cells

    def _add(self, name: str, values: NDArray[Any]) -> None:
        if not len(self._sums):
            self._sums = np.zeros(len(values), np.uint64)
        salt = np.uint64(int(digest(name)[:16], 16))
        for start in range(0, len(values), BLOCK):
            block = values[start : start + BLOCK]
            bits = block if block.dtype == np.uint64 else block.astype(np.float64, copy=False).view(np.uint64)
            self._sums[start : start + BLOCK] += _mixed(bits ^ salt)


def _numbers(cells: Cells) -> NDArray[Any]:
    """A number hashes alike whether it is stored whole or as a float, since one blank cell changes that."""
    if isinstance(cells, np.ndarray):
        return cells
    if pd.api.types.is_numeric_dtype(cells.dtype) or pd.api.types.infer_dtype(cells) in ("integer", "boolean"):
        return cells.to_numpy(np.float64, na_value=np.nan)
    if pd.api.types.is_datetime64_any_dtype(cells.dtype):
        cells = cells.dt.as_unit("us")
    try:
        return pd.util.hash_pandas_object(cells, index=False).to_numpy()
    except TypeError:  # lists and the like, which the reading goes on to refuse by name
        return np.zeros(len(cells))


def _mixed(bits: Hashes) -> Hashes:
    """In place, so that each bit bears on all the others."""
    bits ^= bits >> np.uint64(32)
    bits *= ODD
    bits ^= bits >> np.uint64(29)
    bits *= ODD
    return bits
