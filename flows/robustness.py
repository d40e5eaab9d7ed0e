"""What a referee asks of a finished estimate: the graph behind it, benchmarks for its bounds, and placebos.

Most of it runs the method again, on an altered sample.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from neyman.errors import InputError
from neyman.estimation import Effect, Estimation
from neyman.evidence.general import CompleteCases
from neyman.evidence.missing_outcomes import KnownOutcomes
from neyman.evidence.robustness import Placebos, Sensitivity, Shuffles
from neyman.inputs.missing import incomplete
from neyman.methods.diagnostics.possible_effect import require_possible
from neyman.methods.sensitivity.bounds import benchmark
from neyman.options.analysis import Confounding
from neyman.sample import Column, Rows, Sample
from neyman.spec import Analysis
from neyman.tasks.check import check

SHUFFLING = 0x5A0F
"""Keeps the shuffles' random numbers apart from the folds'."""
EFFECTS_ONLY = {"sensitivity": None, "benchmark": (), "heterogeneity": False, "groups": (), "projection": ()}


def questioned(found: Estimation, sample: Sample, analysis: Analysis) -> Estimation:
    options = analysis.options
    plain = replace(analysis, options=options.model_copy(update=EFFECTS_ONLY))
    if sample.instruments:
        found = found.adding(*require_possible(sample, found.effects))
    if options.graph:
        from neyman.methods.graphs.verdict import summarise  # networkx is slow to import

        found = found.adding(summarise(options.graph, sample))
    if options.confounding and sample.benchmarks:
        found = _benchmarked(found, sample, analysis, options.confounding)
    if sample.placebos:
        found = found.adding(_placebos(sample, plain))
    if options.shuffles:
        found = found.adding(_shuffles(sample, plain))
    if options.missing == "indicator" and (marked := incomplete(sample)).any():
        rows = np.flatnonzero(~marked)
        found = found.adding(CompleteCases(len(rows), _effects_on(sample, rows, plain)))
    if analysis.method.roles.gaps.weighted and sample.outcome.has_gaps:
        rows = np.flatnonzero(~np.isnan(sample.outcome.values))
        uneven = plain.options.model_copy(update={"waive": (*options.waive, "split")})  # arms lose unequal shares
        found = found.adding(KnownOutcomes(len(rows), _effects_on(sample, rows, replace(plain, options=uneven))))
    return found


def _without(sample: Sample, column: Column) -> Sample:
    return replace(sample, controls=tuple(control for control in sample.controls if control.name != column.name))


def _benchmarked(found: Estimation, sample: Sample, analysis: Analysis, assumed: Confounding) -> Estimation:
    (long,), table = found.of_kind(Sensitivity), []
    for column in sample.benchmarks:
        (short,) = analysis.method.estimate(_without(sample, column), analysis.options).of_kind(Sensitivity)
        table.append(benchmark(column.name, long, short, assumed))
    return replace(
        found, evidence=[replace(long, benchmarks=tuple(table)) if one is long else one for one in found.evidence]
    )


def _placebos(sample: Sample, analysis: Analysis) -> Placebos:
    """A placebo outcome that is a control stops being one for its own estimate."""
    effects = {}
    for column in sample.placebos:
        known = replace(_without(sample, column), outcome=column).take(np.flatnonzero(~np.isnan(column.values)))
        effects[column.name] = analysis.method.estimate(known, analysis.options).effects[0]
    return Placebos(effects)


def _shuffles(sample: Sample, analysis: Analysis) -> Shuffles:
    options, effects = analysis.options, []
    for number in range(options.shuffles):
        order = np.random.default_rng([options.seed, SHUFFLING, number]).permutation(sample.n)
        shuffled = replace(sample, treatments=tuple(one.take(order) for one in sample.treatments), propensity=None)
        effects.append(analysis.method.estimate(shuffled, options).effects[0])
    rejected = sum(effect.p_value is not None and effect.p_value < 1 - options.level for effect in effects)
    return Shuffles(len(effects), float(np.mean([effect.estimate or 0.0 for effect in effects])), rejected)


def _effects_on(sample: Sample, rows: Rows, analysis: Analysis) -> list[Effect]:
    """Marking or weighting for what is missing can bias an estimate where dropping would not, so both are shown."""
    if len(rows):
        with suppress(InputError):
            check(some := sample.take(rows), analysis)
            return list(analysis.method.body(some, analysis.options).effects)
    return []
