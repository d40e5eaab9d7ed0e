import numpy as np
import pandas as pd
import pytest

from neyman.studies.designs.small_samples import encouraged_clusters, rare_among_offered, treated_clusters

PANEL = {"controls": [], "fixed_effects": ["unit", "t"], "cluster": "unit", "repeats": 1}


def excludes_zero(effect):
    return not effect.ci_low <= 0 <= effect.ci_high


def panel(seed, switchers):
    """Twenty more of the fifty units are always treated. Shocks are random walks."""
    unit, t = np.divmod(np.arange(500), 10)
    y = np.random.default_rng(seed).normal(size=(50, 10)).cumsum(axis=1).ravel()
    return pd.DataFrame({"unit": unit, "t": t, "d": 1 * ((unit < switchers) & (t >= 5) | (unit >= 30)), "y": y})


def small_arm(seed, outcome):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(1000, 3)), columns=["x1", "x2", "x3"])
    return frame.assign(d=1 * (np.arange(1000) < 60), y=outcome(rng, 1000))


def rare(rng, n):
    return 1 * (rng.random(n) < 0.02)


def skewed(rng, n):
    return (rng.random(n) < 0.1) * rng.lognormal(size=n)


def test_only_the_units_that_switch_count(quick):
    effects = [quick(panel(seed, 2), **PANEL, waive="staggered").findings.effects[0] for seed in range(30)]
    assert sum(map(excludes_zero, effects)) <= 3
    assert all(effect.df < 1.5 for effect in effects)


def test_one_unit_that_switches_gives_an_estimate_and_no_interval(quick):
    result = quick(panel(0, 1), **PANEL, waive="staggered")
    assert result.findings.effects[0].estimate is not None and result.findings.effects[0].ci_low is None
    assert any("one cluster of 'unit'" in warning for warning in result.warnings)


def test_the_band_of_an_event_study_with_four_treated_regions_holds(quick):
    unit, t = np.divmod(np.arange(800), 20)
    frame, missed = pd.DataFrame({"unit": unit, "t": t, "d": 1 * ((unit < 4) & (t >= 12))}), 0
    for seed in range(20):
        y = np.random.default_rng(seed).normal(size=800)
        effects = quick(frame.assign(y=y), method="did", unit="unit", time="t", controls=[]).findings.effects
        missed += any(not one.joint_low <= 0 <= one.joint_high for one in effects if one.joint_low is not None)
        assert effects[0].ci_low is not None
    assert missed <= 2


@pytest.mark.parametrize("outcome", [rare, skewed])
def test_a_small_arm_rejects_a_true_null_rarely(quick, outcome):
    results = [quick(small_arm(seed, outcome), method="ate", repeats=1) for seed in range(40)]
    assert sum(excludes_zero(result.findings.effects[0]) for result in results) <= 4


@pytest.mark.parametrize("arm", [0, 1])
@pytest.mark.parametrize(
    "keys",
    [
        *({"method": method} for method in ("ate", "att", "plr", "ipw")),
        {"method": "matching", "estimand": "ate", "bias_correction": True},
        {"method": "double_selection", "learner": None},
        {"method": "ate", "weights": "w"},
    ],
)
def test_no_event_in_sixty_rows_is_no_proof_of_an_effect(quick, keys, arm):
    frame = small_arm(0, rare).assign(w=np.linspace(1, 2, 1000))
    frame = frame.assign(y=frame.y * (1 - frame.d), d=frame.d if arm else 1 - frame.d)
    effect = quick(frame, **keys).findings.effects[0]
    assert effect.skew_corrected and not excludes_zero(effect) and effect.p_value > 0.05


def test_a_group_without_events_has_a_wide_interval(quick):
    frame = small_arm(0, rare).assign(d=np.arange(1000) % 2, team=1 * (np.arange(1000) < 80))
    result = quick(frame.assign(y=frame.y * (1 - frame.team)), method="ate", groups="team")
    _, row = result.findings.sections["groups"].table
    assert row["ci_low"] < -0.04 and row["ci_high"] > 0.04


def test_the_result_says_which_interval_it_gives(quick):
    rng = np.random.default_rng(0)
    for draw, words in (
        (treated_clusters(rng), "effective degrees of freedom"),
        (encouraged_clusters(rng), "effective degrees of freedom"),
        (rare_among_offered(rng), "corrected for a small arm's skewness"),
    ):
        assert words in str(quick(draw.frame, **draw.spec))
        assert words not in str(quick(draw.frame, **draw.spec, small_sample=False))
