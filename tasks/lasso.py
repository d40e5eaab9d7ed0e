"""The steps of the lasso family."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain

import numpy as np

from neyman.estimation import Evidence
from neyman.methods.lasso.candidates import Candidates
from neyman.methods.lasso.fit import Lasso
from neyman.methods.selection import controls, instruments
from neyman.methods.selection.instruments import Residuals
from neyman.methods.selection.setting import Setting, expand, select
from neyman.options.lasso import DoubleSelectionOptions, LassoOptions
from neyman.runtime.cache import Arrays
from neyman.sample import Matrix, Sample, Vector
from neyman.tasks.step import Step, cached, current_threads, gather, measure, step

INSTRUMENTS_PER_TASK = 50
Targets = Sequence[Vector] | Matrix
Steps = dict[str, Lasso]
"""Each lasso, by what it explains."""

estimate_adjusted = Step("estimate score", controls.adjusted)
estimate_instrumented = Step("estimate score", instruments.first_stage)


def prepare(sample: Sample, options: LassoOptions) -> Setting:
    return _prepare(sample, options, current_threads())


@step("prepare candidates")
def _prepare(sample: Sample, options: LassoOptions, threads: int) -> Setting:
    setting = Setting.of(expand(sample, options), threads)
    _ = setting.controls.whole_gram  # once, before the lassos that share it run side by side
    return setting


@step("lasso")
def fit_lassos(setting: Setting, candidates: Candidates, targets: Targets, options: LassoOptions) -> list[Lasso]:
    """Each is cached on its own, so a new outcome reuses the treatment's."""
    offered = [] if candidates is setting.controls else [column.digest for column in setting.sample.instruments]
    rule, lassos = (options.penalty, options.seed if options.penalty == "cv" else options.slack), []
    for target in targets:
        found = cached(partial(_fit, candidates, target, options), setting.digest, offered, target, rule)
        lassos.append(Lasso(candidates, target, **found))
    measure({"selected": float(np.mean([len(lasso.selected) for lasso in lassos]))})
    return lassos


def _fit(candidates: Candidates, target: Vector, options: LassoOptions) -> Arrays:
    lasso = select(candidates, target, options)
    return {"penalties": lasso.penalties, "coefficients": lasso.coefficients}


def _each(setting: Setting, candidates: Candidates, tasks: Mapping[str, Targets], options: LassoOptions) -> list[Lasso]:
    """A task of each name, run in parallel."""
    calls = (fit_lassos.later(name, setting, candidates, targets, options) for name, targets in tasks.items())
    return list(chain.from_iterable(gather(calls)))


def _by_effect(setting: Setting, task: str, targets: Targets) -> dict[str, Targets]:
    return {f"{task} {effect.name}": [target] for effect, target in zip(setting.effects, targets, strict=True)}


def select_controls(setting: Setting, options: LassoOptions, first_stages: Sequence[Lasso] = ()) -> Steps:
    """For the outcome, and for each treatment or, given their first stages, for each one's fit."""
    fitted = "fitted " if first_stages else ""
    targets = [lasso.fitted for lasso in first_stages] or setting.treatments
    tasks: dict[str, Targets] = {f"lasso of {setting.sample.outcome.name}": [setting.outcome]}
    lassos = _each(
        setting, setting.controls, tasks | _by_effect(setting, f"lasso of {fitted}".strip(), targets), options
    )
    return dict(zip(["outcome", *setting.labels(f"{fitted}treatment")], lassos, strict=True))


def select_first_stages(setting: Setting, options: LassoOptions) -> Steps:
    """Of each treatment, on controls and instruments."""
    lassos = _each(setting, setting.everything, _by_effect(setting, "first stage of", setting.treatments), options)
    return dict(zip(setting.labels("first stage"), lassos, strict=True))


def select_for_instruments(setting: Setting, options: LassoOptions) -> list[Lasso]:
    z, tasks = setting.instruments, dict[str, Targets]()
    for start in range(0, len(z), INSTRUMENTS_PER_TASK):
        block = z[start : start + INSTRUMENTS_PER_TASK]
        tasks[f"lassos of instruments {start + 1} to {start + len(block)}"] = block
    return _each(setting, setting.controls, tasks, options)


def select_both(setting: Setting, options: LassoOptions) -> tuple[Steps, Residuals]:
    """Fit D on X and Z; Y on X; the fitted D on X; then take the three residuals that the last step uses."""
    first = select_first_stages(setting, options)
    second = select_controls(setting, options, list(first.values()))
    outcome, *fitted = second.values()
    return first | second, instruments.after_selecting_both(setting, list(first.values()), outcome, fitted)


@step("clear instruments")
def clear_instruments(setting: Setting) -> Matrix:
    return instruments.without_controls(instruments.every_control(setting), setting.instruments)


@step("diagnose")
def diagnose_selection(setting: Setting, steps: Steps, options: DoubleSelectionOptions) -> list[Evidence]:
    selected = setting.selected(steps)
    return (
        [selected, controls.comparisons(setting, list(steps.values()), options)] if options.comparisons else [selected]
    )
