"""A Monte Carlo study: designs × estimators × replications, in cached batches of the very same bodies."""

from collections.abc import Sequence

from neyman.flows.recording import Mode, recorded
from neyman.options.study import Study
from neyman.result import Result
from neyman.runtime.delivery import Delivery
from neyman.studies.plan import Cell, plan
from neyman.studies.replicate import replicate, summarise_study
from neyman.tasks.report import as_delivered, report
from neyman.tasks.step import gather


def run_study(study: Study, mode: Mode, cells: Sequence[Cell] | None = None) -> Result:
    delivery = Delivery(study.out)
    with recorded(study.shareable(), "simulate", study.threads, mode, delivery) as record:
        cells = cells or plan(study)
        marks = gather(
            replicate.later(
                f"{cell.design_label}, {cell.estimator_label}, {batch.start + 1} to {batch.stop}", cell, batch, study
            )
            for batch in study.batches
            for cell in cells
        )
        findings = summarise_study(cells, marks, study)
        result = report(findings, record, outcome="", n=study.replications, level=study.level)
    return as_delivered(result, delivery)
