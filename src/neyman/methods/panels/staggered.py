"""Whether one slope under unit and period effects can misstate the sign of effects that differ.

The slope is Σ aᵢτᵢ over the treated rows, where τᵢ is a row's effect and aᵢ is proportional to its weight times what
the fixed effects leave of its treatment. Some aᵢ can be negative (de Chaisemartin and D'Haultfœuille 2020).
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from neyman.evidence.panels import Staggered
from neyman.methods.panels.disguise import ready_made_categories
from neyman.methods.panels.fixed_effects import demeaning
from neyman.methods.panels.time import is_time
from neyman.sample import Column, Sample, Slopes

NOTABLE, RISKY = 0.05, 0.15
"""Negative weights of the first size take about half from an effect that grows steadily with the time since
treatment began, and those of twice the second can reverse it."""


def staggered(sample: Sample) -> Staggered | None:
    """For one yes/no treatment, if any weight is negative. Categories among the controls count as effects."""
    if len(sample.treatments) != 1 or len((treatment := sample.treatments[0]).levels) != 2 or sample.instruments:
        return None
    if not sample.fixed_effects or len(effects := (*sample.fixed_effects, *_effects_among_controls(sample))) < 2:
        return None
    left = demeaning(replace(sample, fixed_effects=effects))(treatment.values)
    weights = (sample.w * left)[treatment.values == 1]
    negative, total = weights < -1e-9, weights.sum()
    if total < 1e-9 * len(weights) or (size := float(weights[negative].sum() / total)) > -1e-6:
        return None
    return Staggered(int(negative.sum()), len(weights), size, notable=size < -NOTABLE, risky=size < -RISKY)


def panel_of(sample: Sample) -> tuple[Column, Column] | None:
    """The unit and the period. Of two fixed effects that could be either, the period has the fewer levels."""
    levels = [one for one in (*sample.fixed_effects, *_effects_among_controls(sample)) if not isinstance(one, Slopes)]
    levels.sort(key=lambda one: -len(one.levels))
    times = [one for one in (sample.time, *levels, *sample.controls) if one and is_time(one, sample)]
    units = [one for one in (sample.unit, *levels) if one and not is_time(one, sample)]
    if not times and len(units) > 1:
        times = [units.pop()]
    return (units[0], min(times, key=lambda time: "^" in time.name)) if units and times else None


def _effects_among_controls(sample: Sample) -> Iterator[Column]:
    yield from ready_made_categories(sample)
    for column in sample.controls:
        if column.levels:
            yield column
        elif is_time(column, sample) and not column.has_gaps:
            trend = column.values - column.values.mean()
            yield Slopes(column.name, np.zeros(sample.n), along=trend, grouping=column.name)
