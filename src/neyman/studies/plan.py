"""From a study's spec to its designs and estimators, each ready to run and to cache."""

import json
import runpy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from inspect import signature
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from neyman import registry
from neyman.errors import InputError, suggest
from neyman.inputs.build import build
from neyman.inputs.opening import open_source
from neyman.inputs.roles import resolve
from neyman.inputs.source import Source, from_frame
from neyman.method import Method
from neyman.options.production import RunOptions
from neyman.options.study import Study
from neyman.report.content import Findings
from neyman.report.describe import describe
from neyman.sample import Sample
from neyman.spec import Analysis, Spec, analysis_of, chosen, idle_keys, refuse, unread_keys
from neyman.studies import baselines, designs
from neyman.studies.designs import Design, Draw
from neyman.studies.designs.planted import plant
from neyman.tasks.check import require_usable
from neyman.tasks.resample import identity_of, with_resamples
from neyman.tasks.settle import settled


@dataclass(frozen=True)
class Cell:
    """One estimator on one design."""

    design_label: str
    estimator_label: str
    design: Design
    method: Method[Any]
    keys: dict[str, Any]
    identity: str | None
    """All that decides its replications, or None where the user's own code takes part."""

    @property
    def baseline(self) -> bool:
        return self.method.name not in registry.METHODS

    def estimate(self, draw: Draw, seed: int) -> Findings:
        analysis = analysis_of(self.method, {**draw.spec, **self.keys, "seed": seed})
        sample = _sample(from_frame(draw.frame), analysis)
        require_usable(sample, analysis)
        found = with_resamples(self.method.body(sample, analysis.options), sample, analysis)
        return describe(found, sample, analysis.options)


def plan(study: Study) -> list[Cell]:
    """Draws once from each design, so that a wrong parameter or key is refused before any work."""
    cells = []
    for label, design, design_identity in (one for entry in study.designs for one in _designs(dict(entry), study.seed)):
        draw = design(designs.generator(study.seed, 0))
        if not isinstance(draw, Draw):
            raise InputError(f"The design '{label}' must return a neyman.Draw, not {type(draw).__name__}.")
        for name, given in study.estimators.items():
            keys = {"level": study.level, **given}
            analysis = _analysis(name, draw.spec, keys)
            known_by = design_identity and identity_of(analysis)
            whole = json.dumps([design_identity, known_by], sort_keys=True, default=repr) if known_by else None
            cells.append(Cell(label, name, design, analysis.method, keys, whole))
    if len({(cell.design_label, cell.estimator_label) for cell in cells}) < len(cells):
        raise InputError("designs: Two designs have the same label. Give each its own `label`.")
    return cells


def _analysis(label: str, described: dict[str, Any], keys: dict[str, Any]) -> Analysis:
    """An estimator's method must read its keys. Of those that describe the data, it takes the ones that it reads."""
    known = designs.listed(baselines.__name__, "BASELINES")
    own = registry.find(described.get("method") or registry.DEFAULT)
    if (name := keys.get("method") or own.name) not in (names := [*registry.METHODS, *known]):
        raise InputError(f"estimators.{label}: Unknown method '{name}'. {suggest(str(name), names)}")
    if of_a_run := keys.keys() & RunOptions.model_fields.keys():
        raise InputError(f"estimators.{label}: `{min(of_a_run)}` has no effect within a study.")
    method = known.get(name) or registry.find(name)
    refuse(unread_keys(chosen(described), [own, method]))
    refuse(unread_keys(chosen(keys), [method]))
    refuse(idle_keys(chosen(keys), (analysis := analysis_of(method, described | keys),)))
    return analysis


def _sample(source: Source, analysis: Analysis) -> Sample:
    return settled(build(source, analysis, resolve(analysis, source.names)), analysis)


def _designs(entry: dict[str, Any], seed: int) -> Iterator[tuple[str, Design, object]]:
    """Label, function and identity. A list of values for a parameter gives a design for each."""
    label = entry.pop("label", None)
    if "data" in entry:
        yield _planted(entry, label, seed)
        return
    name, file, cache_key = entry.pop("design", None), entry.pop("file", None), entry.pop("cache_key", None)
    own_code = callable(name) or file is not None
    function = name if callable(name) else _named(str(name), file)
    title = getattr(name, "__name__", str(name))
    varied = {key: value if isinstance(value, list) else [value] for key, value in entry.items()}
    for values in product(*varied.values()):
        parameters = dict(zip(varied, values, strict=True))
        try:
            signature(function).bind(None, **parameters)
        except TypeError as error:
            known = ", ".join(list(signature(function).parameters)[1:]) or "none"
            raise InputError(f"designs: '{title}' {error}. Its parameters: {known}.") from None
        shown = [f"{key}={value}" for key, value in parameters.items() if label is None or len(varied[key]) > 1]
        known_by = None if own_code and cache_key is None else [title, cache_key, parameters]
        yield " ".join([str(label or title), *shown]), partial(function, **parameters), known_by


def _named(name: str, file: str | None) -> Design:
    if file:
        return partial(_from_file, file, name)
    if name not in (known := designs.built_in()):
        raise InputError(f"designs: Unknown design '{name}'. {suggest(name, known, most=60)}")
    return known[name]


def _from_file(file: str, name: str, rng: np.random.Generator, /, **parameters: Any) -> Draw:
    if not Path(file).is_file():
        raise InputError(f"designs: There is no file '{file}'.")
    if not callable(function := runpy.run_path(file).get(name)):
        raise InputError(f"designs: '{file}' defines no function '{name}'.")
    draw: Draw = function(rng, **parameters)
    return draw


def _planted(entry: dict[str, Any], label: str | None, seed: int) -> tuple[str, Design, object]:
    data, effect = entry.pop("data"), entry.pop("effect", None)
    if not isinstance(effect, int | float):
        raise InputError("designs: A design with `data` needs the `effect` to plant, as a number.")
    spec = Spec.of(entry | {"data": str(data) if isinstance(data, str | Path) else None})
    sample = _sample(open_source(data, spec.run.sheet, spec.run.query, spec.run.date), spec.analyses[0])
    design = plant(sample, float(effect), spec.method.name, seed)
    return label or f"planted in {spec.title}", design, [sample.fingerprint, effect]
