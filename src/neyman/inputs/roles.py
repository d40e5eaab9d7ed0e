"""Which of the source's columns play which role."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Literal

from neyman.errors import InputError
from neyman.inputs.definitions import Definitions
from neyman.inputs.expressions.syntax import Expression
from neyman.inputs.fixed_effects import Term, terms_of
from neyman.inputs.matching_names import Matcher
from neyman.options.analysis import AnalysisOptions
from neyman.spec import Analysis

Role = Literal[
    "outcome", "treatment", "instruments", "fixed_effects", "cluster", "weights", "folds", "propensity", "controls",
    "modifiers", "groups", "projection", "keep", "mediator", "time", "unit", "benchmark", "placebo", "categorical",
    "numeric", "rows", "counts", "identifiers", "slopes", "exposure",
]  # fmt: skip
"""The keys that name columns, and the columns along which fixed effects have slopes."""
ByRole = dict[Role, tuple[str, ...]]
APART: tuple[Role, ...] = ("outcome", "treatment", "instruments")
"""No column may have two of these roles, nor one of them and be a control."""
SINGLE: tuple[Role, ...] = ("mediator", "time", "unit")
"""Each is one column, which no glob makes a control."""
BESIDE_CONTROLS: tuple[Role, ...] = ("modifiers", "groups", "projection", "keep", *SINGLE, "benchmark", "placebo")
"""Their missing values are treated as a control's are."""
GROUPINGS: tuple[Role, ...] = ("fixed_effects", "cluster", "folds", "unit")
DECLARATIONS: tuple[Role, ...] = ("categorical", "numeric")
"""They say how to read a column, and give it no role."""


@dataclass(frozen=True)
class Named:
    by_role: ByRole
    """The source's own names and the defined ones, with globs expanded."""
    filter: Expression | None
    definitions: Definitions
    fixed_effects: tuple[Term, ...] = ()

    @cached_property
    def wanted(self) -> list[str]:
        """The columns that have a role."""
        in_roles = (name for role, names in self.by_role.items() if role not in DECLARATIONS for name in names)
        return list(dict.fromkeys(in_roles))

    @cached_property
    def used(self) -> list[str]:
        """The source's columns to read."""
        return self.definitions.needed_for(self.wanted)[0]


def resolve(analysis: Analysis, source_names: list[str], day: date | None = None) -> Named:
    """Match the analysis's names and globs with the source's, and refuse every mismatch at once."""
    options, by_role = analysis.options, ByRole()
    names = [*source_names, *(name for name in options.define if name not in source_names)]
    match = Matcher(names)
    for role in ("outcome", "weights", "counts", "propensity", "exposure"):
        written = getattr(options, role, None)
        by_role[role] = (match.one(role, written),) if isinstance(written, str) else ()
    for role in ("treatment", "instruments", "cluster", "identifiers", *SINGLE):
        by_role[role] = match.several(role, options.columns_in(role))
    terms = terms_of(match, options.fixed_effects)
    by_role["fixed_effects"] = tuple(dict.fromkeys(name for term in terms for name in term.groups))
    by_role["slopes"] = tuple(dict.fromkeys(name for term in terms for name in term.slopes))
    by_role["folds"] = match.several("folds", analysis.fold_columns)
    definitions = _definitions(match, options, source_names, by_role, day)
    row_filter = match.expression("rows", options.rows) if options.rows else None
    by_role["rows"] = tuple(definitions.inputs(row_filter)) if row_filter else ()

    excluded = set(match.several("exclude", options.exclude))
    taken = {name for role, found in by_role.items() if role != "rows" for name in found} | excluded
    for name in (name for role in APART for name in by_role[role]):
        if len((parts := definitions.made_from(name)) - definitions.expressions.keys()) == 1:
            taken |= parts  # the same variable in another form
    controls = () if _chooses_controls(options, names) else options.controls
    by_role["controls"] = tuple(name for name in match.several("controls", controls, taken) if name not in excluded)
    for role in BESIDE_CONTROLS:
        by_role.setdefault(role, match.several(role, options.columns_in(role), taken))
    for role in DECLARATIONS:
        by_role[role] = match.several(role, getattr(options, role), taken)

    match.problems += _conflicts(by_role, match.globbed["controls"] & definitions.made_from(by_role["outcome"][0]))
    if len(match.exact) < len(names):
        counts = Counter(names)
        repeated = (name for name in Named(by_role, row_filter, definitions).used if counts[name] > 1)
        match.problems += [f"The data have {counts[name]} columns called '{name}'. Rename them." for name in repeated]
    match.require_no_problem()
    return Named(_settled(by_role, analysis, names, sorted(excluded)), row_filter, definitions, terms)


def _definitions(
    match: Matcher, options: AnalysisOptions, source_names: list[str], by_role: ByRole, day: date | None
) -> Definitions:
    expressions = {name: match.expression(f"define.{name}", text) for name, text in options.define.items()}
    for name, expression in expressions.items():
        if name in expression.columns.values() and name not in source_names:
            raise InputError(f"define.{name}: It is defined by itself, but the data have no column '{name}'.")
    unit, time = (next(iter(found), None) for found in (by_role["unit"], by_role["time"]))
    definitions = Definitions(expressions, unit, time, day)
    definitions.needed_for(expressions)
    return definitions


def _conflicts(by_role: ByRole, parts_of_outcome: set[str]) -> list[str]:
    problems = [f"{role}: Expected one column, found {len(by_role[role])}." for role in SINGLE if by_role[role][1:]]
    exclusive: list[tuple[Role, ...]] = [
        (*APART, "controls"),
        (*APART, "fixed_effects"),
        (*APART, "identifiers"),
        ("controls", "identifiers"),
        (*APART, "counts"),
        ("weights", "counts"),
        ("categorical", "numeric"),
    ]
    for roles in exclusive:
        given = {role: set(by_role[role]) for role in roles}
        for name in (name for role in roles if role != "controls" for name in by_role[role]):
            if len(both := [role for role in roles if name in given[role]]) > 1:
                problems.append(f"'{name}' is given as both `{both[0]}` and `{both[1]}`. Remove it from one.")
    if parts_of_outcome:
        problems.append(
            f"controls: A glob matches {', '.join(sorted(parts_of_outcome))}, from which the outcome is defined. "
            "List each under `exclude`, or by name under `controls` if it was settled before the treatment."
        )
    return problems


def _chooses_controls(options: AnalysisOptions, names: Sequence[str]) -> bool:
    if options.controls != ("auto",) or (options.graph is None and "auto" in names):
        return False
    if options.graph is None:
        raise InputError("`controls: auto` needs a `graph` to choose from.")
    return True


def _settled(by_role: ByRole, analysis: Analysis, names: Sequence[str], excluded: Sequence[str]) -> ByRole:
    """With the controls that the graph chooses or allows, and a panel's errors clustered by unit."""
    options = analysis.options
    for role in (*SINGLE, "placebo"):
        if both := {*by_role["outcome"], *by_role["treatment"]} & set(by_role[role]):
            raise InputError(f"'{min(both)}' is the outcome or the treatment, so it cannot be the `{role}`.")
    apart = {*by_role["mediator"], *(by_role["time"] + by_role["unit"] if analysis.method.roles.time else ())}
    by_role["controls"] = tuple(name for name in by_role["controls"] if name not in apart)
    if options.clusters_by_default:
        by_role["cluster"] = by_role["unit"]
    if options.graph:
        from neyman.methods.graphs.verdict import valid_controls  # networkx is slow to import

        roles = {"exclude": [*excluded, *by_role["identifiers"]]} | {
            str(role): found for role, found in by_role.items()
        }
        by_role["controls"] = valid_controls(options.graph, roles, names, choose=_chooses_controls(options, names))
    if strangers := [name for name in by_role["benchmark"] if name not in by_role["controls"]]:
        raise InputError(f"benchmark: '{strangers[0]}' is not one of the controls.")
    return by_role
