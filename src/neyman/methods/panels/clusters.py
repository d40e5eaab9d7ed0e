"""The clusters that fixed effects imply. A unit's shocks persist, and its own effect removes only their mean."""

from dataclasses import replace

import numpy as np
import pandas as pd

from neyman.evidence.panels import DefaultClusters
from neyman.methods.inference.groupings import nested
from neyman.methods.panels.time import is_time
from neyman.sample import Column, Sample, Slopes, Vector

FEW_GROUPS = 10


def with_default_clusters(sample: Sample) -> Sample:
    """By the absorbed effect with the most levels that is not time, unless it has a few large groups."""
    effects = [effect for effect in sample.fixed_effects if not isinstance(effect, Slopes) and effect.levels[1:]]
    times = [effect for effect in effects if is_time(effect, sample)]
    lasting = [effect for effect in effects if effect not in times]
    crossed_with_time = [effect for effect in times if "^" in effect.name]
    chosen = max(lasting or crossed_with_time, key=lambda effect: len(effect.levels), default=None)
    if chosen and len(chosen.levels) < FEW_GROUPS and not _is_panel(chosen, times, sample):
        chosen = None
    note = DefaultClusters(chosen.name if chosen else None)
    return replace(sample, clusters=(chosen,) if chosen else (), notes=(*sample.notes, note))


def _is_panel(groups: Column, absorbed_times: list[Column], sample: Sample) -> bool:
    """Both signs of a panel are in the treatment, so a sample without one shows neither."""
    if not sample.treatments:
        return False
    other_times = [column for column in (sample.time, *sample.controls) if column and is_time(column, sample)]
    followed = any(_followed_over(time, groups, sample) for time in absorbed_times + other_times)
    return followed or _persistent(groups, sample)


def _followed_over(time: Column, groups: Column, sample: Sample) -> bool:
    """Whether the treatment is set for a whole group in each period, as a policy is."""
    cells = pd.factorize(time.values, use_na_sentinel=False)[0] * len(groups.levels) + groups.codes
    return nested(Column.of_codes("cells", cells, ()), sample.treatments[0])


def _persistent(groups: Column, sample: Sample) -> bool:
    """Whether the rows of a group, in the order given, are a series: both treatment and residual carry over."""
    order = np.argsort(groups.codes, kind="stable")
    codes, sizes = groups.codes[order], np.maximum(groups.sizes, 1)
    y, d = (column.values[order] for column in (sample.outcome, sample.treatments[0]))
    y, d = (values - (np.bincount(codes, values) / sizes)[codes] for values in (y, d))
    residual = y - d * (d @ y) / (d @ d + 1e-300)
    return min(_carry_over(d), _carry_over(residual)) > max(0.2, 3 / np.sqrt(sample.n))


def _carry_over(values: Vector) -> float:
    return float(values[1:] @ values[:-1] / (values @ values + 1e-300))
