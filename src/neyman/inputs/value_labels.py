"""Variables from Stata, SPSS and R that hold codes with labels. Both count: `sex == 2` and `sex == 'female'`.

They travel from the file, and through a snapshot, as an ordered category with levels such as `2 [female]`.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from neyman.inputs.cells import YES_NO, Cells, label
from neyman.sample import Vector

_LEVEL = re.compile(r"(-?\d+(?:\.\d+)?) \[(.*)\]", re.DOTALL)
_NO_ANSWER = re.compile(
    r"refus|don.?t know|do not know|missing|no (answer|response)|not (app|asked|ascert|stated|reported|in universe)|"
    r"inapp|unknown|^(n/?a|dk|niu|iap)$",
    re.IGNORECASE,
)


def with_labels(column: pa.Array, labels: Mapping[Any, str]) -> pa.Array:
    """A variable whose every value has a label keeps both. In any other, a code for no answer is missing."""
    if not labels:
        return column
    codes = sorted(code for code in column.unique().to_pylist() if code not in (None, ""))
    if amounts := [code for code in codes if code not in labels]:
        absent = [code for code in codes if code in labels and _is_no_amount(code, labels[code], amounts)]
        return pc.if_else(pc.is_in(column, pa.array(absent, column.type)), None, column)
    uses = Counter(labels[code] for code in codes)
    texts = [labels[code] if uses[labels[code]] == 1 else f"{labels[code]} ({label(code)})" for code in codes]
    levels = [
        text if isinstance(code, str) else f"{label(code)} [{text}]" for code, text in zip(codes, texts, strict=True)
    ]
    positions = pc.index_in(column, pa.array(codes, column.type))
    return pa.DictionaryArray.from_arrays(positions, pa.array(levels, pa.string()), ordered=True)


def _is_no_amount(code: Any, text: str, amounts: list[Any]) -> bool:
    """By its label, or in any language if it is below zero among amounts that never are."""
    if _NO_ANSWER.search(text):
        return True
    return not isinstance(code, str) and code <= -7 and code == int(code) and amounts[0] >= 0


@dataclass(frozen=True, eq=False)
class Labelled:
    categories: pd.Series
    """Of the labels alone."""
    code_of: dict[str, float]

    @classmethod
    def of(cls, cells: Cells) -> Self | None:
        if not (isinstance(dtype := cells.dtype, pd.CategoricalDtype) and dtype.ordered and len(dtype.categories)):
            return None
        if not all(_LEVEL.fullmatch(str(level)) for level in dtype.categories):
            return None
        code_of = {text: float(code) for level in dtype.categories for code, text in _LEVEL.findall(level)}
        if len(code_of) < len(dtype.categories):  # stacked files may give one label two codes
            return None
        return cls(pd.Series(cells).cat.rename_categories(list(code_of)), code_of)

    @property
    def codes(self) -> Vector:
        return np.append(list(self.code_of.values()), np.nan)[self.categories.cat.codes]

    @property
    def says_yes_or_no(self) -> bool:
        return {text.strip().lower() for text in self.code_of} <= YES_NO.keys()

    def cells(self, *, as_amounts: bool) -> Cells:
        """Yes and no go by their labels, whatever their codes. Any other 0/1 stays 0/1."""
        if self.says_yes_or_no or not (as_amounts or set(self.code_of.values()) <= {0, 1}):
            return self.categories
        answers = [np.nan if _NO_ANSWER.search(text) and as_amounts else code for text, code in self.code_of.items()]
        return np.append(answers, np.nan)[self.categories.cat.codes]

    def code(self, text: str) -> float | None:
        """Of a label, in any case. Any word for yes or no stands for this variable's own."""
        wanted = text.strip().lower()
        for own, code in self.code_of.items():
            if own.strip().lower() == wanted or YES_NO.get(own.strip().lower(), -1) == YES_NO.get(wanted):
                return code
        return None

    def as_read(self, level: str) -> str:
        """A level that a spec names by its code or its label, as `cells` will have it."""
        by_code = {label(code): text for text, code in self.code_of.items()}
        if set(by_code) <= {"0", "1"} and not self.says_yes_or_no:
            return level if (code := self.code(level)) is None else label(code)
        return level if level in self.code_of else by_code.get(level.removesuffix(".0"), level)
