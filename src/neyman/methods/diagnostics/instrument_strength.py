"""For cross-fitted instrumental variables: first-stage strength, the robust set, and which interval leads."""

from collections.abc import Callable, Iterator, Sequence
from statistics import median_high

import numpy as np

from neyman.estimation import Evidence, named
from neyman.evidence.instruments import Compliance, FirstStage
from neyman.methods.crossfit import Solved
from neyman.methods.diagnostics.overlap import determined, no_overlap
from neyman.methods.inference import Estimates, Moment, Solution, joint
from neyman.methods.inference.anderson_rubin import JointScores, robust_sets
from neyman.methods.inference.reduced_form import ReducedForm
from neyman.methods.inference.variance import absorbed_factor
from neyman.methods.inference.weak_instruments import InstrumentScores, effective_f
from neyman.methods.scores import Predictions, compliers
from neyman.methods.scores.propensity import Clip
from neyman.options.analysis import AnalysisOptions
from neyman.sample import Matrix, Sample, Vector

Residuals = tuple[Vector, Matrix, Matrix]
"""Of the outcome, the treatments and the instruments, in one split."""
UNITS_PER_INSTRUMENT = 5
"""With fewer, the instruments' joint covariance is too noisy to invert, and each is tested on its own."""


def strong_enough(instruments: int) -> float:
    """The effective F from which Wald's interval leads.

    With K instruments, two-stage least squares is off centre by up to (K − 1)/√(KF) standard errors, and this holds
    that to a tenth. Below an F of 100 the switch itself costs coverage: a lucky F goes with a biased estimate.
    """
    return np.inf if instruments == 1 else 100 * max(1.0, (instruments - 1) ** 2 / instruments)


def first_stage(solved: Solved, residuals: Callable[[Sample, Predictions], Residuals]) -> FirstStage:
    sample, options, wald = solved.sample, solved.options, solved.estimates
    splits = [residuals(sample, one.predictions) for one in solved.crossed]
    inflation = absorbed_factor(sample) if options.small_sample else 1.0
    return judged(sample, options, wald, splits, solved.solutions if options.small_sample else (), inflation)


def judged(
    sample: Sample,
    options: AnalysisOptions,
    wald: Estimates,
    splits: Sequence[Residuals],
    solutions: Sequence[Solution],
    inflation: float,
) -> FirstStage:
    """Given each split's solution, the set also allows for few clusters and small arms."""
    strength = np.median([effective_f(d, z, sample, inflation) for _, d, z in splits], axis=0).tolist()
    count, effects = splits[0][2].shape[1], joint(wald, options.level, options.seed)
    if wald.withheld:
        return FirstStage(strength, count, effects, [], "", False, wald.withheld)

    together = len(effects) == 1 and 1 < count <= sample.unit_count / UNITS_PER_INSTRUMENT
    scores: list[JointScores | InstrumentScores | ReducedForm] = []
    for number, split in enumerate(splits):
        reduced = None
        if solutions:
            own = solutions[number]
            reduced = ReducedForm.where_needed(*split, sample, residual=own.residual, held_out=own.held_out)
        scores.append(reduced or (JointScores if together else InstrumentScores).of(*split, sample, inflation))
    robust, leads = robust_sets(scores, effects, wald, options.level), min(strength) < strong_enough(count)
    tests = [one.overidentification(wald.estimate[0]) for one in scores if isinstance(one, JointScores)]
    p_values = [p for p in tests if p is not None]
    agreement = median_high(p_values) if p_values else None
    return FirstStage(strength, count, effects, robust, scores[0].name, leads, overidentification_p=agreement)


def require_variation(solved: Solved) -> Iterator[Evidence]:
    """An instrument that the controls determine leaves only the learner's errors to estimate from."""
    crossed = solved.crossed[0]
    if names := determined(solved.sample, crossed, "instrument"):
        columns = ", ".join(repr(crossed.means[name].target.name) for name in names)
        problem = (
            f"The controls predict the {' and '.join(names)} almost exactly, which leaves no variation to "
            "estimate from. Remove the instrument, or the control that sets it."
        )
        yield no_overlap(problem, solved.options, cells=f"That is {columns}.")


def compliance(solved: Solved, clip: Clip) -> Compliance:
    """The instrument's effects on the treatment and on the outcome, of which the local effect is the ratio."""

    def both_effects(sample: Sample, predictions: Predictions) -> Moment:
        y, d, _ = compliers.residuals(sample, predictions, clip)
        index = named(sample.treatments[0].name, sample.outcome.name)
        return Moment(index, np.ones((sample.n, 2)), np.column_stack([d, y]))

    sample, one_sided = solved.sample, None
    if sample.treatments[0].binary:
        one_sided = any(value is not None for value in compliers.constant_treatment(sample))
    raw, kept = compliers.chances(sample, solved.crossed[0].predictions, clip)
    clipped = int((np.abs(raw - kept) > 1e-12).any(axis=1).sum())
    (instrument,), effects = sample.instruments, solved.with_score(both_effects).effects
    return Compliance(instrument.name, instrument.levels, effects, one_sided, sample.n, clipped)
