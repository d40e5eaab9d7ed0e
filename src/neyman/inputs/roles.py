"""Which of the source's columns play which role."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, cached_property, lru_cache
from typing import Literal

from neyman.errors import InputError, suggest
from neyman.inputs.filter import Filter, parse
from neyman.options.analysis import AnalysisOptions
from neyman.spec import Analysis

Role = Literal[
    "outcome", "treatment", "instruments", "fixed_effects", "cluster", "weights", "folds", "propensity", "controls",
    "modifiers", "groups", "projection", "keep", "mediator", "time", "unit", "benchmark", "placebo", "categorical",
    "rows",
]  # fmt: skip
"""The keys that name columns."""
ByRole = dict[Role, tuple[str, ...]]
APART: tuple[Role, ...] = ("outcome", "treatment", "instruments")
"""No column may have two of these roles, nor one of them and be a control."""
SINGLE: tuple[Role, ...] = ("mediator", "time", "unit")
"""Each is one column, which is then no control."""
BESIDE_CONTROLS: tuple[Role, ...] = ("modifiers", "groups", "projection", "keep", *SINGLE, "benchmark", "placebo")
"""Their missing values are treated as a control's are."""
GROUPINGS: tuple[Role, ...] = ("fixed_effects", "cluster", "folds", "unit")


@dataclass(frozen=True)
class Named:
    by_role: ByRole
    """The source's own names, with globs expanded."""
    filter: Filter | None

    @cached_property
    def used(self) -> list[str]:
        """The columns to read."""
        return list(
            dict.fromkeys(name for role, names in self.by_role.items() if role != "categorical" for name in names)
        )


def resolve(analysis: Analysis, names: list[str]) -> Named:
    """Match the analysis's names and globs with the source's, and refuse every mismatch at once."""
    problems: list[str] = []
    exact = set(names)

    @cache
    def by_folded() -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in names:
            found.setdefault(_folded(name), []).append(name)
        return found

    def match(key: str, pattern: str) -> tuple[list[str], bool]:
        if pattern in exact:
            return [pattern], False
        same = by_folded().get(_folded(pattern), [])
        if len(set(same)) > 1:
            problems.append(f"{key}: '{pattern}' could be any of the columns {', '.join(same)}.")
        globbed = not same and key not in ("outcome", "weights", "propensity", "rows")
        found = (
            [name for name in names if name and fnmatchcase(_folded(name), _folded(pattern))] if globbed else same[:1]
        )
        if not found:
            known = [name for name in names if name]
            problems.append(f"{key}: The data have no column '{pattern}'. {suggest(pattern, known, most=0)}".strip())
        return found, globbed

    def expand(key: str, patterns: str | tuple[str, ...] | None, skip: frozenset[str] = frozenset()) -> tuple[str, ...]:
        matches = (match(key, pattern) for pattern in ((patterns,) if isinstance(patterns, str) else patterns or ()))
        found = [name for names, globbed in matches for name in names if not (globbed and name in skip)]
        return tuple(found if key == "rows" else dict.fromkeys(found))

    options, by_role = analysis.options, ByRole()
    for role in (*APART, "fixed_effects", "cluster", "weights"):
        by_role[role] = expand(role, getattr(options, role))
    by_role["folds"] = expand("folds", analysis.fold_columns)
    by_role["propensity"] = expand("propensity", options.propensity) if isinstance(options.propensity, str) else ()
    excluded = frozenset(expand("exclude", options.exclude))
    taken = frozenset(name for found in by_role.values() for name in found) | excluded
    controls = () if _chooses_controls(options, names) else options.controls
    by_role["controls"] = tuple(name for name in expand("controls", controls, taken) if name not in excluded)
    for role in (*BESIDE_CONTROLS, "categorical"):
        by_role[role] = expand(role, getattr(options, role, ()), taken)
    row_filter = parse(options.rows) if options.rows else None
    by_role["rows"] = expand("rows", row_filter.names) if row_filter else ()

    if len(exact) < len(names):
        counts = Counter(names)
        repeated = (name for name in Named(by_role, row_filter).used if counts[name] > 1)
        problems += [f"The data have {counts[name]} columns called '{name}'. Rename them." for name in repeated]
    problems += [
        f"{role}: Expected one column, found {len(by_role[role])}." for role in SINGLE if len(by_role[role]) > 1
    ]
    exclusive: tuple[Role, ...] = (*APART, "controls", "fixed_effects")
    for name in (name for role in APART for name in by_role[role]):
        if len(both := [role for role in exclusive if name in by_role[role]]) > 1:
            problems.append(f"'{name}' is given as both `{both[0]}` and `{both[1]}`. Remove it from one.")
    if problems:
        unknown = any("have no column" in problem and "Did you" not in problem for problem in problems)
        listing = f"Its columns are: {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}." if unknown else ""
        raise InputError("\n".join(dict.fromkeys(problems)), cells=listing)  # without a header, names are cells
    return Named(_settled(by_role, options, names, sorted(excluded)), row_filter)


def _chooses_controls(options: AnalysisOptions, names: Sequence[str]) -> bool:
    if options.controls != ("auto",) or (options.graph is None and "auto" in names):
        return False
    if options.graph is None:
        raise InputError("`controls: auto` needs a `graph` to choose from.")
    return True


def _settled(by_role: ByRole, options: AnalysisOptions, names: Sequence[str], excluded: Sequence[str]) -> ByRole:
    """With the controls that the graph chooses or allows, and a panel's errors clustered by unit."""
    for role in (*SINGLE, "placebo"):
        if both := {*by_role["outcome"], *by_role["treatment"]} & set(by_role[role]):
            raise InputError(f"'{min(both)}' is the outcome or the treatment, so it cannot be the `{role}`.")
    apart = {name for role in SINGLE for name in by_role[role]}
    by_role["controls"] = tuple(name for name in by_role["controls"] if name not in apart)
    by_role["cluster"] = by_role["cluster"] or by_role["unit"]
    if options.graph:
        from neyman.methods.graphs.verdict import valid_controls  # networkx is slow to import

        roles = {"exclude": excluded} | {str(role): found for role, found in by_role.items()}
        by_role["controls"] = valid_controls(options.graph, roles, names, choose=_chooses_controls(options, names))
    if strangers := [name for name in by_role["benchmark"] if name not in by_role["controls"]]:
        raise InputError(f"benchmark: '{strangers[0]}' is not one of the controls.")
    return by_role


@lru_cache(200_000)
def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
