"""Coding a treatment: which level is the baseline, and which is treated."""

from dataclasses import replace

import numpy as np
import pandas as pd

from neyman.errors import InputError, suggest
from neyman.inputs.cells import ONSETS, YES_NO, label
from neyman.inputs.columns import Readings
from neyman.inputs.onsets import first_treated, yes_or_no
from neyman.inputs.roles import Named
from neyman.inputs.table import Table
from neyman.inputs.timeline import IN_ORDER
from neyman.method import DISCRETE, ONSET, Roles
from neyman.options.analysis import AnalysisOptions
from neyman.sample import PLAIN_NUMBER, Column

MOST_LEVELS = 20
TREATED = {"treated", "treatment", "treat", *(word for word, value in YES_NO.items() if value)}
UNTREATED = {"control", "controls", "untreated", "not treated", "placebo", "none", *(YES_NO.keys() - TREATED)}


def settled_readings(named: Named, roles: Roles, earlier: Readings) -> Readings:
    """What is known of the columns' meanings before they are read."""
    if roles.treatment is not ONSET:
        return earlier
    before = {name: earlier.get(name, PLAIN_NUMBER) for name in named.by_role["treatment"]}
    onsets = {name: replace(one, meaning=ONSETS.meaning, unit=ONSETS.unit, trend=False) for name, one in before.items()}
    return {**earlier, **onsets}


def code_time(table: Table) -> Column | None:
    """The levels of an ordered category are put in its order."""
    time = table.single("time")
    if time is None or not time.levels or time.reading.unit:
        return time
    if not set(time.levels) <= set(order := table.orders.get(time.name, [])):
        return time
    levels = sorted(time.levels, key=order.index)
    return Column(time.name, time.mapped([levels.index(level) for level in time.levels]), tuple(levels), IN_ORDER)


def code_treatments(table: Table, roles: Roles, options: AnalysisOptions) -> tuple[Column, ...]:
    for labelled in filter(None, map(table.labelled.get, table.named.by_role["treatment"][:1])):
        named = {"treated": options.treated, "baseline": options.baseline}
        options = options.model_copy(update={key: level and labelled.as_read(level) for key, level in named.items()})
    if roles.treatment is ONSET and (time := code_time(table)):
        return tuple(_code_onset(one, time, table, options) for one in table.role("treatment"))
    arms = roles.treatment is DISCRETE or options.baseline is not None
    return tuple(code_treatment(one, options, table.orders.get(one.name, []), arms) for one in table.role("treatment"))


def _code_onset(column: Column, time: Column, table: Table, options: AnalysisOptions) -> Column:
    """The first treated periods, if that is what it holds. Otherwise it has two levels."""
    onsets = first_treated(column, time, table.single("unit"), options)
    return onsets or code_treatment(yes_or_no(column), options, table.orders.get(column.name, []), arms=False)


def code_treatment(column: Column, options: AnalysisOptions, order: list[str], arms: bool) -> Column:
    """The treatment with its baseline as code 0 and its other levels in order, or as it is if continuous.

    `order` is that of an ordered category's levels. Of two numbers, the larger is treated; more are levels only
    if they are asked to be `arms`.
    """
    if column.has_gaps:
        known, values_with_gaps = np.flatnonzero(~np.isnan(column.values)), column.values.copy()
        if not len(known):
            raise InputError(f"The treatment '{column.name}' is missing in all {len(column.values):,} rows.")
        coded = code_treatment(column.take(known), options, order, arms)
        values_with_gaps[known] = coded.values
        return replace(coded, values=values_with_gaps)
    if column.levels:
        labels = list(column.levels)
        ranked = sorted(labels, key=lambda level: (order.index(level) if level in order else 0, _natural(level)))
    elif column.binary and 0 < column.sum_of_squares < len(column.values):
        labels = ranked = ["0", "1"]
    else:
        many = len(pd.unique(column.values[:1_000])) > MOST_LEVELS
        values = None if many else np.sort(pd.unique(column.values))
        if values is None or len(values) > (MOST_LEVELS if arms else 2):
            if options.treated is not None and len(options.treatment) == 1:
                raise InputError(f"`treated` needs a treatment with two levels, but '{column.name}' has more.")
            if options.baseline is not None and len(options.treatment) == 1:
                raise InputError(f"`baseline` needs a treatment with a few levels, but '{column.name}' is continuous.")
            return column
        labels = ranked = [label(value) for value in values.tolist()]
        column = replace(column, values=np.searchsorted(values, column.values).astype(np.float64))
    if len(labels) < 2:
        raise InputError(
            f"The treatment '{column.name}' is the same in all {len(column.values):,} rows, "
            "so it has no effect to estimate."
        )
    if len(labels) > MOST_LEVELS:
        raise InputError(
            f"The treatment '{column.name}' has {len(labels):,} levels; the limit is {MOST_LEVELS}.",
            cells=f"It is read as labels, such as {labels[0]!r}.",
        )
    baseline = _baseline(column.name, ranked, options)
    levels = [baseline, *(level for level in ranked if level != baseline)]
    codes = np.array([levels.index(level) for level in labels], dtype=np.float64)
    return replace(column, values=column.values if levels == labels else codes[column.codes], levels=tuple(levels))


def _baseline(name: str, levels: list[str], options: AnalysisOptions) -> str:
    by_word = {level.casefold(): level for level in levels}
    if set(by_word) == {"0", "1"}:
        by_word |= {word: label(value) for word, value in YES_NO.items()}
    stated = set()
    for key, wanted in (("baseline", options.baseline), ("treated", options.treated)):
        if wanted is None:
            continue
        level = by_word.get(wanted.strip().casefold().removesuffix(".0"))
        if level is None and len(options.treatment) > 1:
            continue  # it is meant for another treatment
        if level is None:
            raise InputError(f"{key}: The treatment '{name}' is never '{wanted}'.", cells=suggest(wanted, levels))
        if key == "treated" and len(levels) > 2:
            raise InputError(
                f"treated: '{name}' has {len(levels)} levels, each with its own effect. Give `baseline` instead."
            )
        stated.add(level if key == "baseline" else levels[1 - levels.index(level)])
    if len(stated) > 1:
        raise InputError(f"`treated` and `baseline` name the same level of '{name}'. Give only one of them.")
    if stated:
        return stated.pop()
    untreated = [level for level in levels if level.casefold() in UNTREATED]
    others = [level for level in levels if level.casefold() not in TREATED]
    if len(untreated) == 1:
        return untreated[0]
    if len(levels) > 2 or all(_natural(level)[1] == "" for level in levels):
        return levels[0]  # the effects' names say what they are compared with
    if len(others) == 1:
        return others[0]
    raise InputError(
        f"Say which of the two levels of '{name}' is the treated one, with `treated: LEVEL`.",
        cells=f"They are '{levels[0]}' and '{levels[1]}'.",
    )


def _natural(level: str) -> tuple[float, str]:
    try:
        return float(level), ""
    except ValueError:
        return np.inf, level.casefold()
