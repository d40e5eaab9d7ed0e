"""The whole-pipeline bootstrap: every resample repeats the selection, the tuning and the estimate (Efron 2014)."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from neyman.errors import InputError
from neyman.estimation import Estimation
from neyman.methods.diagnostics import resamples
from neyman.methods.inference.resampling import STREAM, Resampler
from neyman.methods.learners.identity import cacheable, identity
from neyman.runtime import threads
from neyman.runtime.cache import Arrays
from neyman.runtime.versions import estimator_code
from neyman.sample import Sample
from neyman.spec import Analysis
from neyman.tasks.step import cached, current_threads, gather, measure, step

IRRELEVANT = ("resamples", "level", "comparisons")
MOST_CELLS_TO_SEND = 2_000_000
"""A larger sample costs too much to copy to another process, and its fits release the GIL anyway."""


def with_resamples(found: Estimation, sample: Sample, analysis: Analysis) -> Estimation:
    """With the bootstrap's intervals, if any resamples are asked for. Each batch is one cached task."""
    if not (count := analysis.resamples):
        return found
    if analysis.method.default_resamples:
        size, workers = 500, 1  # starting processes would take longer than the method does
    else:
        resamples.require_regular(found)
        size = 25 if count <= 500 else 100
        workers = current_threads() if sample.n * len(sample.columns) <= MOST_CELLS_TO_SEND else 1
    names = [effect.name for effect in found.effects if effect.estimate is not None]
    batches = gather(
        resample.later(f"resamples {batch.start + 1} to {batch.stop}", sample, analysis, names, batch, workers)
        for batch in (range(start, min(start + size, count)) for start in range(0, count, size))
    )
    return smooth(found, sample, batches, analysis)


def identity_of(analysis: Analysis, irrelevant: Sequence[str] = ()) -> str | None:
    """All that decides the analysis's estimates on a given sample, or None where the user's own code takes part."""
    learners = [identity(learner) for learner in analysis.options.learners.values()]
    if analysis.options.holds_own_function or not all(map(cacheable, learners)):
        return None
    keys = {key: value for key, value in analysis.shareable().items() if key not in irrelevant}
    return json.dumps([keys, learners], sort_keys=True, default=repr)


@step("resample")
def resample(sample: Sample, analysis: Analysis, names: Sequence[str], batch: range, workers: int) -> Arrays:
    """The named effects in each resample, NaN where it gives none, and every choice that one made."""
    work = partial(threads.in_process, partial(_batch, sample, analysis, names, batch), workers)
    known_by = identity_of(analysis, IRRELEVANT)
    found = cached(work, estimator_code(), sample.fingerprint, known_by, names, batch, reusable=known_by is not None)
    measure({"failed": float(np.isnan(found["estimates"][:, 0]).sum())})
    return found


def _batch(sample: Sample, analysis: Analysis, names: Sequence[str], batch: range) -> Arrays:
    """Each resample has its own seed too, so that the spread includes that of folds and learners."""
    options = analysis.options
    resampler = Resampler(sample.units, options.seed)
    estimates, choices = np.full((len(batch), len(names)), np.nan), list[str]()
    for position, number in enumerate(batch):
        seed = int(np.random.SeedSequence([options.seed, STREAM, number, 1]).generate_state(1)[0] >> 1)
        with suppress(InputError):
            found = analysis.method.estimate(sample.take(resampler.rows(number)), options.for_resample(seed))
            by_name = {effect.name: effect.estimate for effect in found.effects}
            estimates[position] = np.array([by_name.get(name) for name in names], dtype=float)
            if np.isfinite(estimates[position]).all():
                choices += found.choices
    return {"estimates": estimates, "choices": np.array(choices, dtype=str)}


@step("smooth")
def smooth(found: Estimation, sample: Sample, batches: Sequence[Arrays], analysis: Analysis) -> Estimation:
    estimates, choices = (np.concatenate([batch[key] for batch in batches]) for key in ("estimates", "choices"))
    return resamples.bootstrapped(found, sample, estimates, choices.tolist(), analysis.options)
