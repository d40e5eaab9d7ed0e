"""Every method gives the same answer in a process that is forced to use an older processor's kernels."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy._core._multiarray_umath import __cpu_features__ as numpy_features
from threadpoolctl import threadpool_info

import neyman
from neyman.methods.portable.compiled import processor

KERNELS = {
    "Nehalem": {
        "NUMBA_CPU_NAME": "generic",
        "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4",
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX2,-FMA,-FMA4,-AVX",
    },
    "Sandybridge": {},
}
"""By OpenBLAS's name for them, with what else is forced."""
FIGURES = ["estimate", "cate", "se", "ci_low", "ci_high", "joint_low", "joint_high"]


def in_use():
    blas = {library["architecture"] for library in threadpool_info() if library["internal_api"] == "openblas"}
    x = np.random.default_rng(0).random((40, 300))
    return {"blas": blas, "numba": processor()[1], "numpy has AVX2": numpy_features.get("X86_V3"), "product": x @ x.T}


def figures(data, keys):
    """Every estimate, error and interval in the result's tables."""
    result = neyman.estimate(data, inline=True, cache=False, threads=1, **keys)
    tables = [pd.DataFrame(part.table) for part in result.findings.sections.values() if part.table]
    tables += [result.effects, *result.findings.tables.values()]
    found = pd.concat([table.filter(FIGURES) for table in tables if "se" in table], ignore_index=True)
    return found.apply(pd.to_numeric, errors="coerce")


@pytest.fixture(scope="module", params=KERNELS)
def elsewhere(request):
    """Calls a function of this file in a process with the forced kernels, once they are seen to be in use."""
    name, here = request.param, in_use()
    if not (here["numpy has AVX2"] and here["blas"]):
        pytest.skip("Older kernels can be forced only with OpenBLAS on an x86-64 processor with AVX2")
    forced, pipe = os.environ | KERNELS[name] | {"OPENBLAS_CORETYPE": name}, subprocess.PIPE
    with subprocess.Popen([sys.executable, "-P", __file__], stdin=pipe, stdout=pipe, env=forced) as worker:

        def call(function, *arguments):
            pickle.dump((function.__name__, arguments), worker.stdin)
            worker.stdin.flush()
            return pickle.load(worker.stdout)

        there = call(in_use)
        assert there["blas"] == {name} and not np.array_equal(there["product"], here["product"])
        if KERNELS[name]:
            assert there["numba"] == "generic" and not there["numpy has AVX2"]
        yield call


def tied(frame):
    """With discrete controls, among them a copy and a complement, so that many choices are exact ties."""
    frame = frame.assign(x2=frame.x2.round(), x3=(frame.x3 > 0) * 1, x1=frame.x1.round(1))
    return frame.assign(x4=frame.x2, x5=1 - frame.x3)


def assert_same(elsewhere, data, keys):
    here, there = figures(data, keys), elsewhere(figures, data, keys)
    assert here.isna().equals(there.isna()) and here.se.notna().any()
    # Stricter than the promised 1e-4: a gap in between is an error that would flip a choice on other data.
    assert (here - there).abs().div(here.se, axis=0).max().max() < 1e-6


def test_a_method_with_its_default_learner(case, table, elsewhere):
    keys = {key: value for key, value in case.keys.items() if key != "learner"}
    if case.method.roles.controls.several:
        keys["controls"] = ["x*"]
    if "folds" in case.method.keys and "repeats" in case.method.keys:
        keys |= {"folds": 2, "repeats": 1}
    assert_same(elsewhere, case.suited(tied(table())), keys)


ONE_TO_ONE = {"method": "matching", "learner": "linear", "replacement": False, "caliper": 0.2, "waive": ["overlap"]}
ONCE = {"folds": 2, "repeats": 1}


@pytest.mark.parametrize(
    "keys",
    [
        ONCE | {"cluster": "town", "weights": "w", "heterogeneity": True},
        ONCE | {"fixed_effects": ["person", "period"]},
        ONCE | {"learner": "forest"},
        ONE_TO_ONE,
        ONE_TO_ONE | {"match_on": "mahalanobis", "caliper": 2},
    ],
    ids=["heterogeneity", "fixed effects", "forest", "one to one", "Mahalanobis"],
)
def test_options_on_enough_rows_for_boosting(table, elsewhere, keys):
    assert_same(elsewhere, tied(table(2048)), {"outcome": "y", "treatment": "d", "controls": ["x*"], **keys})


if __name__ == "__main__":
    while sys.stdin.buffer.peek(1):
        function, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(globals()[function](*arguments), sys.stdout.buffer)
        sys.stdout.flush()
