import numpy as np
import pandas as pd
import pytest

import neyman
from neyman.api import prepare
from neyman.studies import designs
from neyman.studies.designs.planted import plant
from neyman.tasks.load import load

OLS = {"ols": {"learner": "ols"}}


def shifted(rng, n=100, shift=0.0):
    x, v, u = rng.normal(size=(3, n))
    frame = pd.DataFrame({"x": x, "d": x + v, "y": (1 + shift) * (x + v) + x + u})
    return neyman.Draw(frame, 1.0, {"outcome": "y", "treatment": "d", "controls": "x"})


def test_a_study_reports_what_its_replications_show():
    result = neyman.simulate(
        designs={"design": shifted, "shift": [0.0, 1.0]}, estimators=OLS, replications=60, inline=True, threads=1
    )
    fair, biased = result.table("summary").to_dict("records")
    assert abs(fair["bias"]) < 0.04 and fair["coverage"] > 0.85 and fair["rmse"] == pytest.approx(0.1, rel=0.25)
    assert fair["width"] == pytest.approx(0.4, rel=0.1)
    assert fair["coverage_error"] == pytest.approx(np.sqrt(fair["coverage"] * (1 - fair["coverage"]) / 60))
    assert (biased["design"], biased["coverage"]) == ("shifted shift=1.0", 0) and biased["bias"] == pytest.approx(
        1 + fair["bias"]
    )
    assert [series.label for series in result.findings.sections["design shifted shift=0.0"].charts[0].series] == [
        "ols",
        "standard normal",
    ]
    assert "cache_key" in result.warnings[0]


def test_a_replication_is_the_very_same_estimator():
    marks = neyman.simulate(designs="heavy", estimators=OLS, replications=3, seed=5, inline=True, threads=1).table(
        "replications"
    )
    draw = designs.built_in()["heavy"](rng := designs.generator(5, 2))
    alone = neyman.estimate(draw.frame, **draw.spec, learner="ols", seed=int(rng.integers(2**31)), inline=True)
    assert marks.estimate[2] == alone.effects.estimate[0]


def test_a_study_resumes_and_does_not_depend_on_batches_or_processes():
    study = {"designs": {"design": "heavy", "n": 100}, "estimators": OLS, "inline": True, "threads": 1}
    neyman.simulate(**study, replications=10)
    longer = neyman.simulate(**study, replications=15)
    assert longer.fits == {"computed": 1, "cached": 2}
    otherwise = neyman.simulate(**study | {"threads": 2}, replications=15, batch=4)
    assert otherwise.table("replications").equals(longer.table("replications"))


def test_an_effect_planted_in_real_controls_is_confounded_and_found(confounded):
    design = {"data": confounded(600), "outcome": "y", "treatment": "d", "controls": "x*", "effect": 3.0}
    estimators = OLS | {"none": {"controls": []}}
    adjusted, raw = (
        neyman.simulate(designs=design, estimators=estimators, replications=20, inline=True, threads=1)
        .table("summary")
        .bias
    )
    assert abs(adjusted) < 0.1 and raw > 0.2


def test_a_study_file_can_name_a_design_in_a_python_file(tmp_path, cli):
    (tmp_path / "mine.py").write_text(
        "from neyman.studies.designs import built_in\nsmall = lambda rng, n: built_in()['heavy'](rng, n=n)\n"
    )
    (tmp_path / "s.yaml").write_text(
        "designs: [{file: mine.py, design: small, n: 80}]\nestimators: {a: {learner: ols}}\nthreads: 1\n"
    )
    status, output, _ = cli("simulate", tmp_path / "s.yaml", "--inline", "--set", "replications=4")
    assert status == 0 and "small n=80" in output
    assert "Did you mean 'heavy'?" in cli("simulate", tmp_path / "s.yaml", "--set", "designs=[hevy]")[2]


def test_a_planted_treatment_that_was_given_by_cluster_stays_so(confounded):
    frame = confounded().assign(g=np.arange(400) // 4)
    frame["d"] = 1 * (frame.groupby("g").x1.transform("mean") > frame.groupby("g").x2.transform("first"))
    (sample,) = load(prepare(frame, {"outcome": "y", "treatment": "d", "controls": "x*", "cluster": "g"}))
    drawn = plant(sample, 1.0, "plr", 0)(np.random.default_rng(0)).frame
    assert drawn.d.nunique() == 2 and drawn.groupby(frame.g).d.nunique().max() == 1
