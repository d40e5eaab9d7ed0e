"""A hash of each row of a source, over the columns that are read from it, whatever their order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import xxhash
from numpy.typing import NDArray

from neyman.inputs.cells import Cells
from neyman.inputs.source import Source
from neyman.runtime.record import Feed

Hashes = NDArray[np.uint64]
SAMPLED = 1_024
ODD = np.uint64(0x9E3779B97F4A7C15)
BLOCK = 1 << 15
"""So many cells stay in the processor's cache through the steps of `_mixed`."""


class RowHashes:
    """Hashes each column that passes through `source`."""

    def __init__(self, source: Source) -> None:
        self._original = source
        self._seen: set[int] = set()
        self._waiting: dict[int, Hashes] = {}
        self._sums: Hashes = np.zeros(0, np.uint64)

    @property
    def source(self) -> Source:
        return replace(self._original, read=self._read)

    def summary(self) -> tuple[Feed, list[int]]:
        """Sums of the rows' hashes, which do not depend on their order, and the smallest hashes."""
        self._flush()
        hashes = np.sort(_mixed(self._sums.copy()))
        distinct = hashes[np.append(True, hashes[1:] != hashes[:-1])]
        sums = {"digest": f"{int(hashes.sum()):016x}", "distinct_digest": f"{int(distinct.sum()):016x}"}
        return Feed(rows=len(hashes), distinct_rows=len(distinct), **sums), hashes[:SAMPLED].tolist()

    def _read(self, positions: Sequence[int]) -> Iterator[Cells]:
        for position, cells in zip(positions, self._original.read(positions), strict=True):
            if position not in self._seen:
                self._seen.add(position)
                self._add(self._original.names[position], _bits(cells))
            yield cells

    def _add(self, name: str, values: Hashes) -> None:
        """Short columns wait for each other, since numpy takes longer to start on one than to hash it."""
        self._waiting[xxhash.xxh3_64_intdigest(name.encode(errors="replace"))] = values
        if len(self._waiting) * len(values) >= BLOCK:
            self._flush()

    def _flush(self) -> None:
        if not self._waiting:
            return
        salts, columns = np.array(list(self._waiting), np.uint64)[:, None], list(self._waiting.values())
        if not len(self._sums):
            self._sums = np.zeros(len(columns[0]), np.uint64)
        for start in range(0, len(self._sums), BLOCK):
            block = np.array([column[start : start + BLOCK] for column in columns])
            self._sums[start : start + BLOCK] += _mixed(block ^ salts).sum(axis=0)
        self._waiting = {}


def _bits(cells: Cells) -> Hashes:
    """A number has the same bits whether it is stored whole or as a float, since one blank cell changes that."""
    if isinstance(cells, np.ndarray):
        return cells.astype(np.float64, copy=False).view(np.uint64)
    if pd.api.types.is_numeric_dtype(cells.dtype) or pd.api.types.infer_dtype(cells) in ("integer", "boolean"):
        return cells.to_numpy(np.float64, na_value=np.nan).view(np.uint64)
    if pd.api.types.is_datetime64_any_dtype(cells.dtype):
        cells = cells.dt.as_unit("us")
    try:
        return np.asarray(pd.util.hash_pandas_object(cells, index=False), np.uint64)
    except TypeError:  # lists and the like, which the reading goes on to refuse by name
        return np.zeros(len(cells), np.uint64)


def _mixed(bits: Hashes) -> Hashes:
    """In place, so that each bit bears on all the others."""
    bits ^= bits >> np.uint64(32)
    bits *= ODD
    bits ^= bits >> np.uint64(29)
    bits *= ODD
    return bits
