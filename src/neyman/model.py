"""A fitted causal forest that predicts for new rows, and its file.

The file is a NumPy archive without pickle: a JSON header, which has the format's version, and plain arrays.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, Literal
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, TypeAdapter

from neyman.errors import InputError
from neyman.inputs.columns import Reader, asked_for
from neyman.inputs.definitions import Definitions
from neyman.inputs.matching_names import Matcher, renamed
from neyman.inputs.opening import open_source
from neyman.methods.trees import support
from neyman.methods.trees.bins import Bins, View, binned
from neyman.methods.trees.causal import Forest
from neyman.methods.trees.storage import Arrays, forest_from, forest_to
from neyman.methods.trees.support import Range
from neyman.runtime import threads as cores
from neyman.runtime.home import folder
from neyman.sample import Mask, Matrix, Reading, Rows

FILE = "forest.npz"
FORMAT = 1


class Header(BaseModel):
    """How new rows are read, and what their effects are effects of."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    format: int = FORMAT
    outcome: str
    treatment: str
    levels: dict[str, tuple[str, ...]]
    """Of each modifier, in order. A number has none."""
    ranges: list[Range]
    bounded: bool
    """Whether effects are differences of probabilities."""
    decimal: str
    dates: str
    readings: dict[str, Reading] = {}
    """How each column's cells were read. Forests from release 0.1.0 have none."""
    define: dict[str, str] = {}
    unit: str | None = None
    time: str | None = None
    day: date | None = None

    def definitions(self, names: list[str]) -> Definitions:
        """New rows may bring a defined column itself, in place of the columns that it is made from."""
        match, expressions = Matcher([*names, *self.define]), {}
        for name, text in self.define.items():
            expression = match.expression(f"define.{name}", text)
            if name not in names or set(expression.columns.values()) <= set(names):
                expressions[name] = expression
        return Definitions(expressions, self.unit, self.time, self.day)


@dataclass(frozen=True, eq=False)
class EffectModel:
    header: Header
    views: tuple[View, ...]
    forest: Forest
    variation: Forest

    def predict(self, data: Any, threads: int | Literal["auto"] = "auto") -> pd.DataFrame:
        """`cate`, `se` and `supported` for each row of a frame or file.

        A row is not supported if a value is out of range, a level is new, a cell is missing where none was, or the
        treatment hardly varied among similar rows.
        """
        bins, within = self.read(data)
        with cores.single_threaded_blas(), ThreadPoolExecutor(cores.count(threads)) as pool:
            parts = list(pool.map(self.columns, [bins[block] for block in self.forest.blocks(len(bins))]))
        index = data.index if isinstance(data, pd.DataFrame) else pd.RangeIndex(len(bins))
        return as_table(parts, index, within)

    def read(self, data: Any) -> tuple[Bins, Mask]:
        """The rows' bins, and whether each is within the training data's ranges."""
        header = self.header
        source = renamed(open_source(data), [*header.levels, *header.readings])
        asked, definitions = asked_for(header.decimal, header.dates), header.definitions(source.names)
        values = Reader(source, asked, header.readings, definitions, new_rows=True).like_before(header.levels)
        return binned(self.views, values, len(values[0])), support.within(self.header.ranges, values)

    def columns(self, bins: Bins, units: Rows | None = None) -> Matrix:
        """Effects, errors, and whether the treatment varies; out of bag, given the training rows' `units`."""
        cate, se = self.forest.effects(bins, units)
        return np.array([cate.clip(-1, 1) if self.header.bounded else cate, se, support.varies(self.variation, bins)])

    def save(self, path: str | Path) -> None:
        views = [(view.source, view.edges.tolist(), view.level, view.missing) for view in self.views]
        texts = {"header": self.header.model_dump_json().encode(), "views": TypeAdapter(list[Any]).dump_json(views)}
        arrays: Arrays = {name: np.frombuffer(text, np.uint8) for name, text in texts.items()}
        for part, forest in (("forest", self.forest), ("variation", self.variation)):
            bare = replace(forest, groups=[replace(group, drawn=group.drawn[:0]) for group in forest.groups])
            arrays |= {f"{part}.{name}": array for name, array in forest_to(bare).items()}
        with Path(path).open("wb") as stream:
            np.savez(stream, allow_pickle=False, **arrays)


def as_table(parts: list[Matrix], index: pd.Index, within: Mask | bool = True) -> pd.DataFrame:
    cate, se, varies = np.hstack([np.empty((3, 0)), *parts])
    return pd.DataFrame({"cate": cate, "se": se, "supported": (varies > 0) & within}, index=index)


def load_forest(source: str | Path) -> EffectModel:
    """A saved causal forest, given its file, the folder that holds it, or its run's id."""
    given = Path(source).expanduser()
    place = given if given.exists() else folder("runs") / given
    if not (path := given if given.is_file() else place / FILE).is_file():
        advice = f"Give {FILE}, its folder, or a causal_forest run's id."
        raise InputError(f"There is no saved forest at '{source}'. {advice}")
    try:
        with np.load(path, allow_pickle=False) as archive:
            text = archive["header"].tobytes()
            if (found := TypeAdapter(dict[str, Any]).validate_json(text)["format"]) != FORMAT:
                raise InputError(f"'{source}' has format {found}, and this Neyman reads format {FORMAT}.")
            listed = TypeAdapter(list[Any]).validate_json(archive["views"].tobytes())
            views = tuple(View(column, np.array(edges), level, missing) for column, edges, level, missing in listed)
            forests = (
                forest_from({name[len(part) :]: archive[name] for name in archive if name.startswith(part)}, len(views))
                for part in ("forest.", "variation.")
            )
            return EffectModel(Header.model_validate_json(text), views, *forests)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, IndexError, EOFError, BadZipFile) as error:
        raise InputError(f"'{source}' is not a saved forest, or is damaged.") from error


@dataclass(frozen=True)
class _Served:
    model: EffectModel

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        return self.model.predict(model_input)


def _load_pyfunc(path: str) -> _Served:
    """MLflow's hook for a `loader_module`."""
    return _Served(load_forest(path))
