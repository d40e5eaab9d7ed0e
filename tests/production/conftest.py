import json
import os
import shutil
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import fsspec
import httpx
import pytest

from neyman.runtime import server

KEYS = {"data": "feed.parquet", "outcome": "y", "treatment": "d", "controls": ["x1", "x2"], "learner": "ols"}


@pytest.fixture(autouse=True)
def here(confounded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NEYMAN_HOME", str(tmp_path / "home"))
    confounded().to_parquet("feed.parquet")
    return tmp_path


@pytest.fixture
def analysis(here):
    """Writes weekly.yaml, with these keys beside the usual ones."""

    def write(**keys):
        (here / "weekly.yaml").write_text(json.dumps(KEYS | keys))
        return "weekly.yaml"

    return write


@pytest.fixture
def new_home(here, monkeypatch):
    """As in a fresh container."""
    numbers = count()
    return lambda: monkeypatch.setenv("NEYMAN_HOME", str(here / f"home-{next(numbers)}"))


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    if not shutil.which("minio"):
        pytest.skip("The S3 server `minio` is not installed")
    address, folder = f"127.0.0.1:{server.free_port()}", tmp_path_factory.mktemp("minio")
    settings = {"MINIO_ROOT_USER": "analyst", "MINIO_ROOT_PASSWORD": "not-a-secret", "HOME": str(folder)}
    quiet = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    command = [shutil.which("minio"), "server", "--quiet", "--address", address, folder / "data"]
    with subprocess.Popen(command, env=settings | quiet, stdout=subprocess.DEVNULL) as process:
        try:
            for _ in range(600):
                is_up = server.answers(int(address.partition(":")[2]))
                if is_up and httpx.get(f"http://{address}/minio/health/cluster", trust_env=False).is_success:
                    break
                time.sleep(0.1)
            yield {"endpoint_url": f"http://{address}", "key": "analyst", "secret": "not-a-secret"}
        finally:
            process.kill()


@pytest.fixture
def bucket(minio, monkeypatch, tmp_path):
    """The URL of an empty bucket, which this process and those that it starts can reach."""
    for key in [key for key in os.environ if key.lower().endswith("_proxy") or key.startswith("AWS_")]:
        monkeypatch.delenv(key)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("FSSPEC_S3", json.dumps(minio))
    monkeypatch.setitem(fsspec.config.conf, "s3", minio)
    name = tmp_path.name.lower().replace("_", "-")
    fsspec.filesystem("s3").mkdir(name)
    return f"s3://{name}"


@pytest.fixture(params=["folder", "s3"])
def storage(request, here):
    """The URL of a place to write to."""
    return request.getfixturevalue("bucket") if request.param == "s3" else f"file://{here}/storage"


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.alerts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.paths.append(self.path)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as hook:
        hook.alerts, hook.paths, hook.url = [], [], f"http://127.0.0.1:{hook.server_port}/hooks/hush?token=hush%26"
        threading.Thread(target=hook.serve_forever, args=(0.01,)).start()
        yield hook
        hook.shutdown()
