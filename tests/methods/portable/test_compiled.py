"""What the kernels need of numba beyond its documented interface. Run these before moving its pin."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from neyman.methods.portable.compiled import helper
from neyman.methods.trees import lanes


def test_a_kernel_is_compiled_once_and_again_after_an_edit_to_its_helper(tmp_path):
    opening = "from neyman.methods.portable.compiled import helper, kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{opening}from inner import value\n@kernel\ndef answer():\n    return value()\n"
    )
    script = "from outer import answer; print(answer(), sum(answer.stats.cache_hits.values()))"
    printed = []
    for value in (1, 1, 22):
        (tmp_path / "inner.py").write_text(f"{opening}@helper\ndef value():\n    return {value}\n")
        run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
        printed.append(run.stdout.split())
    assert printed == [["1", "0"], ["1", "1"], ["22", "0"]]


def answered(folder, before="", **environment):
    """What a kernel in this folder returns in a new process, and how often it was found on disk."""
    if not (file := folder / "outer.py").exists():
        file.write_text("from neyman.methods.portable.compiled import kernel\n@kernel\ndef answer():\n    return 7\n")
    script = f"from outer import answer\n{before}\nprint(answer(), sum(answer.stats.cache_hits.values()))"
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, capture_output=True, text=True, env=inherited | environment
    )
    assert run.returncode == 0, run.stderr
    return run.stdout.split()


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path):
    """A file where each folder should be stops even a user whom permissions do not."""
    (blocked := tmp_path / "__pycache__").touch()
    assert answered(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["7", "0"]


@pytest.mark.skipif(sys.platform != "linux", reason="The user's cache is elsewhere")
def test_a_read_only_installation_keeps_its_kernels_in_the_users_cache(tmp_path):
    (tmp_path / "__pycache__").touch()
    assert [answered(tmp_path, XDG_CACHE_HOME=str(tmp_path / "cache"))[1] for _ in range(2)] == ["0", "1"]


def test_a_kernel_runs_when_its_cache_fails_later(tmp_path):
    spoil = "import shutil; shutil.rmtree('__pycache__'); open('__pycache__', 'w').close()"
    assert answered(tmp_path, spoil) == ["7", "0"]


def test_each_processor_has_its_own_cache_files(tmp_path):
    hits = [answered(tmp_path, **forced)[1] for forced in ({}, {"NUMBA_CPU_NAME": "generic"}, {})]
    assert hits == ["0", "0", "1"] and len(list(tmp_path.glob("__pycache__/*.nbi"))) == 2


def test_a_helper_runs_without_numbas_reference_counting_runtime():
    allocate = helper(lambda count: np.zeros(count))
    with pytest.raises(numba.TypingError, match="NRT required but not enabled"):
        numba.njit(lambda: allocate(3))()


def test_lanes_add_a_value_where_the_bin_is_below_the_limit():
    @numba.njit
    def add(sums, limits, code):
        lanes.store(sums, 2, lanes.add_below(lanes.load(sums, 1), np.int32(100), code, lanes.load(limits, 0)))
        lanes.store(sums, 0, lanes.zeros())

    limits = np.array([-127, *range(-9, 5), 127], np.int32)
    sums = np.arange(64, dtype=np.int32).reshape(4, 16)[1:]  # its data start inside another array
    add(sums, limits << 24, np.int8(-3))
    np.testing.assert_array_equal(sums, [np.zeros(16), np.arange(32, 48), np.arange(32, 48) + 100 * (limits > -3)])


def test_lanes_add_and_multiply_rows_as_numpy_does():
    table, sums = np.random.default_rng(0).normal(size=(4, 8)).astype(np.float32), np.ones((2, 8))
    numba.njit(lambda sums, table: lanes.add_row(sums, 1, table, 3))(sums, table)
    np.testing.assert_array_equal(sums, [np.ones(8), np.ones(8) + table[3]])
    product = numba.njit(lambda table: lanes.dot_rows(table, 1, table, 2, 3))(table)
    assert product == pytest.approx(table[1] @ (table[2] + table[3]), rel=1e-5)
