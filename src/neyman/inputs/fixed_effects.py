"""The entries of `fixed_effects`: groups (`firm`), crossed groups (`region^year`), and own slopes (`state[year]`)."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.inputs.matching_names import Matcher
from neyman.periods import periods
from neyman.sample import Column, Reading, Slopes, Vector

_TERM = re.compile(r"(?P<groups>[^\[\]]+)(?:\[(?P<slopes>[^\[\]]+)\])?")


@dataclass(frozen=True)
class Term:
    groups: tuple[str, ...]
    slopes: tuple[str, ...] = ()


def terms_of(match: Matcher, entries: Iterable[str]) -> tuple[Term, ...]:
    """An entry is a column's name if there is such a column, and a glob only if it has no `^` or brackets."""
    terms = []
    for entry in entries:
        if entry in match.exact or not re.search(r"[\^\[]", entry) or not (parts := _TERM.fullmatch(entry.strip())):
            terms += [Term((name,)) for name in match.several("fixed_effects", [entry])]
        else:
            groups = [match.one("fixed_effects", name.strip()) for name in parts["groups"].split("^")]
            slopes = [match.one("fixed_effects", name.strip()) for name in re.findall("[^,]+", parts["slopes"] or "")]
            terms.append(Term(tuple(groups), tuple(slopes)))
    return tuple(terms)


def columns_of(terms: Iterable[Term], groupings: Mapping[str, Column], measured: Mapping[str, Column]) -> list[Column]:
    """Groups with slopes have their own levels too."""
    return list({one.name: one for term in terms for one in _columns(term, groupings, measured)}.values())


def _columns(term: Term, groupings: Mapping[str, Column], measured: Mapping[str, Column]) -> Iterator[Column]:
    groups = groupings[term.groups[0]]
    for name in term.groups[1:]:
        groups = _crossed(groups, groupings[name])
    yield groups
    for name in term.slopes:
        along = _amounts(measured[name], groups.name)
        codes = np.where(np.isnan(along), np.nan, groups.values)
        yield Slopes(f"{groups.name}[{name}]", codes, groups.levels, groups.reading, along=along, grouping=groups.name)


def _crossed(first: Column, second: Column) -> Column:
    codes, pairs = pd.factorize(first.values * len(second.levels) + second.values)
    outer, inner = np.divmod(pairs.astype(np.intp), len(second.levels))
    levels = tuple(f"{first.levels[i]}^{second.levels[j]}" for i, j in zip(outer.tolist(), inner.tolist(), strict=True))
    return Column(f"{first.name}^{second.name}", np.where(codes < 0, np.nan, codes), levels, Reading("identifier"))


def _amounts(column: Column, groups: str) -> Vector:
    """Periods count one each, however many days they have."""
    if not column.levels:
        return column.values
    if not (spans := periods(column.levels)):
        raise InputError(
            f"fixed_effects: A slope needs numbers or time, but '{column.name}' holds labels. "
            f"For an effect of each combination, write `{groups}^{column.name}`."
        )
    length = np.mean([span.end - span.start for span in spans])
    return column.mapped([round((span.start - spans[0].start) / length) for span in spans])
