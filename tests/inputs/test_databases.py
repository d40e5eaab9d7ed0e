"""A query gives its rows, changes nothing and gives away no password."""

import datetime
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import duckdb
import pandas as pd
import pytest
from adbc_driver_postgresql import dbapi

import neyman
from neyman import InputError
from neyman.options import without_credentials
from neyman.runtime.connection import connected

SECRET = "c0rrect/h@rse"
DAY = datetime.date(2024, 3, 1)
ORDERS = """create table orders (id bigint, day date, price decimal(9, 2), paid boolean);
insert into orders values (1152921504606846977, '2024-02-29', 3.37, true), (null, '2024-01-01', 0.1, null),
(2, '2024-03-01', null, false)"""


@pytest.fixture(scope="module")
def server():
    """The address of a new PostgreSQL server on loopback, which asks for a password."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("PostgreSQL's programs are not installed")
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port, user = probe.getsockname()[1], "nobody" if os.getuid() == 0 else None  # it will not run as root
        probe.close()
        Path(folder, "password").write_text(SECRET)
        if user:
            shutil.chown(folder, user)

        def call(program, *words):
            command = [Path(initdb).resolve().with_name(program), "-D", "data", *words]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "analyst", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "-E", "UTF8")
        call("pg_ctl", "-o", f"-p {port} -h 127.0.0.1 -k ''", "-o", "-c timezone=UTC", "-l", "log", "start")
        try:
            settings = f"host=127.0.0.1 port={port} user=analyst dbname=postgres password={SECRET}"
            with dbapi.connect(settings, autocommit=True) as database, database.cursor() as cursor:
                for statement in (*ORDERS.split(";"), "create sequence calls", "create type mood as enum ('glad')"):
                    cursor.execute(statement)
            yield f"analyst@127.0.0.1:{port}/postgres"
        finally:
            call("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture
def url(request, tmp_path, monkeypatch):
    if request.param == "sqlite":
        with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
            database.executescript(ORDERS)
    elif request.param == "duckdb":
        with duckdb.connect(tmp_path / "shop.db") as database:
            database.execute(ORDERS)
    else:
        monkeypatch.setenv("PGPASSWORD" if request.param == "postgresql" else "NEYMAN_DATABASE_PASSWORD", SECRET)
        return f"{request.param}://{request.getfixturevalue('server')}"
    return f"{request.param}:///{tmp_path / 'shop.db'}"


SERVERS = ["postgresql", "postgresql+pg8000"]
on_servers = pytest.mark.parametrize("url", SERVERS, indirect=True)
with_dates = pytest.mark.parametrize("url", ["duckdb", *SERVERS], indirect=True)
everywhere = pytest.mark.parametrize("url", ["sqlite", "duckdb", *SERVERS], indirect=True)


@everywhere
def test_rows_arrive_exactly_and_in_order(url, cells):
    query = "-- {date}; update\nselect id, price, paid, ':a 5%; ?' as note from orders order by day; -- end"
    assert cells(url, query=query) == {
        "id": [None, 2**60 + 1, 2],
        "price": [0.1, 3.37, None],
        "paid": [None, True, False],
        "note": [":a 5%; ?"] * 3,
    }


@everywhere
@pytest.mark.parametrize("day", ["{date}", "'{date}'", "date '{date}'"])
def test_the_day_is_a_parameter(url, cells, day):
    assert cells(url, query=f"select id from orders where day >= {day} and day <= {day}", date=DAY) == {"id": [2]}


@with_dates
@pytest.mark.parametrize("since", ["{date} - 28", "'{date}' - interval '1 month'"])
def test_the_day_takes_arithmetic(url, cells, since):
    found = cells(url, query=f"select day, price, paid::int from orders where day > {since} order by 1", date=DAY)
    assert (found["day"], found["price"]) == ([pd.Timestamp("2024-02-29"), pd.Timestamp(DAY)], [3.37, None])


@with_dates
def test_zoned_times_and_sums_of_big_integers_are_exact(url, cells):
    query = "select timestamptz '2024-03-01 09:00:00+09' as moment, sum(id) as total from orders"
    assert cells(url, query=query) == {"moment": [pd.Timestamp("2024-03-01", tz="UTC")], "total": [2**60 + 3]}


@with_dates
def test_an_interval_is_a_length_of_time(url, cells):
    found = cells(url, query="select timestamp '2024-03-02 12:00:00' - timestamp '2024-03-01' as wait")
    assert found == {"wait": [pd.Timedelta(hours=36)]}


@everywhere
def test_a_query_without_rows_is_refused(url, quick):
    with pytest.raises(InputError, match="but no rows"):
        quick(url, query="select price as y, paid as d, id from orders where id < 0", controls="id")


@on_servers
def test_a_schedule_keeps_the_query_and_its_flow_binds_the_day(url, cli, tmp_path):
    query = "select sin(i) as y, mod(i, 2) as d, cos(i) from generate_series(1, 40 + ({date} - current_date)) as i"
    keys = {"data": url, "query": "rows.sql", "outcome": "y", "treatment": "d", "controls": "cos", "learner": "linear"}
    (tmp_path / "rows.sql").write_text(query)
    (tmp_path / "nightly.yaml").write_text(json.dumps(keys))
    assert cli("schedule", tmp_path / "nightly.yaml", "--cron", "0 3 * * *", "--timezone", "UTC")[0] == 0
    (tmp_path / "rows.sql").unlink()
    with connected():
        from prefect.client.orchestration import get_client

        with get_client(sync_client=True) as client:
            (stored,) = (one.parameters["spec"] for one in client.read_deployments() if one.name == "nightly")
        assert (stored["data"], stored["query"]) == (url, query) and "date" not in stored
        assert neyman.flows.plr(stored).n == 40
    assert cli("schedule", "remove", "nightly")[0] == 0


@on_servers
def test_enums_and_uuids_are_labels(url, cells):
    found = cells(url, query="select 'glad'::mood as mood, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid as key")
    assert found == {"mood": ["glad"], "key": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"]}


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
def test_sqlite_takes_no_day_for_a_number_and_mixes_types(url, cells):
    for since in ("{date} - 28", "date('{date}') - 28", "({date}) + 1", "cast({date} as date)"):
        with pytest.raises(InputError, match="-28 days"):
            cells(url, query=f"select id from orders where day > {since}", date=DAY)
    for recent in ("day > date({date}, '-28 days')", "julianday({date}) - julianday(day) < 28"):
        assert cells(url, query=f"select price from orders where {recent}", date=DAY) == {"price": [3.37, None]}
    mixed = "select 3.375 as x union all select 'NA' union all select 2 union all select null"
    assert cells(url, query=mixed) == {"x": ["3.3750", "NA", "2", None]}


@everywhere
def test_a_query_changes_nothing(url, cells):
    for query in (
        "drop table orders",
        "select 1; delete from orders",
        "with gone as (delete from orders returning id) select * from gone",
        "select * into copied from orders",
    ):
        with pytest.raises(InputError, match="one SELECT"):
            cells(url, query=query)
    assert cells(url, query="select count(*) as n from orders") == {"n": [3]}


@on_servers
def test_the_server_itself_refuses_to_write(url, cells):
    with pytest.raises(InputError, match="read-only transaction") as refusal:
        cells(url, query="select nextval('calls')")
    assert "nextval" not in refusal.value.shareable


@pytest.mark.parametrize(
    ("data", "query", "cause"),
    [
        ("sqlite:///absent.db", "select 1", "no data file"),
        ("absent.duckdb", "select 1", "no data file"),
        ("shop.sqlite", None, "`query` must say"),
        ("data.csv", "select 1", "needs a database"),
        (pd.DataFrame(), "select 1", "needs a database"),
        ("shop.db", "absent.sql", "'absent.sql' is missing"),
        ("unheard://127.0.0.1/shop", "select 1", "pip install"),
        ("postgresql://127.0.0.1/shop", "select '{date} 12:00'", "must stand alone"),
        ("postgresql://127.0.0.1/shop", "select 1", r"pip install 'neyman\[postgres\]'"),
    ],
)
def test_what_cannot_be_queried_is_refused(quick, tmp_path, monkeypatch, data, query, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql.dbapi", None)
    with pytest.raises(InputError, match=cause):
        quick(data, query=query)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("inline", [True, False])
def test_a_run_queries_once_and_reruns_without_its_database(confounded, quick, cli, tmp_path, monkeypatch, inline):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        confounded().assign(day=["2024-02-29", "2024-03-02"] * 200).to_sql("visits", database)
    (tmp_path / "visits.sql").write_text(query := "select * from visits where day < {date}")
    keys = {"outcome": "y", "treatment": "d", "controls": "x*", "learner": "linear", "date": "2024-03-01"}
    (tmp_path / "a.yaml").write_text(json.dumps({"data": "sqlite:///shop.db", "query": "visits.sql", **keys}))
    opened, connect = [], sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, *rest, **keys: opened.append(path) or connect(path, *rest, **keys)
    )
    result = neyman.run(tmp_path / "a.yaml", inline=inline)
    assert sum("shop.db" in str(path) for path in opened) == 1
    assert result.effects.equals(quick(confounded()[::2]).effects)
    assert neyman.rerun(result.run_id, tmp_path / "shop.db", inline=True).diagnostics["rerun"] == "identical"
    (tmp_path / "shop.db").unlink()
    assert neyman.rerun(result.run_id, inline=True).diagnostics["rerun"] == "identical"
    assert cli("export", result.run_id, "--out", tmp_path / "a.zip")[0] == 0
    with ZipFile(tmp_path / "a.zip") as archive:
        assert json.loads(archive.read("record.json"))["spec"]["query"] == query
        assert b"query" not in archive.read("analysis.yaml")


@pytest.mark.parametrize("driver", SERVERS)
def test_a_password_in_the_url_is_written_nowhere(server, home, quick, driver):
    url = f"{driver}://" + server.replace("@", ":c0rrect%2Fh%40rse@")
    query = "select sin(i) as y, i % 2 as d, cos(i) as x from generate_series(1, 100) as i"
    assert quick(url, query=query, controls="x", inline=False).n == 100
    for wrong, asked in ((url.replace("rse@", "use@"), query), (url, "select (chr(99) || '0rrect/h@rse')::int")):
        with pytest.raises(InputError) as refusal:
            quick(wrong, query=asked)
        assert "c0rrect" not in str(refusal.value) and refusal.value.__context__ is None
    neyman.runtime.tracking.sync()
    assert not [path for path in home.rglob("*") if path.is_file() and b"c0rrect" in path.read_bytes()]


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("postgresql://me:a/b?c d@host:5432/shop", "postgresql://host:5432/shop"),
        ("postgresql://me@host/shop?sslmode=require", "postgresql://me@host/shop?sslmode=require"),
        ("postgresql://host/shop?sslmode=require&password=x", "postgresql://host/shop"),
        ("https://token@host:8080/a@b.csv?signature=x", "https://host:8080/a@b.csv"),
        ("abfss://box@account.dfs.core.windows.net/a.csv", "abfss://box@account.dfs.core.windows.net/a.csv"),
    ],
)
def test_a_url_loses_its_secrets_and_keeps_what_a_schedule_needs(given, kept):
    assert without_credentials(given) == kept
