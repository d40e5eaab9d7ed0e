"""A key is honoured or refused: beside other keys, and in a grid."""

import json

import numpy as np
import pytest

import neyman
from neyman import InputError, Spec
from neyman.api import prepare
from neyman.cli.flags import spec_keys
from neyman.flows.analysis import rehearsed

BASE = {"outcome": "y", "treatment": "d", "controls": ["x1", "x2"]}


@pytest.mark.parametrize(
    ("keys", "refusal"),
    [
        ({"cost": 2}, "`cost` is for the policy tree"),
        ({"modifiers": "x1", "heterogeneity": False}, "`modifiers` has no effect"),
        ({"method": "ate", "propensity": 0.5, "clip": 0.1}, "never clipped"),
        ({"method": "ate", "population": "overlap", "clip": 0.1}, "divides by no chance"),
        ({"method": "double_selection", "penalty": "cv", "slack": 2}, "`slack` scales"),
        ({"method": "post_selection", "treatment": None, "intervals": "split", "repeats": 3}, "repeated_split"),
        ({"learner": {"outcome": "lasso", "instrument": "forest"}}, "plr fits no model of the instrument"),
        ({"method": "riesz", "learner": {"instrument": "forest"}}, "riesz fits no model of the instrument"),
        ({"learner": {"outcome": "lasso", "instrument": "lasso"}}, "only of the outcome and treatment"),
        ({"method": "matching", "bias_correction": True, "variance_neighbours": 3}, "`variance_neighbours` has no"),
        ({"gates": {"max_clipped": 0.1}}, "plr clips no propensity"),
        ({"trees": 5, "cost": 2}, "(?s)`trees` does not apply.*`cost` is for"),
        ({"snapshot": False, "snapshot_days": 3}, "`snapshot_days` has no effect"),
        ({"method": "causal_forest", "register_as": "model", "grid": {"seed": [1, 2]}}, "A grid saves no model"),
        ({"trees": 100, "grid": {"method": ["plr", "ate"]}}, "`trees` does not apply to plr or ate"),
        ({"method": "double_selection", "grid": {"learner": ["lasso", "forest"]}}, "`learner` does not apply"),
        ({"outcom": "y"}, "Unknown key 'outcom'. Did you mean 'outcome'?"),
    ],
)
def test_a_key_without_effect_is_refused(keys, refusal):
    with pytest.raises(InputError, match=refusal):
        Spec.of(BASE | keys)


def test_what_asks_for_nothing_is_not_refused():
    nothing = {"fixed_effects": [], "instruments": [], "resamples": 0, "sensitivity": False, "trees": None}
    assert Spec.of(BASE | nothing | {"method": "matching"}).method.name == "matching"


def test_a_stored_spec_loses_unread_keys_but_not_unknown_ones():
    assert "estimand" not in Spec.of(BASE | {"estimand": "att"}, stored=True).shareable()
    with pytest.raises(InputError, match="Unknown key 'estimate'"):
        Spec.of(BASE | {"estimate": "att"}, stored=True)


def test_a_sheet_of_what_is_no_workbook_and_a_contradictory_baseline_are_refused(confounded, quick):
    with pytest.raises(InputError, match="not a workbook"):
        quick(confounded(), sheet="data")
    with pytest.raises(InputError, match="name the same level"):
        quick(confounded(), treated=1, baseline=1)


def test_a_grid_gives_a_key_to_the_cells_that_read_it(confounded, quick):
    frame = confounded().assign(side=lambda f: np.where(f.x3 > 0, "north", "south"))
    result = quick(frame, groups="side", clip=0.3, grid={"method": ["plr", "ate", "att"]})
    alone = [quick(frame, method="plr", groups="side"), quick(frame, method="ate", groups="side", clip=0.3)]
    assert result.table("groups").estimate.tolist() == [one for run in alone for one in run.table("groups").estimate]
    assert result.table("groups").method.tolist() == ["plr", "plr", "ate", "ate"]
    assert "side = south" in repr(result)
    assert "`clip` does not apply to plr. `groups` does not apply to att. The estimands differ" in repr(result)


def test_a_keyword_or_a_flag_replaces_the_values_of_the_files_grid(confounded, tmp_path):
    confounded().to_parquet(tmp_path / "rows.parquet")
    keys = BASE | {"data": "rows.parquet", "grid": {"learner": ["linear", "lasso"], "seed": [0, 1]}}
    (path := tmp_path / "grid.yaml").write_text(json.dumps(keys))
    assert neyman.run(path, learner="ridge", inline=True).effects.name.tolist() == ["d [0]", "d [1]"]
    for flags, settings in [({"learner": "ridge"}, []), ({}, ["learner=ridge"])]:
        found = spec_keys(path, flags, settings)
        assert (found["learner"], found["grid"]) == ("ridge", {"seed": [0, 1]})


@pytest.mark.parametrize("keys", [{"baseline": 0}, {"heterogeneity": True, "cost": 1}])
def test_keys_for_arms_are_refused_for_a_continuous_treatment(confounded, quick, keys):
    with pytest.raises(InputError, match="needs a treatment with"):
        quick(confounded(), treatment="x3", controls=["x1"], **keys)


def test_a_weak_instrument_does_not_make_many_equal_clusters_few(confounded, quick):
    frame = confounded().assign(town=lambda f: np.arange(len(f)) % 50, coin=lambda f: np.arange(len(f)) % 7)
    assert 20 < quick(frame, method="pliv", instruments="coin", cluster="town").diagnostics["effective_clusters"] <= 50


def test_a_cell_that_cannot_honour_the_weights_has_no_estimate_and_check_says_so(confounded, quick):
    frame, keys = (
        confounded().assign(w=lambda f: 1 + f.index % 2),
        {"weights": "w", "grid": {"method": ["ipw", "matching"]}},
    )
    weighted, matched = quick(frame, **keys).findings.effects
    assert weighted.estimate == quick(frame, method="ipw", weights="w").findings.effects[0].estimate
    assert matched.estimate is None
    assert [isinstance(found, InputError) for *_, found in rehearsed(prepare(frame, BASE | keys))] == [False, True]


def test_a_column_of_folds_is_no_control_even_for_a_cell_that_has_no_folds(confounded, quick):
    frame = confounded().assign(fold=lambda f: (f.y > 0.5) + 2 * (f.index % 2))
    both = quick(frame, controls="*", folds="fold", grid={"method": ["double_selection", "plr"]})
    alone = quick(frame, method="double_selection", learner=None)
    assert both.findings.effects[0].estimate == alone.findings.effects[0].estimate
