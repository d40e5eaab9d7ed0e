"""The spec: flat keys from a file, flags or Python, as the options of a run and of each analysis in it.

A key is honoured or refused, never ignored. In a grid, it is refused if no analysis reads it.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain, product
from math import prod
from pathlib import PurePath
from typing import Any, Self

from neyman import registry
from neyman.errors import InputError, suggest
from neyman.method import FEATURE_OF_KEY, KEYS_OF_ROLE, Method
from neyman.options import listed, validated, without_credentials
from neyman.options.analysis import AnalysisOptions
from neyman.options.estimators import Learner
from neyman.options.production import MOST_CELLS, VARIABLE, RunOptions

Labels = tuple[tuple[str, str], ...]
"""For each key of the grid, the label of its value."""
ESSENTIAL = ("cluster", "weights", "fixed_effects", "resamples")
"""Without one of these an answer would mislead, so an analysis of a grid that cannot honour it is refused."""


@dataclass(frozen=True, eq=False)
class Analysis:
    """One method with its options: the whole spec, or one cell of its grid."""

    method: Method[Any]
    options: AnalysisOptions
    labels: Labels = ()
    fold_columns: tuple[str, ...] = ()
    """They are loaded even for a method of a grid that has no folds, so that no glob makes controls of them."""

    @property
    def title(self) -> str:
        return ", ".join(label for _, label in self.labels) or self.method.name

    @property
    def resamples(self) -> int:
        return self.method.default_resamples if self.options.resamples is None else self.options.resamples

    def shareable(self) -> dict[str, Any]:
        """The keys that it reads, as JSON."""
        read = self.method.keys.keys() - self.options.idle_keys().keys()
        keys = {"method": self.method.name} | self.options.model_dump(mode="json", include=read, fallback=repr)
        return keys | {"folds": list(self.fold_columns)} if self.fold_columns else keys


@dataclass(frozen=True, eq=False)
class Spec:
    run: RunOptions
    analyses: tuple[Analysis, ...]
    undated: RunOptions | None = None
    """The keys of the run before `{date}` was filled in."""
    due: datetime | None = None
    """The moment that it was filled in from."""

    @classmethod
    def of(cls, given: Mapping[str, Any], *, stored: bool = False) -> Self:
        """A valid spec, or an InputError. A `stored` one, from a record or a schedule, loses the keys not read."""
        keys = {str(key): value for key, value in given.items() if value is not None}  # a blank is no choice
        grid = validated(RunOptions, {"grid": keys.get("grid")}).grid
        cells = {labels: keys | choice for labels, choice in _combinations(grid)}
        methods = [registry.find(cell.get("method") or registry.DEFAULT) for cell in cells.values()]
        asked = [*chosen(keys), *grid]
        problems = unread_keys(asked, chain(methods, registry.every_method()) if stored else methods)
        try:
            analyses = tuple(map(analysis_of, methods, cells.values(), cells))
        except InputError:
            refuse(problems)  # a misspelt key is often why another is missing
            raise
        refuse(problems if stored else problems + idle_keys(asked, analyses))
        first = next(iter(cells.values()))
        own = RunOptions.model_fields.keys() & methods[0].keys.keys()
        run = validated(RunOptions, {key: value for key, value in first.items() if key in own})
        spec = cls(run, analyses)
        if not stored:
            refuse(why for key, why in run.idle_keys().items() if key in keys)
            if run.gates.max_clipped is not None and not any("clip" in method.keys for method in methods):
                raise InputError(f"gates.max_clipped: {methods[0].name} clips no propensity.")
            if run.origin and run.origin.accepts:
                raise InputError(
                    "`accept` in a file would overrule the gates of every run. Give it once, with `--accept`."
                )
            if run.date and not spec.uses_date:
                raise InputError("`date` has no effect unless another key has `{date}`.")
        return spec

    @property
    def method(self) -> Method[Any]:
        """In a grid, the first analysis's. It names the flow."""
        return self.analyses[0].method

    @property
    def title(self) -> str:
        """The analysis's name, or else its data's."""
        return title_of({"name": self.run.name, "data": self.run.data, "method": self.method.name})

    @property
    def learners(self) -> dict[str, Learner]:
        """By role, those of the first analysis that has any."""
        return next((one.options.learners for one in self.analyses if one.options.learners), {})

    @property
    def skipped(self) -> dict[str, list[str]]:
        """For each key that was given, those of a grid's methods that do not read it."""
        given = sorted({key for analysis in self.analyses for key in analysis.options.model_fields_set})
        methods = dict.fromkeys(analysis.method for analysis in self.analyses)
        without = {key: [method.name for method in methods if key not in method.keys] for key in given}
        return {key: names for key, names in without.items() if names and key not in ESSENTIAL}

    def dated(self, moment: datetime) -> Self:
        """With `{date}` filled in. The title stays the same from day to day."""
        if not self.uses_date:
            return self
        run = self.run.model_copy(update={"name": self.title, **self.run.dated(moment)})
        return replace(self, run=run, undated=self.run, due=moment)

    @property
    def uses_date(self) -> bool:
        texts = [self.run.data, self.run.query, self.run.out]
        texts += [text for one in self.analyses for text in (one.options.rows, *one.options.define.values())]
        return any("{date" in text for text in texts if text)

    def shareable(self, *, defaults: bool = True) -> dict[str, Any]:
        """Every key that is read, or only those that were given, as JSON for records and servers."""
        unread = self.run.idle_keys().keys() | (RunOptions.model_fields.keys() - self.method.keys.keys())
        keys = self.run.model_dump(mode="json", exclude=unread, fallback=repr)
        keys |= {key: keys[key] and without_credentials(keys[key]) for key in ("data", "out", "history")}
        keys |= {"name": self.title, "on_failure": list(filter(VARIABLE.fullmatch, self.run.on_failure))}
        given, disputed = {"method", *self.run.model_fields_set}, set(self.run.grid) - {"method"}
        for analysis in self.analyses:
            given |= analysis.options.model_fields_set
            for key, value in analysis.shareable().items():
                if keys.setdefault(key, value) != value and key != "method":
                    disputed.add(key)
        return {key: value for key, value in keys.items() if key not in disputed and (defaults or key in given)}


def title_of(keys: Mapping[str, Any]) -> str:
    data = str(keys["data"]) if isinstance(keys.get("data"), str | PurePath) else ""
    place = re.split(r"[?*]", without_credentials(data))[0]  # before a glob or a URL's settings
    return str(keys.get("name") or PurePath(place).name.partition(".")[0] or keys.get("method") or registry.DEFAULT)


def analysis_of(method: Method[Any], keys: Mapping[str, Any], labels: Labels = ()) -> Analysis:
    """The method with those of the keys that are its own."""
    wanted = (method.keys.keys() - RunOptions.model_fields.keys()) | set(ESSENTIAL)
    own = {key: value for key, value in keys.items() if key in wanted}
    options = validated(method.options, own)
    for role in KEYS_OF_ROLE:
        if getattr(method.roles, role) and not getattr(options, role):
            raise InputError(f"`{role}` is required for {method.name}.")
    folds = getattr(options, "folds", keys.get("folds"))
    named = isinstance(folds, str | list | tuple) and not str(folds).isdecimal()
    return Analysis(method, options, labels, tuple(listed(folds)) if named else ())


def unread_keys(keys: list[str], methods: Iterable[Method[Any]]) -> list[str]:
    """A refusal for each key that none of the methods reads."""
    unread, tried = [key for key in keys if key != "method"], list[Method[Any]]()
    for method in methods:
        if not (unread := [key for key in unread if key not in method.keys]):
            return []
        tried.append(method)
    return [why_unread(key, *tried) for key in unread]


def idle_keys(keys: list[str], analyses: tuple[Analysis, ...]) -> list[str]:
    """A refusal for each key that the others leave without effect, in every analysis whose method reads them."""
    reasons = []
    for key in keys:
        idle = [one.options.idle_keys().get(key) for one in analyses if key in one.method.keys]
        if idle and all(idle):
            reasons.append(str(idle[0]))
    if "learner" in keys and (learning := [one for one in analyses if "learner" in one.method.keys]):
        name, roles = learning[0].method.name, " and ".join(getattr(learning[0].options, "learned", ()))
        unused = sorted(set.intersection(*(one.options.spare_learners() for one in learning)))
        reasons += [f"learner: {name} fits no model of the {role}, only of the {roles}." for role in unused]
    return reasons


def why_unread(key: str, *methods: Method[Any]) -> str:
    readers = [other.name for other in registry.every_method() if key in other.keys]
    if not readers:
        return f"Unknown key '{key}'. {suggest(key, registry.every_key(), most=0) or '`neyman run --help` lists them.'}"
    advice = methods[0].instead.get(key, f"It applies to {', '.join(readers)}.")
    names = " or ".join(dict.fromkeys(method.name for method in methods))
    return f"`{key}` does not apply to {names}. {advice} Remove it, or give `--set {key}=null`."


def refuse(reasons: Iterable[str]) -> None:
    if message := "\n".join(dict.fromkeys(reasons)):
        raise InputError(message)


def overridden(keys: Mapping[str, Any], by: Mapping[str, Any]) -> dict[str, Any]:
    """A file's keys with others in their place. One that the file's grid varies is varied no more."""
    if isinstance(grid := keys.get("grid"), dict):
        keys = {**keys, "grid": {key: values for key, values in grid.items() if key not in by}}
    return {**keys, **by}


def chosen(keys: Mapping[str, Any]) -> list[str]:
    """The keys that ask for something. A role with no columns does not, nor does a feature that is switched off."""
    optional = FEATURE_OF_KEY.keys() | KEYS_OF_ROLE.keys()
    return [key for key, value in keys.items() if key not in optional or value not in (None, False, [], ())]


def _combinations(grid: Mapping[str, Any]) -> list[tuple[Labels, dict[str, Any]]]:
    """The labels and the keys of each cell. No grid has one cell, with neither."""
    if fixed := [key for key in grid if key in (*RunOptions.model_fields, "level") and key != "units"]:
        raise InputError(f"grid: '{fixed[0]}' is not a key that a grid can vary.")
    if (count := prod(map(len, grid.values()))) > MOST_CELLS:
        raise InputError(f"grid: It has {count:,} combinations; the limit is {MOST_CELLS}.")
    choices = [[(key, label, value) for label, value in _labelled(values).items()] for key, values in grid.items()]
    if prod(map(len, choices)) < count:
        raise InputError("grid: Two values of one key have the same label. Give them as `label: value`.")
    return [
        (tuple((key, label) for key, label, _ in cell), {key: value for key, _, value in cell})
        for cell in product(*choices)
    ]


def _labelled(values: list[Any] | dict[str, Any]) -> dict[str, Any]:
    if isinstance(values, dict):
        return values
    return {" + ".join(map(str, value)) or "none" if isinstance(value, list) else str(value): value for value in values}
