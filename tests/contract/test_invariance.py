"""What must not change an answer."""

import numpy as np
import pytest

FIGURES = ["estimate", "ci_low", "ci_high"]


def figures(result, without=()):
    return (
        result.effects.set_index("name")[FIGURES]
        .drop(list(without), errors="ignore")
        .sort_index()
        .to_numpy(dtype=float)
    )


def test_inline_equals_orchestrated(case, table):
    inline, orchestrated = (case.run(table(), inline=mode).to_dict() for mode in (True, False))
    assert inline["effects"] and inline | {"run_id": ""} == orchestrated | {"run_id": ""}


def test_an_effect_is_in_the_outcomes_units(case, table):
    frame = table()
    plain, scaled = case.run(frame), case.run(frame.assign(y=frame.y * 1e7))
    if case.method.in_logarithms:  # only the intercept, which sorts first, has units
        assert figures(scaled)[1:] == pytest.approx(figures(plain)[1:], rel=1e-6)
    else:
        assert figures(scaled) == pytest.approx(1e7 * figures(plain), rel=1e-3, nan_ok=True)


@pytest.mark.reads("treatment")
def test_the_units_of_the_controls_do_not_matter(case, table):
    frame = table()
    odd = frame.assign(x1=frame.x1 * 1e12, x2=frame.x2 * 1e9 + 1.7e15, x3=frame.x3 * 1e-9)
    moved, plain = (figures(case.run(data), without=["x1", "x2", "x3", "(intercept)"]) for data in (odd, frame))
    assert len(plain) and moved == pytest.approx(plain, rel=1e-3, abs=1e-5, nan_ok=True)


@pytest.mark.reads("weights")
@pytest.mark.parametrize("scale", [3e5, 1e-5])
def test_the_scale_of_the_weights_does_not_matter(case, table, scale):
    frame = table()
    plain, scaled = (case.run(frame.assign(w=frame.w * factor), weights="w") for factor in (1, scale))
    assert figures(scaled) == pytest.approx(figures(plain), rel=1e-3, abs=1e-5, nan_ok=True)


def test_the_order_of_the_datas_columns_changes_no_bit(case, table):
    frame = table()
    assert case.run(frame[frame.columns[::-1]]).findings.effects == case.run(frame).findings.effects


def test_the_order_of_the_controls_moves_an_estimate_no_more_than_the_seed_does(case, table):
    """Forests and boosted representers draw columns, so they may differ by the seed's noise. Others must agree."""
    frame = table()
    plain, reordered = case.run(frame), case.run(frame, controls=case.keys["controls"][::-1])
    noise = 1e-6
    if case.method.keys.keys() & {"trees", "representer"}:
        noise = 3 * np.std([case.run(frame, seed=seed).findings.effects[0].estimate for seed in range(4)], ddof=1)
    assert figures(reordered)[:, 0] == pytest.approx(figures(plain)[:, 0], abs=noise, nan_ok=True)


@pytest.mark.reads("treatment")
def test_the_spelling_of_a_treatment_does_not_matter(case, table):
    frame = table()
    spelt = frame.assign(**{case.treatment: np.where(frame[case.treatment], "Yes", "no")})
    assert case.run(spelt).findings.effects == case.run(frame).findings.effects


def test_rows_with_counts_give_the_answer_of_the_rows_that_they_stand_for(case, table):
    frame = table().assign(n=lambda rows: 2 + rows.person % 3)
    expanded = case.run(frame.loc[frame.index.repeat(frame.n)], waive="repeated_rows")
    assert np.array_equal(figures(case.run(frame, counts="n")), figures(expanded), equal_nan=True)
