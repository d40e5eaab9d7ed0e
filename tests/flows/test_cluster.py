"""A Dask scheduler and a worker that were started apart from the run, with a home of their own."""

import os
import signal
import subprocess
import sys

import pytest

import neyman
from neyman.runtime import server
from neyman.tasks import prefect_tasks

KEYS = {"outcome": "y", "treatment": "d", "controls": ["x1", "x2", "x3"], "learner": "linear", "folds": 2, "threads": 2}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its address, and its home."""
    home, port = tmp_path_factory.mktemp("worker"), server.free_port()
    address = f"tcp://127.0.0.1:{port}"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    options = {"cwd": home, "env": os.environ | {"NEYMAN_HOME": str(home)}, "start_new_session": True}
    processes = [
        subprocess.Popen([sys.executable, "-P", "-m", "dask", *words, *loopback], **options)
        for words in (["scheduler", "--port", str(port)], ["worker", address, "--nthreads", "1"])
    ]
    yield address, home
    for process in processes:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_workers_resample_and_keep_their_fits_in_the_clients_cache(cluster, confounded, monkeypatch, tmp_path):
    address, home = cluster
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NEYMAN_CACHE", "relative")
    keys = KEYS | {"resamples": 100, "shuffles": 2}
    on_cluster = neyman.estimate(confounded(100), executor=address, **keys)
    assert neyman.estimate(confounded(100), inline=True, **keys).fits["computed"] == 0
    assert on_cluster.effects.equals(
        neyman.estimate(confounded(100), inline=True, cache=False, **keys | {"threads": 1}).effects
    )
    assert not list(home.glob("cache/*"))

    monkeypatch.delenv("NEYMAN_CACHE")
    neyman.estimate(confounded(100), executor=address, **KEYS)
    assert len(list(home.glob("cache/*/*"))) == 4 == len((home / "cache-tally").read_text().split())


def test_a_worker_with_other_code_is_refused(cluster, confounded, monkeypatch):
    monkeypatch.setattr(prefect_tasks, "estimator_code", lambda: "another release")
    with pytest.raises(neyman.InputError, match="another version of Neyman"):
        neyman.estimate(confounded(100), executor=cluster[0], **KEYS)
