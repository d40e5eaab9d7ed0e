"""How many periods each row lies from its unit's first treated one. Rows that are left out still tell when that was."""

import numpy as np

from neyman.errors import InputError
from neyman.evidence.regression import Undated
from neyman.inputs.coding import code_time, code_treatments
from neyman.inputs.table import Table
from neyman.inputs.timeline import Timeline
from neyman.method import Roles
from neyman.options.analysis import AnalysisOptions
from neyman.sample import Column

EVENT_TIME = "(event time)"


def add_event_times(table: Table, roles: Roles, options: AnalysisOptions) -> None:
    """It is NaN for a unit that is never treated. One with no untreated row just before its start is left out."""
    (treatment, *others), time, unit = code_treatments(table, roles, options), code_time(table), table.single("unit")
    if others or len(treatment.levels) != 2 or time is None or unit is None:
        raise InputError("`event_window` needs one treatment, which is yes in the periods when a unit is treated.")
    known = np.flatnonzero(~np.isnan(treatment.values + time.values + unit.values))
    period, units = Timeline.of(time.take(known), most_periods=len(known)).period, unit.take(known).codes
    treated, start = treatment.values[known] == 1, np.full(len(unit.levels), np.inf)
    np.minimum.at(start, units[treated], period[treated])
    since = period - start[units]
    undated = np.isfinite(start) & (np.bincount(units, since == -1, len(start)) == 0)
    if np.all(undated | np.isinf(start)):
        raise InputError(
            f"event_window: No unit goes from untreated to treated in '{treatment.name}'. If it marks the treated "
            "group, `define` one that is yes only from the first treated period on."
        )
    if stopped := len(np.unique(units[(since >= 0) & ~treated & table.candidates[known]])):
        raise InputError(f"event_window: It needs a treatment that lasts, but {stopped:,} units are untreated again.")
    if len(lost := known[undated[units] & table.candidates[known]]):
        table.notes.append(Undated(len(np.unique(unit.values[lost])), len(lost)))
        table.candidates[lost] = False
    values = np.full(len(time.values), np.nan)
    values[known] = np.where(np.isinf(since), np.nan, since)
    table.measured[EVENT_TIME] = Column(EVENT_TIME, values)
