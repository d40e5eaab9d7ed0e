"""Finding the columns that a spec's names and globs mean."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Set
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache

from neyman.errors import InputError, suggest
from neyman.inputs.expressions.syntax import Expression, parse
from neyman.inputs.source import Source

_NO_NAME = re.compile(r"|Unnamed: \d+|__index_level_\d+__")
"""How a saved frame's index comes back. No glob matches it."""


@dataclass(eq=False)
class Matcher:
    """It collects every mismatch, so that they can be refused at once."""

    names: list[str]
    problems: list[str] = field(default_factory=list)
    globbed: dict[str, set[str]] = field(default_factory=dict)
    """By key, the columns that only a glob gave it."""

    @cached_property
    def exact(self) -> set[str]:
        return set(self.names)

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.names:
            found.setdefault(_folded(name), []).append(name)
        return found

    def one(self, key: str, written: str) -> str:
        """The column with this name, exactly or else ignoring case, spaces and underscores."""
        if written in self.exact:
            return written
        same = self._by_folded.get(_folded(written), [])
        if len(set(same)) > 1:
            self.problems.append(f"{key}: '{written}' could be any of the columns {', '.join(same)}.")
        if not same:
            hint = suggest(written, filter(None, self.names), most=0)
            self.problems.append(f"{key}: The data have no column '{written}'. {hint}".strip())
        return same[0] if same else written

    def several(self, key: str, patterns: Iterable[str], skip: Set[str] = frozenset()) -> tuple[str, ...]:
        """Each pattern is a name, or else a glob, which leaves out those to `skip`."""
        found, named = [], set()
        for pattern in patterns:
            if pattern in self.exact or _folded(pattern) in self._by_folded or not (matches := self._glob(pattern)):
                found.append(name := self.one(key, pattern))
                named.add(name)
            else:
                found += [name for name in matches if name not in skip]
        self.globbed[key] = set(found) - named
        return tuple(dict.fromkeys(found))

    def expression(self, key: str, text: str) -> Expression:
        parsed = parse(key, text)
        return parsed.renamed({name: self.one(key, name) for name in parsed.columns.values()})

    def require_no_problem(self) -> None:
        if self.problems:
            unknown = any("have no column" in problem and "Did you" not in problem for problem in self.problems)
            listing = f"Its columns are: {', '.join(self.names[:30])}{', ...' if len(self.names) > 30 else ''}."
            # Without a header, names are cells.
            raise InputError("\n".join(dict.fromkeys(self.problems)), cells=listing if unknown else "")

    def _glob(self, pattern: str) -> list[str]:
        folded = _folded(pattern)
        return [name for name in self.names if fnmatchcase(_folded(name), folded) and not _NO_NAME.fullmatch(name)]


def renamed(source: Source, known: Iterable[str]) -> Source:
    """With the names that it lacks given to its columns that differ from them only in case, spaces or underscores."""
    counts = Counter(map(_folded, source.names))
    lacking = {_folded(name): name for name in set(known) - set(source.names) if counts[_folded(name)] == 1}
    return replace(source, names=[lacking.get(_folded(name), name) for name in source.names])


@lru_cache(200_000)
def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
