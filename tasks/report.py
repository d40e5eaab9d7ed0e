"""Put what a run found into words, and write it into the run's folder."""

import json
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet

from neyman.report.content import Findings
from neyman.report.describe import describe
from neyman.report.page import page
from neyman.result import Result
from neyman.runtime.delivery import Delivery
from neyman.runtime.home import write_whole
from neyman.runtime.outputs import checksums
from neyman.runtime.record import FEED_FILE, Record
from neyman.tasks.step import Step, step

put_into_words = Step("describe", describe)


@step("report")
def report(findings: Findings, record: Record, *, outcome: str, n: int, level: float) -> Result:
    cached = sum(fit.cached for fit in record.fits)
    fits = {"computed": len(record.fits) - cached, "cached": cached}
    result = Result(record.run_id, record.name, record.method, outcome, n, level, fits, findings, record.folder)
    for name, table in findings.tables.items():
        columns = {"row": table.index.to_numpy(), **{str(key): table[key] for key in table.columns}}
        options = {"use_dictionary": False, "write_statistics": False, "compression": "none"}  # floats do not compress
        pyarrow.parquet.write_table(pa.table(columns), result.folder / f"{name}.parquet", **options)
    for name, write in findings.files.items():
        write(result.folder / name)
    write_whole(result.folder / "report.html", page(result, record.model_dump(exclude={"fits", "result"})).encode())
    record.result = content = result.to_dict()
    if record.spec.get("out") or record.spec.get("history"):
        names = ["report.html", *(f"{name}.parquet" for name in findings.tables), *findings.files]
        if record.spec.get("gates", {}).get("new_data"):  # for a later run that finds its baseline in `out`
            names.append(FEED_FILE)
        published = {"files": checksums(result.folder / name for name in names), "provenance": record.provenance()}
        result, content = replace(result, published=published), content | published
    write_whole(result.folder / "result.json", json.dumps(content, indent=1, ensure_ascii=False).encode())
    return result


def as_delivered(result: Result, delivery: Delivery) -> Result:
    """The result in the folder that the user asked for, if that is on this machine."""
    local = delivery.out and delivery.out.local_path
    return replace(result, folder=local) if local else result
