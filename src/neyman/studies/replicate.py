"""Batches of replications, each one cached task, and their summary."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from neyman.errors import InputError
from neyman.options.study import Study
from neyman.report.content import Findings
from neyman.report.study import describe_study
from neyman.runtime import threads
from neyman.runtime.cache import Arrays
from neyman.runtime.versions import source_code
from neyman.studies.designs import generator
from neyman.studies.monte_carlo import Marks, judge, summarise
from neyman.studies.plan import Cell
from neyman.tasks.step import cached, measure, step


@step("replicate")
def replicate(cell: Cell, batch: range, study: Study) -> pd.DataFrame:
    judging = (batch, study.seed, study.level, study.track)
    work = partial(threads.in_process, partial(_batch, cell, *judging), threads.count(study.threads))
    marks = pd.DataFrame(cached(work, source_code(), cell.identity, *judging, reusable=cell.identity is not None))
    measure({"coverage": float(marks["covered"].mean())} if "covered" in marks else {})
    return marks


def _batch(cell: Cell, batch: range, seed: int, level: float, track: tuple[str, ...]) -> Arrays:
    rows: list[Marks] = []
    for replication in batch:
        rng = generator(seed, replication)
        draw, common = cell.design(rng), {"replication": replication, "refusal": "", "effect": ""}
        try:
            findings = cell.estimate(draw, int(rng.integers(2**31)))
            rows += [common | marks for marks in judge(findings, draw, level, track)]
        except InputError as refusal:
            rows.append(common | {"refusal": refusal.shareable})
    table = pd.DataFrame(rows)
    return {str(key): table[key].to_numpy(dtype=str if key in ("effect", "refusal") else None) for key in table}


@step("summarise")
def summarise_study(cells: Sequence[Cell], batches: Sequence[pd.DataFrame], study: Study) -> Findings:
    summary, tables = [], []
    for position, cell in enumerate(cells):
        marks = pd.concat(batches[position :: len(cells)], ignore_index=True)
        labels = {"design": cell.design_label, "estimator": cell.estimator_label}
        summary.append(labels | summarise(marks, study.track))
        tables.append(marks.assign(**labels))
    baselines = list(dict.fromkeys(cell.estimator_label for cell in cells if cell.baseline))
    reusable = all(cell.identity for cell in cells)
    return describe_study(pd.concat(tables, ignore_index=True), summary, study, baselines, cached=reusable)
