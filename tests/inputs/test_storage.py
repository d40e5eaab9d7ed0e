"""Folders, globs, zips, Delta tables and URLs give one version of their rows."""

import json
import os
import struct
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit
from zipfile import ZipFile

import deltalake
import fsspec
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from neyman import InputError
from neyman.inputs.opening import open_source
from neyman.runtime import places

KEYED = {"x": [1, 2, 3], "zip": ["01001", "10001", "10001"], "town": ["a/b c=d", "Zürich", None], "wave": [1, 2, 10]}
KEYS = ["zip", "town", "wave"]
WRITERS = {
    "polars": lambda path: pl.DataFrame(KEYED).write_parquet(path, partition_by=KEYS),
    "pandas": lambda path: pd.DataFrame(KEYED, index=[5, 3, 4]).to_parquet(path, partition_cols=KEYS),
    "csv": lambda path: pyarrow.dataset.write_dataset(
        pa.table(KEYED), path, format="csv", partitioning=KEYS, partitioning_flavor="hive"
    ),
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("pattern", ["", "**/*", "zip=*"])
def test_a_partitioned_folder_gives_its_keys(cells, tmp_path, writer, pattern):
    WRITERS[writer](folder := tmp_path / "run=1" / "table")
    (folder / "_temporary").mkdir()
    for clutter in ("_SUCCESS", ".part-0.crc", "README.md", "_temporary/part-0.parquet"):
        (folder / clutter).write_text("no data")
    found = cells(folder / pattern)
    found["x"] = list(map(int, found["x"]))
    assert {name: sorted(zip(found["x"], column, strict=True)) for name, column in found.items()} == {
        name: list(zip(KEYED["x"], column, strict=True)) for name, column in KEYED.items()
    }


def test_a_glob_matches_columns_by_name_in_the_order_of_the_files(cells, tmp_path):
    (tmp_path / "b.csv").write_text("y;X\n3;04\n")
    (tmp_path / "a.csv").write_text("x,y,z\n01,0.1234567,k\n")
    (tmp_path / "c.csv").write_text("")
    assert cells(tmp_path / "*.csv") == {"x": ["01", "04"], "y": ["0.1234567", "3"], "z": ["k", None]}
    pd.DataFrame({"id": [2**60 + 1], "x": [1], "bad": [1]}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"x": [0.5], "bad": ["one"]}).to_parquet(tmp_path / "b[1].parquet")
    assert cells(tmp_path / "*.parquet", "id", "x") == {"id": [2**60 + 1, None], "x": [1, 0.5]}
    assert cells(tmp_path / "b[1].parquet", "x") == {"x": [0.5]}
    for pattern, cause in (
        ("*.parquet", "disagree on the type of 'bad'"),
        ("", "several formats"),
        ("*.dta", "no data"),
    ):
        with pytest.raises(InputError, match=cause):
            cells(tmp_path / pattern)


def test_a_zip_gives_its_one_data_file_or_those_that_are_named(cells, tmp_path):
    with ZipFile(path := tmp_path / "all.zip", "w") as archive:
        for name in ("README.txt", "codebook.txt", "__MACOSX/._a.csv", "paper.pdf", "a.csv"):
            archive.writestr(name, f"x\n{name}\n")
    assert cells(path) == {"x": ["a.csv"]}
    with ZipFile(path, "a") as archive:
        archive.writestr("b.csv", "x\nb.csv\n")
    with pytest.raises(InputError, match="all.zip/FILE.*a.csv, b.csv"):
        cells(path)
    assert cells(path / "b.csv") == {"x": ["b.csv"]}
    assert cells(path / "*.csv") == cells(path / "**/*.csv") == {"x": ["a.csv", "b.csv"]}


@pytest.mark.parametrize("feature", [{}, {"delta.enableDeletionVectors": "true"}, {"delta.columnMapping.mode": "name"}])
def test_a_delta_table_is_its_current_rows_always_in_one_order(cells, tmp_path, feature):
    deltalake.write_deltalake(
        tmp_path, pa.table({"My x": [-1], "key": ["00"]}), partition_by="key", configuration=feature
    )
    for first in (0, 20):
        rows = pa.table({"My x": range(first, first + 20), "key": [f"0{j % 5}" for j in range(20)]})
        deltalake.write_deltalake(tmp_path, rows, mode="append" if first else "overwrite")
    deltalake.DeltaTable(tmp_path).delete('"My x" = 7')
    found = cells(tmp_path, "key", "My x")
    assert sorted(zip(found["My x"], found["key"], strict=True)) == [(j, f"0{j % 5}") for j in range(40) if j != 7]
    assert all(cells(tmp_path, "My x")["My x"] == found["My x"] for _ in range(10))


def test_a_deletion_vector_removes_its_rows(cells, tmp_path):
    rows = pa.table({"x": range(5), "wave": [7] * 5})
    deltalake.write_deltalake(
        tmp_path, rows, partition_by="wave", configuration={"delta.enableDeletionVectors": "true"}
    )
    log = tmp_path / "_delta_log" / f"{0:020}.json"
    actions = [json.loads(line) for line in log.read_text().splitlines()]
    bitmap = struct.pack("<IQIIIHHIHH", 1681511377, 1, 0, 12346, 1, 0, 1, 16, 1, 3)  # rows 1 and 3, as Roaring has them
    (file := tmp_path / "deleted.bin").write_bytes(struct.pack(">BI36sI", 1, 36, bitmap, zlib.crc32(bitmap)))
    vector = {"storageType": "p", "pathOrInlineDv": file.as_uri(), "offset": 1, "sizeInBytes": 36, "cardinality": 2}
    next(action["add"] for action in actions if "add" in action)["deletionVector"] = vector
    log.write_text("\n".join(map(json.dumps, actions)))
    assert cells(tmp_path) == {"x": [0, 2, 4], "wave": [7] * 3}
    assert next(open_source(tmp_path).columns(["wave"])).dtype == "int64"


@pytest.mark.parametrize(
    ("log", "kind"), [("_delta_log/0.json", "Delta"), (".hoodie/a", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")]
)
def test_the_files_of_a_table_with_a_log_are_not_read_as_plain_ones(cells, tmp_path, log, kind):
    pd.DataFrame(KEYED).to_parquet(tmp_path / "table/data", partition_cols="wave")
    (tmp_path / "table" / log).parent.mkdir()
    (tmp_path / "table" / log).write_text("{}")
    for part in ("", "table/data", "table/data/wave=1", "table/**/*.parquet"):
        with pytest.raises(InputError, match=f"{kind} format"):
            cells(tmp_path / part)


@pytest.mark.parametrize("write", [pd.DataFrame.to_parquet, pd.DataFrame.to_feather])
@pytest.mark.parametrize("in_place", [True, False])
def test_a_file_replaced_between_two_columns_is_refused(tmp_path, write, in_place):
    write(pd.DataFrame({"x": [1.0], "y": [1.0]}), path := tmp_path / write.__name__.replace("_", "."))
    os.utime(path, (0, 0))
    source = open_source(path)
    list(source.columns(["x"]))
    write(pd.DataFrame({"x": [2.0], "y": [2.0]}), new := path if in_place else tmp_path / "new")
    new.replace(path)
    with pytest.raises(InputError, match="changed while it was being read"):
        list(source.columns(["y"]))


def test_text_rewritten_during_its_one_reading_is_refused(cells):
    class Busy(MemoryFileSystem):
        def _open(self, path, mode="rb", **options):
            stream = super()._open(path, mode, **options)
            fsspec.filesystem("memory").pipe(path, b"x\n1\n2\n")
            return stream

    fsspec.register_implementation("busy", Busy)
    fsspec.filesystem("memory").pipe("busy://a.csv", b"x\n1\n")
    with pytest.raises(InputError, match="changed while it was being read"):
        cells("busy://a.csv")


class Store(BaseHTTPRequestHandler):
    """Has one object, and serves as a web server, a proxy and S3."""

    def do_GET(self):
        self.server.asked.append(self.path)
        path = urlsplit(self.path).path
        status, body = (200, b"x\n1\n") if path == "/bucket/a.csv" else (404, b"<Error><Code>NoSuchKey</Code></Error>")
        if path == "/bucket":
            status, body = 200, b"<ListBucketResult><KeyCount>0</KeyCount></ListBucketResult>"
        if path.startswith("/private"):
            status, body = 403, b"<Error><Code>AccessDenied</Code></Error>"
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"1"')
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def store(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Store) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for key in [key for key in os.environ if key.lower().endswith("_proxy") or key.startswith("AWS_")]:
            monkeypatch.delenv(key)
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        monkeypatch.setitem(fsspec.config.conf, "s3", {"endpoint_url": server.url, "key": "dummy", "secret": "dummy"})
        yield server
        server.shutdown()


@pytest.mark.parametrize("is_s3", [True, False])
def test_a_missing_or_forbidden_object_is_refused(cells, store, is_s3):
    root, signature = ("s3:/", "") if is_s3 else (store.url, "?signature=hush")
    assert cells(f"{root}/bucket/a.csv{signature}") == {"x": ["1"]}
    for path, cause in (
        ("bucket/b.csv", "no data file"),
        ("absent/a.csv", "no data file"),
        ("private/a.csv", "denied"),
    ):
        with pytest.raises(InputError, match=cause) as refusal:
            cells(f"{root}/{path}{signature}")
        assert "hush" not in str(refusal.value)


@pytest.mark.parametrize("exempt", ["", "127.0.0.1"])
def test_the_environments_proxy_is_used(cells, store, monkeypatch, exempt):
    monkeypatch.setenv("HTTP_PROXY", store.url)
    monkeypatch.setenv("NO_PROXY", exempt)
    assert cells(f"{store.url}/bucket/a.csv") == {"x": ["1"]}
    assert set(store.asked) == {"/bucket/a.csv" if exempt else f"{store.url}/bucket/a.csv"}  # a proxy is told the host


def test_abfss_is_abfs(store, monkeypatch):
    settings = f"DefaultEndpointsProtocol=http;AccountName=dummy;AccountKey=ZHVtbXk=;BlobEndpoint={store.url}/dummy"
    monkeypatch.setitem(fsspec.config.conf, "abfs", {"connection_string": settings})
    secure, plain = (
        places.filesystem(f"{scheme}://box@dummy.dfs.core.windows.net/a.csv") for scheme in ("abfss", "abfs")
    )
    assert secure == plain and secure[1] == "box/a.csv"


def test_a_missing_driver_gives_its_install_command(cells, monkeypatch):
    monkeypatch.setitem(places.DRIVERS, "cloud", "cloudfs")
    fsspec.register_implementation("cloud", "cloudfs.FileSystem")
    with pytest.raises(InputError, match="pip install cloudfs"):
        cells("cloud://bucket/a.csv")
