import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import neyman
from neyman.runtime import cache


@pytest.fixture
def computed(quick, tmp_path, monkeypatch):
    monkeypatch.setenv("NEYMAN_HOME", str(tmp_path))
    return lambda frame, **keys: quick(frame, **{"cache": True, "method": "ate", **keys}).fits["computed"]


def test_only_what_a_fit_depends_on_recomputes_it(confounded, computed):
    frame = confounded().assign(other=lambda frame: frame.y**2, unused=1.0)
    assert computed(frame) == 15
    assert computed(frame) == 0
    assert computed(frame, method="att") == 0
    assert computed(frame, level=0.9, clip=0.05, name="another") == 0
    assert computed(frame.assign(unused=2.0)) == 0
    assert computed(frame.rename(columns={"x1": "age"}), controls=["age", "x2", "x3"]) == 0
    assert computed(frame, outcome="other") == 10
    assert computed(frame, repeats=2) == 15
    assert computed(frame, seed=1) == 15
    assert computed(frame.assign(x1=frame.x1 + 1e-9 * (frame.index == 7))) == 15
    assert computed(frame.assign(w=1 + frame.index % 2), weights="w") == 15
    assert computed(frame, cache=False) == 15


def test_a_librarys_estimator_is_keyed_by_its_parameters(confounded, computed):
    named = {"class": "sklearn.linear_model.Ridge", "params": {"alpha": 2.0}}
    assert [computed(confounded(), learner=one) for one in (Ridge(2.0), Ridge(2.0), named, Ridge(3.0))] == [
        15,
        0,
        0,
        15,
    ]


def test_the_users_own_code_is_cached_only_with_a_key(confounded, quick, computed):
    own = make_pipeline(FunctionTransformer(lambda x: x**3), Ridge())
    assert [computed(confounded(), learner=own) for _ in range(2)] == [15, 15]
    assert "cache_key" in quick(confounded(), learner=own, cache=True).warnings[0]
    keyed = [computed(confounded(), learner={"estimator": own, "cache_key": key}) for key in ("v1", "v1", "v2")]
    assert keyed == [15, 0, 15]


def test_a_damaged_entry_is_refitted(confounded, quick, computed, tmp_path):
    before = quick(confounded(), method="ate", cache=True)
    flipped, cut, swapped, source, *_ = sorted(tmp_path.glob("cache/*/*"))
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 1
    flipped.write_bytes(content)
    cut.write_bytes(cut.read_bytes()[:10])
    swapped.write_bytes(source.read_bytes())
    after = quick(confounded(), method="ate", cache=True)
    assert (after.fits, after.findings.effects) == ({"computed": 3, "cached": 12}, before.findings.effects)


def test_objects_cannot_be_stored():
    with pytest.raises(ValueError, match="Only arrays of numbers"):
        cache.store("0" * 32, {"values": np.array([object()])})


def test_editing_a_learner_recomputes_and_a_cached_run_imports_no_learner_library(confounded, tmp_path):
    shutil.copytree(Path(neyman.__file__).parent, tmp_path / "neyman", ignore=shutil.ignore_patterns("*.parquet"))
    confounded().to_parquet(tmp_path / "data.parquet")
    program = (
        "import neyman, sys; "
        "result = neyman.estimate('data.parquet', outcome='y', treatment='d', "
        "controls='x*', learner='boosting', inline=True); "
        "print(result.fits['computed'], "
        "any(name in sys.modules for name in ('sklearn', 'lightgbm', 'numba', 'prefect', 'mlflow')))"
    )

    def run():
        variables = os.environ | {"NEYMAN_HOME": str(tmp_path / "home")}
        return subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=variables, text=True).split()

    assert [run(), run()] == [["10", "True"], ["0", "False"]]
    with (tmp_path / "neyman/methods/learners/boosting.py").open("a") as source:
        source.write("\nEDITED = True\n")
    assert run()[0] == "10"


def test_an_entry_keeps_each_arrays_type_shape_and_order():
    arrays = {"empty": np.array([], dtype=str), "words": np.array(["é", "bc"]), "one": np.float32(2)}
    arrays |= {"by column": np.arange(6.0).reshape(2, 3).T, "marks": np.array([True, False, True])[::2]}
    cache.store(key := "ab" * 16, arrays)
    found = cache.load(key)
    assert all(found[name].dtype == one.dtype and np.array_equal(found[name], one) for name, one in arrays.items())
    assert np.isfortran(found["by column"]) and found["by column"].flags.writeable
