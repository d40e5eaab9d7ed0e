"""Numbers as people write them. A spelling with two readings is refused, never guessed."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from neyman.errors import InputError
from neyman.sample import Vector

CURRENCIES = {"$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR"}
_CURRENCY = rf"[{''.join(CURRENCIES)}]|\b(?:{'|'.join(CURRENCIES.values())}|CHF)\b"
_SPACES = "[ \u00a0\u202f\u2009'’]"
GLANCE = 1_000
IN_DOUBT = "?"
"""The mark of a file with semicolons, which often has decimal commas, when no cell settles it."""


def plain_numbers(texts: pd.Series, mark: str, not_available: Sequence[str]) -> Vector | None:
    """The quick way, for a column that holds nothing but numbers as a program writes them. Any other gets None."""
    glance = texts.iloc[:: max(1, len(texts) // GLANCE)].dropna()
    glance = glance[~glance.isin(not_available)]
    if glance.empty or not glance.str.fullmatch(rf"-?\d+(?:[{mark or '.'}]\d+)?(?:[eE][-+]?\d+)?").all():
        return None
    fractions = bool(glance.str.contains("[.,]").any())
    if fractions and not (mark and _proves(glance, mark).any()):
        return None
    cells = pa.array(texts)
    if mark == ",":  # a point becomes something that no cast reads
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "!"), ",", ".")
    with suppress(pa.ArrowInvalid):
        try:
            numbers = cells.cast(pa.float64())
        except pa.ArrowInvalid:
            numbers = pc.if_else(pc.is_in(cells, pa.array(not_available)), None, cells).cast(pa.float64())
        if fractions or not pc.any(pc.match_substring_regex(cells, r"^0\d|\.")).as_py():
            return np.asarray(numbers, dtype=np.float64)
    return None


def numbers(name: str, cells: pd.Series, mark: str, *, given: bool) -> tuple[pd.Series, str]:
    """Each cell's number or NaN, and the decimal mark. Currencies, grouping, brackets and percentages are read.

    `mark` is the one that was `given`, or else the one that the rest of the file suggests, if any.
    """
    bare = _bare(cells)
    by_point, by_comma = _read(bare, "."), _read(bare, ",")
    if by_point.count() != by_comma.count():
        mark = "." if by_point.count() > by_comma.count() else ","
    elif not (given or by_point.equals(by_comma)):
        mark = _settled_mark(cells, bare, mark)
        if not mark:
            raise InputError(
                f"The numbers in '{name}' can be read with a decimal point or a decimal comma. "
                "Say which: `decimal: '.'` or `decimal: ','`.",
                cells=f"One is {cells[by_point.ne(by_comma) & by_point.notna()].iloc[0]!r}.",
            )
    found = by_comma if mark == "," else by_point
    percent = cells.str.contains("%", regex=False)
    if found.count() * 2 > len(cells):
        _require_one_unit(name, cells[found.notna()], bool(found[~percent].abs().max() > 1 and percent.any()))
    return found.where(~percent, found / 100), mark.strip(IN_DOUBT)


def _settled_mark(cells: pd.Series, bare: pd.Series, suggested: str) -> str:
    """For cells like 1.234, each of which has two readings or no mark. It is empty if the doubt remains."""
    sign = "," if bare.str.contains(",").any() else "."
    if suggested == IN_DOUBT:
        return ""
    if suggested and suggested != sign:
        return suggested
    marked, small = bare.str.contains(sign, regex=False), bare.str.fullmatch(r"[-+]?[1-9]\d{0,2}").any()
    zeros = bare[marked].str.endswith("0")
    padded = (small and zeros.any()) or (not suggested and zeros.mean() > 0.5)  # whoever writes 950 writes 1.2
    foreign = cells.str.contains("€|EUR" if sign == "." else "[$£]|USD|GBP").any()
    if padded or foreign:
        return ""
    return suggested or ("." if sign == "." and not small else "")


def _require_one_unit(name: str, cells: pd.Series, percent_beside_amounts: bool) -> None:
    if percent_beside_amounts:
        raise InputError(f"Only some of the numbers in '{name}' have a % sign. Write all of them in one way.")
    signs = cells[cells.str.contains(_CURRENCY)].str.replace(f"^.*?({_CURRENCY}).*$", r"\1", regex=True).unique()
    if len(found := sorted({CURRENCIES.get(sign, sign) for sign in signs})) > 1:
        raise InputError(f"'{name}' mixes currencies ({', '.join(found)}). Convert its amounts to one.")


def decimal_mark(columns: Sequence[object]) -> str:
    """The mark that the first rows prove, as 0,5 proves a comma; none if they prove both, or neither."""
    texts = [column for column in columns if isinstance(column, pd.Series) and column.dtype.kind == "O"]
    if not texts:
        return ""
    heads = [column.iloc[: 500 if len(texts) <= 100 else 20] for column in texts]
    bare = _bare(pd.concat(heads, ignore_index=True).dropna().astype("str").str.strip())
    proved = [mark for mark in ".," if _proves(bare, mark).any()]
    return proved[0] if len(proved) == 1 else ""


def _proves(bare: pd.Series, mark: str) -> pd.Series:
    return bare.str.fullmatch(_pattern(mark)) & ~bare.str.fullmatch(_pattern("," if mark == "." else "."))


def _bare(cells: pd.Series) -> pd.Series:
    bare = cells.str.replace("−", "-").str.replace(rf"\s*(?:{_CURRENCY}|%)\s*", "", regex=True)
    bare = bare.str.replace(r"^\((.*)\)$", r"-\1", regex=True).str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    return bare.str.removeprefix("'").str.replace(_SPACES, "_", regex=True)


def _pattern(mark: str) -> str:
    group = "[,_]" if mark == "." else "[._]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}})"
    return rf"[-+]?(?:(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?|[iI]nf(?:inity)?)"


def _read(bare: pd.Series, mark: str) -> pd.Series:
    valid = bare[bare.str.fullmatch(_pattern(mark))]
    plain = valid.str.replace("[,_]" if mark == "." else "[._]", "", regex=True).str.replace(",", ".")
    return plain.astype(np.float64).reindex(bare.index)
