import json
import os
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import neyman
from neyman.studies.designs import generator
from neyman.studies.designs.heterogeneous import DESIGNS
from neyman.tasks import forest as steps


@pytest.fixture(scope="module")
def grow(quick):
    def run(data, **keys):
        return quick(data, **{"method": "causal_forest", "trees": 100, "heterogeneity": False, **keys})

    return run


@pytest.fixture(scope="module")
def frame(confounded):
    """The effect is 1, and 2 more where x3 > 0."""
    frame = confounded(1000)
    return frame.assign(y=frame.y + 2 * frame.d * (frame.x3 > 0), effect=1 + 2 * (frame.x3 > 0))


def rmse(result, truth):
    return np.sqrt(np.mean((result.table("cate").cate - truth) ** 2))


@pytest.mark.parametrize(("design", "most"), [("steep", 0.2), ("spread", 0.2), ("constant", 0.1)])
def test_effects_on_new_rows_are_accurate_and_their_intervals_cover(grow, design, most):
    errors = []
    for draw in (DESIGNS[design](generator(5, replication)) for replication in range(3)):
        found = grow(draw.frame, **draw.spec, trees=200).predict(draw.new_rows)
        errors.append([found.cate - draw.new_rows.effect, found.se])
    miss, se = np.hstack(errors)
    assert np.sqrt(np.mean(miss**2)) < most and np.mean(np.abs(miss) < 1.96 * se) > 0.88


@pytest.mark.parametrize(("kind", "most"), [("adaptive", 0.35), ("generalized", 0.4), ("double_sample", 0.7)])
def test_each_kind_finds_the_step_and_the_averages(grow, frame, kind, most):
    result = grow(frame, forest=kind)
    assert rmse(result, frame.effect) < most
    truths = [frame.effect.mean(), frame.effect[frame.d == 1].mean()]
    assert (np.abs(result.effects.estimate - truths) < 2.5 * result.effects.se).all()


def test_propensity_trees_remove_confounding_without_centring(grow):
    draw = DESIGNS["wager_athey_confounded"](generator(5, 0), n=4000, p=2)
    naive = draw.frame.groupby("d").y.mean().diff()[1]
    assert naive < -0.3 and abs(grow(draw.frame, **draw.spec, forest="propensity").table("cate").cate.mean()) < 0.1


def test_results_follow_the_units_and_not_the_origins(grow, frame):
    weighted = frame.assign(w=1 + frame.index % 3)
    moved = weighted.assign(y=1e6 * frame.y - 1e9, x1=1e12 * frame.x1, x3=frame.x3 + 1e4, w=3e5 * weighted.w)
    base, other = (grow(data, weights="w", heterogeneity=True) for data in (weighted, moved))
    np.testing.assert_allclose(other.table("cate")[["cate", "se"]] / 1e6, base.table("cate")[["cate", "se"]], atol=1e-4)
    np.testing.assert_allclose(other.table("rate").estimate / 1e6, base.table("rate").estimate, rtol=1e-4)


def test_neither_threads_nor_batches_change_a_bit(grow, frame, monkeypatch):
    base = grow(frame).table("cate")
    monkeypatch.setattr(steps, "TREES_IN_BATCH", 12)
    pd.testing.assert_frame_equal(grow(frame, threads=2).table("cate"), base, check_exact=True)


def test_fits_are_shared_with_plr_and_nothing_is_computed_twice(grow, quick, frame):
    keys = {"cache": True, "seed": 31}
    quick(frame, **keys)
    first, second = (grow(frame, heterogeneity=True, **keys) for _ in range(2))
    assert first.fits["cached"] == 10 and second.fits["computed"] == 0
    pd.testing.assert_frame_equal(first.table("cate"), second.table("cate"), check_exact=True)


def test_copies_of_a_person_add_no_information_when_clustered(grow, frame):
    people = frame[:800].assign(person=range(800))
    keys = {"trees": 400, "groups": "x1", "heterogeneity": True}
    once, four = grow(people, **keys), grow(pd.concat([people] * 4), cluster="person", **keys)
    for table in ("groups", "sorted_groups", "rate", "projection"):
        assert four.table(table).se.mean() == pytest.approx(once.table(table).se.mean(), rel=0.12)
    assert four.table("cate").se.mean() == pytest.approx(once.table("cate").se.mean(), rel=0.25)


def test_weights_give_the_populations_effect(grow, confounded):
    frame = confounded(2500)
    oversampled = frame.index % 5 > 0
    result = grow(frame.assign(y=frame.y + 2 * frame.d * oversampled, w=np.where(oversampled, 1, 4)), weights="w")
    assert result.effects.estimate[0] == pytest.approx(2, abs=0.15)
    assert result.table("cate").cate.mean() == pytest.approx(2, abs=0.15)


def test_with_fewer_modifiers_the_effect_is_the_plain_mean_given_them(grow, confounded):
    """Rows with x1 > 0 have the larger effect and the smaller e(1 − e), so overlap weights would give 1.5."""
    frame, rng = confounded(6000), np.random.default_rng(1)
    frame["e"] = np.where(frame.x1 > 0, 0.9, 0.5)
    frame["d"] = rng.random(6000) < frame.e
    frame["y"] = frame.d * (1 + 2 * (frame.x1 > 0)) + rng.normal(size=6000)
    result = grow(frame, modifiers="x3", propensity="e", learner="forest")
    assert result.predict(frame[["x3"]]).cate.mean() == pytest.approx(2, abs=0.12)


def test_a_continuous_treatment_is_flagged_where_it_is_constant(grow, confounded):
    frame, rng = confounded(2000), np.random.default_rng(1)
    frame["d"] = rng.normal(size=2000) * (frame.x1 > -0.3)
    frame["y"] = frame.d * (1 + frame.x2) + rng.normal(size=2000)
    result = grow(frame, heterogeneity=True)
    table = result.table("cate")
    assert np.isfinite(table[["cate", "se"]]).all(axis=None) and "hardly varies" in result.warnings[0]
    assert table.supported[frame.x1 > 0].all() and table.supported[frame.x1 < -0.6].mean() < 0.05
    assert np.sqrt(np.mean((table.cate - 1 - frame.x2)[table.supported] ** 2)) < 0.2


def test_a_rare_yes_no_outcome_gives_differences_of_probabilities(grow, confounded):
    frame, rng = confounded(600), np.random.default_rng(1)
    result = grow(frame.assign(d=rng.random(600) < 1 / (1 + np.exp(1 - 3 * frame.x1)), y=rng.random(600) < 0.05))
    assert result.table("cate").cate.abs().max() < 0.5 and "percentage point" in repr(result)


@pytest.mark.parametrize("n", [24, 60])
def test_tiny_samples_give_finite_numbers(grow, frame, n):
    result = grow(frame[:n].assign(d=np.arange(n) % 2, flat=1.0), controls=["x1", "flat"], heterogeneity=True)
    assert np.isfinite(result.table("cate")[["cate", "se"]]).all(axis=None) and (result.table("cate").se > 0.1).all()
    assert "nan" not in repr(result).lower().split()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"treatment": ["d", "x3"], "controls": ["x1"]}, "one treatment"),
        ({"controls": []}, "no column for the effect"),
        ({"fixed_effects": "site"}, "cannot absorb"),
        ({"cluster": "site"}, "at least 8 clusters, found 6"),
        ({"treatment": "x3", "controls": ["x1"], "forest": "propensity"}, "two levels"),
        ({"modifiers": "copy"}, "copy"),
    ],
)
def test_what_a_forest_cannot_do_is_refused(grow, frame, keys, message):
    with pytest.raises(neyman.InputError, match=message):
        grow(frame.assign(site=frame.index % 6, copy=2 * frame.y), **keys)


@pytest.fixture(scope="module")
def messy(frame, grow):
    """The effect depends on a category, and on whether a number is missing."""
    data = frame.assign(region=np.array(["North", "South", "<East>"])[frame.index % 3], gap=frame.x3.mask(frame.x3 > 0))
    data["y"] += 2 * data.d * (data.region == "<East>")
    data["effect"] += 2 * (data.region == "<East>")
    return data, grow(data, controls=["x1", "x2", "region", "gap"], missing="indicator", trees=200)


def test_gaps_and_categories_modify_the_effect_and_the_tree_says_so(messy):
    data, result = messy
    assert rmse(result, data.effect) < 0.35
    listing = result.findings.sections["tree"].listing
    assert "region = <East>" in listing and "missing" in listing
    assert "region = <East>" in "".join(ElementTree.parse(result.folder / "tree.svg").getroot().itertext())


def test_rows_outside_the_data_are_flagged(messy):
    data, result = messy
    row = data[:1].assign(x1=0.0, x2=0.0, region="south")
    new = pd.concat([row, row.assign(x1=data.x1.max() + 4), row.assign(region="West"), row.assign(x2=np.nan)])
    found = result.predict(new)
    assert found.supported.tolist() == [True, False, False, False] and np.isfinite(found.cate).all()
    assert result.predict(new[:0]).empty
    with pytest.raises(neyman.InputError, match="lack columns that the forest needs: x2"):
        result.predict(new.drop(columns="x2"))


def test_neighbours_share_what_moves_the_effect(messy):
    data, result = messy
    weights = result.neighbours(data.loc[[2]])[2]
    assert weights.sum() == pytest.approx(1) and weights[data.effect == data.effect[2]].sum() > 0.7


def test_a_saved_forest_predicts_the_same_in_a_new_process(messy, shell, tmp_path):
    data, result = messy
    data[::-1].to_csv(tmp_path / "new.csv", index=False)
    run = shell("predict", result.run_id, tmp_path / "new.csv", "--out", tmp_path / "effects.parquet")
    assert run.returncode == 0, run.stderr
    saved, fresh = pd.read_parquet(tmp_path / "effects.parquet"), result.predict(data[::-1])
    np.testing.assert_array_equal(saved[["cate", "se", "supported"]], fresh)


def test_a_damaged_or_newer_forest_is_refused(messy, tmp_path):
    arrays = dict(np.load(messy[1].folder / "forest.npz", allow_pickle=False))
    newer = json.dumps(json.loads(arrays["header"].tobytes()) | {"format": 2}).encode()
    changes = {
        "format 2": {"header": np.frombuffer(newer, np.uint8)},
        "damaged": {"forest.child": arrays["forest.child"] + 9},
    }
    for message, change in changes.items():
        np.savez(tmp_path / "forest.npz", **arrays | change)
        with pytest.raises(neyman.InputError, match=message):
            neyman.load_forest(tmp_path)
    with pytest.raises(neyman.InputError, match="no saved forest"):
        neyman.load_forest(tmp_path / "absent")


def test_a_forest_reaches_the_registry_only_on_request(grow, frame, tmp_path, monkeypatch):
    import mlflow

    from neyman.runtime import mlflow_runs, tracking

    plain, asked = grow(frame, trees=16), grow(frame, trees=16, register_as="step")
    for result in (plain, asked, asked):
        mlflow_runs.send(result.run_id)
    (version,) = mlflow_runs.client(tracking.destination()).search_model_versions("name = 'step'")
    pd.testing.assert_frame_equal(mlflow.pyfunc.load_model(version.source).predict(frame), asked.predict(frame))
    stored = [name for _, _, names in os.walk(asked.folder.parents[1] / "mlflow-artifacts") for name in names]
    assert stored.count("forest.npz") == 1 and not any(name.endswith(".pkl") for name in stored)


def test_the_study_puts_forests_ahead_of_neighbours_among_noise():
    estimators = {
        "forest": {"trees": 100, "learner": "linear", "heterogeneity": False},
        "near": {"method": "neighbours_100"},
    }
    designs = [{"design": "wager_athey_smooth", "n": 1000, "p": 12}]
    study = neyman.simulate(designs=designs, estimators=estimators, replications=2, threads=1, inline=True, cache=False)
    forest, near = study.table("summary").cate_rmse
    assert forest < 0.6 * near


def test_the_pension_averages_agree_with_grf(reference, grow):
    """The error moves by a tenth with the seed, so the median of three is compared."""
    case = reference.cases["forest_ate_pension"]
    keys = {key: case["spec"][key] for key in ("outcome", "treatment", "controls")}
    runs = [grow(reference.frame("pension"), **keys, learner="forest", trees=500, seed=seed) for seed in range(3)]
    effects = pd.concat(run.effects[["estimate", "se"]] for run in runs).groupby(level=0).median()
    for (_, effect), estimate, se in zip(effects.iterrows(), ("estimate", "att"), ("se", "att_se"), strict=True):
        assert effect.estimate == pytest.approx(case["expected"][estimate], abs=case["tolerance"][estimate]["absolute"])
        assert effect.se == pytest.approx(case["expected"][se], rel=case["tolerance"][se]["relative"])


def test_every_ihdp_replication_is_within_grfs_error(reference, grow):
    case = reference.cases["forest_pehe_ihdp"]
    keys = {key: case["spec"][key] for key in ("outcome", "treatment", "controls")}
    found = [
        rmse(grow(rows, **keys, learner="forest", trees=200), rows.tau)
        for _, rows in reference.frame("ihdp").groupby("replication")
    ]
    assert np.mean(found) < case["expected"]["mean_root_pehe"]
    assert max(np.divide(found, case["expected"]["root_pehe"])) < case["tolerance"]["root_pehe"]["at_most_times"]
