"""Absorbing fixed effects, before cross-fitting: a held-out group's own effect cannot be learned."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from neyman.errors import InputError
from neyman.methods.features import numeric
from neyman.methods.learners.design import MOST_DUMMIES
from neyman.methods.treatments import regressors
from neyman.sample import Column, Sample, Vector


def absorb(sample: Sample) -> Sample:
    """The sample with the groups' means removed from outcome, treatments, instruments and controls."""
    within = demeaning(sample)

    def varying(columns: Iterable[Column]) -> tuple[Column, ...]:
        parts = (part for column in columns for part in numeric(column))
        pairs = ((part, within(part.values)) for part in parts)
        return tuple(Column(part.name, left) for part, left in pairs if left.std() > 1e-7 * part.values.std())

    needed = (sample.outcome, *(replace(column, levels=()) for column in regressors(sample)))
    absorbed = varying(needed)
    if lost := [column.name for column in needed if column.name not in {kept.name for kept in absorbed}]:
        raise absorbed_whole(lost[0], sample)
    return replace(
        sample,
        outcome=absorbed[0],
        treatments=absorbed[1:],
        controls=varying(sample.controls),
        instruments=varying(sample.instruments),
        assigned=sample.treatments,  # errors still count each arm's clusters
    )


def absorbed_whole(name: str, sample: Sample) -> InputError:
    groups = ", ".join(f"'{effect.name}'" for effect in sample.fixed_effects)
    return InputError(
        f"'{name}' does not vary within the fixed effects {groups}, so no effect can be estimated. "
        "If these groups only share shocks, give them as `cluster` instead."
    )


def absorb_for_learners(sample: Sample, *, curved: bool) -> Sample:
    """`absorb`, for cross-fitting.

    A curve g(x) less its group's mean is no function of x less its group's mean. So `curved` learners also get
    the controls as they were, and their predictions are demeaned in turn (after Clarke and Polselli 2025).
    A category with very many levels is absorbed too, rather than turned into dummies.
    """
    large = tuple(column for column in sample.controls if len(column.levels) > MOST_DUMMIES)
    controls = tuple(column for column in sample.controls if column not in large)
    sample = replace(sample, modifiers=sample.effect_modifiers, unabsorbed=controls if curved else ())
    return absorb(replace(sample, controls=controls, fixed_effects=sample.fixed_effects + large))


def demeaning(sample: Sample) -> Callable[[Vector], Vector]:
    """The residual of weighted least squares on the fixed effects."""
    from neyman.methods.panels.absorber import Absorber  # scipy.sparse is slow to import

    return Absorber.of(sample.fixed_effects, sample.n, sample.w if sample.weights else None)
