"""Which run a gate compares with, and what it judges."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from xml.etree import ElementTree

import deltalake
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neyman
from neyman.flows.analysis import analyse
from neyman.flows.recording import Mode
from neyman.inputs.files import read_analysis
from neyman.inputs.row_hashes import RowHashes
from neyman.inputs.source import from_frame
from neyman.runtime import record, series

ROWS = {"max_row_change": 0.2}


def failures(file, **keys):
    try:
        neyman.run(file, inline=True, **keys)
    except neyman.GateError as failed:
        return " ".join(failed.failures)
    return ""


@pytest.mark.parametrize("place", [{"out": "out"}, {"history": "history"}, {"out": "out/{date:%Y/%m}/day-{date:%d}"}])
def test_a_new_home_finds_the_baseline(analysis, confounded, new_home, place):
    file = analysis(gates=ROWS, rows="{date} > '2000-01-01'", **place)
    assert not failures(file, date="2026-01-31")
    confounded(200).to_parquet("feed.parquet")
    new_home()
    assert "-50.0%" in failures(file, date="2026-02-01")


def test_a_copy_of_the_project_in_another_folder_continues_the_series(analysis, confounded, new_home, here):
    analysis(gates=ROWS, history=str(here / "history"))
    for folder, rows in (("first", 400), ("second", 200)):
        (here / folder).mkdir()
        shutil.copy("weekly.yaml", folder)
        confounded(rows).to_parquet(f"{folder}/feed.parquet")
    assert not failures("first/weekly.yaml")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEYMAN_HOME", str(here / "container"))
        assert "-50.0%" in failures("second/weekly.yaml")
    assert not failures("second/weekly.yaml")  # within one home, they are two projects
    confounded(200).to_parquet("first/feed.parquet")
    shutil.rmtree("second")
    shutil.move("first", "moved")
    assert "since_last_run" in neyman.run("moved/weekly.yaml", inline=True, history=None).findings.sections


@pytest.mark.parametrize("place", [{}, {"history": "history"}])
@pytest.mark.parametrize("trial", [{"data": "trial.parquet"}, {"rows": "x3 > 1"}, {"rows": "x3 > 1", "method": "ate"}])
def test_a_trial_is_no_baseline(analysis, confounded, new_home, place, trial):
    confounded(100).to_parquet("trial.parquet")
    file = analysis(gates=ROWS, **place)
    first = neyman.run(file, inline=True)
    (said,) = (one for one in neyman.run(file, inline=True, **trial).warnings if "no baseline" in one)
    assert first.run_id in said and trial.get("rows", "feed.parquet") in said
    if place:
        new_home()
    assert first.run_id in neyman.run(file, inline=True).findings.sections["since_last_run"].text


def test_a_gate_without_a_baseline_says_so_and_passes(analysis, cli):
    status, output, _ = cli("run", analysis(gates=ROWS | {"same_sign": True, "no_warnings": True}), "--inline")
    assert status == 0 and "no baseline, so these gates were not judged: max_row_change, same_sign" in output
    assert "no baseline" not in cli("run", "weekly.yaml", "--inline")[1]


def test_the_digest_of_a_specification_never_changes():
    """Stored indexes hold it. Neither a default that is spelled out nor a key of the run counts."""
    keys = {"method": "ate", "outcome": "y", "treatment": "d", "controls": ["x"], "learner": "lasso", "trim": 0.1}
    for more in ({}, {"seed": 0, "units": "dollars", "gates": ROWS, "out": "out"}):
        assert series.of_spec(neyman.Spec.of(keys | more), 0).specification == "01e69d1a9346eea8"


def test_a_day_that_is_caught_up_is_compared_with_the_day_before_it(analysis, confounded):
    file = analysis(data="{date}.parquet", gates=ROWS)
    for day, rows in ((1, 400), (3, 470), (4, 550), (2, 410), (5, 600)):
        confounded(rows).to_parquet(f"2026-01-0{day}.parquet")
        result = neyman.run(file, inline=True, date=f"2026-01-0{day}")
    assert "rows: 550 → 600" in result.findings.sections["since_last_run"].text


@pytest.mark.parametrize("lost", ["good-runs", "good-runs/*/*"])
def test_a_lost_index_is_made_again(analysis, confounded, here, lost):
    assert not failures(analysis(gates=ROWS))
    for path in (here / "home").glob(lost):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    confounded(200).to_parquet("feed.parquet")
    assert "-50.0%" in failures("weekly.yaml")


@pytest.mark.parametrize(
    ("keys", "culprit"),
    [
        ({"grid": {"outcome": ["y", "worse"]}}, "d [worse]"),
        ({"treatment": "arm", "outcome": "by_arm", "method": "ate"}, "arm: c vs a"),
        ({"treatment": "arm", "outcome": "by_arm", "method": "ols", "learner": None}, "arm: c vs a"),
        ({"treatment": ["d", "x3"], "outcome": "both"}, "x3"),
    ],
)
def test_every_headline_is_judged(analysis, confounded, keys, culprit):
    frame = confounded().assign(arm=np.resize(["a", "b", "c"], 400))

    def write(sign):
        by_arm = frame.y + 2 * (frame.arm == "b") + 2 * sign * (frame.arm == "c")
        frame.assign(worse=frame.y + 5 * sign * frame.d, both=frame.y + sign * frame.x3, by_arm=by_arm).to_parquet(
            "feed.parquet"
        )

    file = analysis(gates={"estimate_between": [0, None], "same_sign": True}, **keys)
    write(1)
    assert not failures(file)
    write(-1)
    said = failures(file)
    assert f"0 or more, but the estimate of {culprit} is -" in said and f"the effect of {culprit} went from" in said
    assert said.count("same_sign") == said.count("estimate_between") == 1


def test_a_controls_coefficient_is_not_judged(analysis, confounded):
    file = analysis(
        method="ols", learner=None, gates={"estimate_between": [0, None], "same_sign": True, "max_shift": 3}
    )
    assert not failures(file)
    confounded().assign(x1=lambda f: -f.x1).to_parquet("feed.parquet")
    assert not failures(file)


def test_each_cell_of_a_grid_has_its_own_rows_and_clipping(analysis):
    file = analysis(method="ate", grid={"rows": {"all": "x3 > -9", "few": "x3 > 0.5"}, "clip": [0.001, 0.4]})
    assert "for d [few, 0.4]" in (said := failures(file, gates={"min_rows": 300})) and "[all" not in said
    assert "for d [all, 0.4]" in (said := failures(file, gates={"max_clipped": 0.2})) and "0.001]" not in said


@pytest.mark.parametrize("ends", [[None, None], [2, 1], [1], 3])
def test_a_senseless_range_is_refused(analysis, ends):
    with pytest.raises(neyman.InputError, match="estimate_between"):
        neyman.run(analysis(gates={"estimate_between": ends}), inline=True)


def test_a_feed_is_stale_in_any_order_and_whatever_the_filter_keeps(analysis, confounded):
    frame = confounded().assign(day=pd.date_range("2025-01-01", periods=400).astype(str))
    frame.to_parquet("feed.parquet")
    file = analysis(rows="day > {date} - 200", gates={"new_data": True})
    assert not failures(file, date="2026-02-01", gates=None)
    frame.sample(frac=1, random_state=0).to_parquet("feed.parquet")
    assert "new_data" in failures(file, date="2026-02-08")
    frame.assign(y=frame.y.mask(frame.index == 399, 0.0)).to_parquet("feed.parquet")
    assert not failures(file, date="2026-02-08")


@pytest.mark.parametrize("place", ["out", "history"])
@pytest.mark.parametrize(("last_row", "is_stale"), [(4_000, True), (4_100, False)])
def test_a_query_that_only_loses_rows_is_stale(analysis, confounded, new_home, place, last_row, is_stale):
    """The one gap in a column of whole numbers leaves the window, and so changes the column's type."""
    frame = confounded(4_100).assign(day=pd.date_range("2026-01-01", periods=41).repeat(100).astype(str))
    frame["x2"] = (9 * frame.x2).round().astype("Int64").mask(frame.index == 200)
    query = "select * from feed where day > {date}"
    file = analysis(data="sqlite:///feed.db", query=query, gates={"new_data": True}, **{place: "kept"})
    for rows, day in ((4_000, "2026-01-01"), (last_row, "2026-01-08")):
        with closing(sqlite3.connect("feed.db")) as database:
            frame.head(rows).to_sql("feed", database, if_exists="replace")
        new_home()
        said = failures(file, date=day)
    assert ("new_data" in said) == is_stale


def test_copies_of_rows_and_an_older_export_are_not_new(analysis, confounded):
    file = analysis(gates={"new_data": True})
    first, second = confounded(seed=1), confounded(seed=2)
    for frame, is_stale in ((first, False), (second, False), (pd.concat([second, second[:99]]), True), (first, True)):
        frame.to_parquet("feed.parquet")
        assert ("new_data" in failures(file)) == is_stale


def test_rows_that_are_much_alike_are_never_taken_for_stale_because_they_are_fewer(analysis, confounded):
    file = analysis(gates={"new_data": True})
    for seed, rows in enumerate((2_000, 2_100, 1_900)):
        confounded(rows, seed).gt(0).to_parquet("feed.parquet")
        warnings = neyman.run(file, inline=True).warnings
    assert any("new_data was not judged" in warning for warning in warnings)


def test_a_schedule_that_catches_up_needs_no_new_data_between_its_late_runs(analysis):
    keys = read_analysis(analysis(rows="{date} > '2000-01-01'", gates={"new_data": True}))

    def run_due(moment):
        return analyse(neyman.Spec.of(keys).dated(moment), Mode())

    run_due(datetime.now() - timedelta(days=2))
    run_due(datetime.now() - timedelta(days=1))
    with pytest.raises(neyman.GateError, match="new_data"):
        run_due(datetime.now())


def test_a_damaged_baseline_is_named(analysis):
    file = analysis(gates={"max_row_change": "20%"})
    first, second = (neyman.run(file, inline=True) for _ in range(2))
    (second.folder / "record.json").write_text("{")
    third = neyman.run(file, inline=True, controls=["x2", "x1"])
    assert first.run_id in third.findings.sections["since_last_run"].text
    assert [second.run_id in warning for warning in third.warnings] == [True]


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from("ab")), min_size=2, max_size=8), st.data())
def test_two_feeds_agree_just_when_they_have_the_same_rows(rows, data):
    def feed(rows):
        hashes = RowHashes(from_frame(pd.DataFrame(rows, columns=["n", "label"])))
        list(hashes.source.columns(["n", "label"]))
        return hashes.summary()[0]

    labels = data.draw(st.permutations([label for _, label in rows]))
    other = [(number, label) for (number, _), label in zip(rows, labels, strict=True)]
    assert (feed(rows) == feed(other[::-1])) == (sorted(rows) == sorted(other))


@pytest.mark.parametrize("way", [["--accept", "A region closed"], ["--set", "gates=null"]])
def test_an_accepted_change_is_the_new_baseline(analysis, confounded, cli, monkeypatch, way):
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "analyst")
    file = analysis(gates=ROWS, out="out")
    assert not failures(file)
    confounded(200).to_parquet("feed.parquet")
    assert failures(file)
    accepted = json.loads(cli("run", file, "--inline", "--json", *way)[1])
    assert not failures(file)
    if "--accept" in way:
        assert "-50.0%" in record.read(accepted["run_id"]).accepted[0]
        assert "Accepted by analyst (A region closed): max_row_change" in cli("show", accepted["run_id"])[1]
        assert "finished (accepted)" in cli("runs")[1] and "A region closed" in cli("trend", "weekly")[1]


@pytest.mark.parametrize("kind", ["parquet", "delta"])
def test_compare_names_the_partitions_that_arrived_and_no_server_learns_them(analysis, confounded, cli, here, kind):
    def arrive(customer, seed):
        frame = confounded(seed=seed).assign(customer=customer)
        if kind == "delta":
            deltalake.write_deltalake("feed", frame, partition_by=["customer"], mode="append")
        else:
            frame.to_parquet("feed", partition_cols=["customer"])
        return neyman.run(analysis(data="feed", out="out"), inline=True)

    first, second = arrive("Early", 0), arrive("Secret", 1)
    files = json.loads(cli("compare", first.run_id, "--json")[1])["files"]
    assert [name.partition("/")[0] for name in files["arrived"]] == ["customer=Secret"] and not files["left"]
    assert "arrived: customer=Secret/" in cli("compare", first.run_id)[1]
    assert "1 file arrived" in second.findings.sections["since_last_run"].text
    sent = [here / "home/runs" / second.run_id / name for name in ("record.json", "result.json", "report.html")]
    assert not any("Secret" in path.read_text() for path in sent)


def test_the_trend_lists_every_good_run_and_the_report_draws_its_own_series(analysis, confounded, cli):
    file = analysis()
    for seed in range(3):
        confounded(seed=seed).to_parquet("feed.parquet")
        if seed == 1:
            neyman.run(file, inline=True, seed=1)
        failures(file, gates={"min_rows": 1_000})
        last = neyman.run(file, inline=True)
    neyman.rerun(last.run_id, inline=True)
    assert [one["series"] for one in json.loads(cli("trend", "weekly", "--json")[1])] == [1, 2, 1, 1]
    drawn = ElementTree.fromstring(last.plot("trend").pictures[0])
    assert len(last.table("trend")) == 3 and "effect of d" in "".join(drawn.itertext())
    assert "Did you mean 'weekly'" in cli("trend", "weakly")[2]
