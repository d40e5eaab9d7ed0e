"""What Prefect and MLflow add to a run, and what each command takes. Medians of three; the first two are single runs.

python benchmarks/orchestration.py
"""

import json
import statistics
import sys
from pathlib import Path

from harness import NEYMAN, confounded, median_seconds, scratch, table, timed

RUN = [*NEYMAN, "run", "pension.yaml", "--learner", "lasso"]
LATER_CALLS = """
import json, time, neyman
def call(inline):
    start = time.perf_counter()
    neyman.run("pension.yaml", learner="lasso", cache=False, inline=inline)
    return time.perf_counter() - start
call(False)
print(json.dumps([[call(inline) for _ in range(5)] for inline in (False, True)]))
"""
STUDY = "designs: heavy\nestimators: {default: {repeats: 1}}\nreplications: 200\n"


def main():
    with scratch():
        timed(*NEYMAN, "example", "pension")
        timed(*RUN, "--inline")  # compiles the kernels and fills the cache
        first = timed(*RUN, "--no-cache").seconds
        timed(*NEYMAN, "stop")
        restart = timed(*RUN, "--no-cache").seconds
        warm, inline = median_seconds(*RUN, "--no-cache"), median_seconds(*RUN, "--no-cache", "--inline")
        tracked_call, inline_call = map(statistics.median, json.loads(timed(sys.executable, "-c", LATER_CALLS).output))
        figures = {
            "`neyman --help`": median_seconds(*NEYMAN, "--help"),
            "5-fold run, `--inline`": inline,
            "5-fold run, server warm": warm,
            "added by Prefect and MLflow": warm - inline,
            "added to a later call in one Python process": tracked_call - inline_call,
            "fully cached run, default learner": _cached(),
            "added by restarting the server": restart - warm,
            "added by the first run ever": first - warm,
        }
        figures |= _many_fits() | _published()
        for command in (
            "check pension.yaml",
            "runs",
            "show",
            "compare last last",
            "export",
            "cache info",
            "rerun last",
        ):
            figures[f"`neyman {command}`"] = timed(*NEYMAN, *command.split()).seconds
        Path("study.yaml").write_text(STUDY)
        for mode in ("", "--inline"):
            seconds = timed(*NEYMAN, "simulate", "study.yaml", "--no-cache", *mode.split()).seconds
            figures[f"`neyman simulate {mode}`, 200 replications".replace(" `,", "`,")] = seconds
    table([{"what": name, "seconds": f"{seconds:.2f}"} for name, seconds in figures.items()])


def _many_fits():
    """A panel of 1,500 units and 20 periods, with 15 cohorts."""
    frame = confounded(30_000, 3).assign(unit=lambda f: f.index // 20, period=lambda f: f.index % 20 + 1)
    frame.assign(first=(frame.unit % 20 + 6).where(lambda start: start <= 20, 0)).to_parquet("panel.parquet")
    flags = "--data panel.parquet --method did --outcome y --treatment first --unit unit --time period --controls x1 x2"
    run = [*NEYMAN, "run", *flags.split(), "--learner", "ols", "--no-cache", "--json"]
    fits = json.loads(timed(*run, "--inline").output)["fits"]["computed"]
    return {f"added to a `did` of {fits:,} fits": median_seconds(*run) - median_seconds(*run, "--inline")}


def _published():
    gated = [*RUN, "--no-cache", "--out", "out", "--history", "history", "--set", "gates.same_sign=true"]
    return {"5-fold run with `out`, `history` and a gate, `--inline`": median_seconds(*gated, "--inline")}


def _cached():
    timed(*NEYMAN, "run", "pension.yaml")
    return median_seconds(*NEYMAN, "run", "pension.yaml")


if __name__ == "__main__":
    main()
