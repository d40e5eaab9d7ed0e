"""An instrumented effect that is larger than the outcome's whole range, which no valid instrument can give.

The instrument's effect on the outcome is the compliers' share times their mean effect. With a yes/no treatment it
therefore cannot exceed that share times the outcome's range (Balke and Pearl 1997). With a dose, the same holds for
each of the dose's steps (Angrist and Imbens 1995).
"""

from collections.abc import Iterator, Sequence

import numpy as np

from neyman.errors import InputError
from neyman.estimation import Effect
from neyman.evidence.robustness import ImpossibleEffect
from neyman.methods.treatments import regressors
from neyman.sample import Sample

ERRORS_BEYOND = 3.0
"""So many standard errors, lest an effect at the very limit be refused by chance."""


def require_possible(sample: Sample, effects: Sequence[Effect]) -> Iterator[ImpossibleEffect]:
    """Refuses if the interval holds no possible effect. A weak instrument's estimate alone proves nothing."""
    whole_range, by_name = float(np.ptp(sample.outcome.values)), {effect.name: effect for effect in effects}
    for treatment in regressors(sample):
        effect = by_name.get(treatment.name)
        if effect is None or not abs(effect.estimate or 0.0) * np.ptp(treatment.values) > whole_range:
            continue
        size, limit = abs(effect.estimate or 0.0), whole_range / float(np.diff(np.unique(treatment.values)).min())
        if size <= limit * (1 + 1e-9):
            continue
        if effect.se is not None and size - limit > ERRORS_BEYOND * effect.se and _excludes(effect, limit):
            raise _refusal(sample, treatment.name, size / limit)
        yield ImpossibleEffect(treatment.name, size / limit, sample.outcome.binary)


def _excludes(effect: Effect, limit: float) -> bool:
    """Whether its interval or set has no point from −limit to limit."""
    pieces = [(effect.ci_low, effect.ci_high)] if effect.confidence_set is None else effect.confidence_set
    return all((low is not None and low > limit) or (high is not None and high < -limit) for low, high in pieces)


def _refusal(sample: Sample, treatment: str, times: float) -> InputError:
    names = ", ".join(f"'{column.name}'" for column in sample.instruments[:12])
    most = "100 percentage points" if sample.outcome.binary else "its whole range"
    return InputError(
        f"instruments: By {names}, the effect of '{treatment}' is {times:.2f} times the most that "
        f"'{sample.outcome.name}' can move, which is {most}, and its interval holds no possible value. So an "
        "instrument affects the outcome by another path, is confounded, or moves some rows the opposite way. Give it "
        "as the `treatment` to estimate its own effect."
    )
