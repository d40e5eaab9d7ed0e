"""A key is honoured or refused, never ignored."""

import numpy as np
import pandas as pd
import pytest

from neyman import InputError, Spec, registry
from neyman.evidence.regression import Adjustment
from neyman.options.production import RunOptions

OTHER_VALUES = {
    "outcome": "noise",
    "treatment": "other",
    "controls": ["x2"],
    "instruments": "m",
    "mediator": "z",
    "counts": "period",
    "identifiers": "noise",
    "fixed_effects": "town",
    "cluster": "town",
    "weights": "w",
    "propensity": 0.52,
    "rows": "noise > -1",
    "small_sample": False,
    "level": 0.8,
    "seed": 1,
    "modifiers": ["x1"],
    "groups": ["period"],
    "projection": ["x2"],
    "heterogeneity": "the opposite",
    "resamples": 50,
    "sensitivity": True,
    "benchmark": ["x1"],
    "placebo": ["noise"],
    "shuffles": 1,
    "learner": "ridge",
    "folds": 3,
    "repeats": 2,
    "pooling": "averaged",
    "clip": 0.4,
    "trim": 0.2,
    "population": "overlap",
    "estimand": "ate",
    "bias_correction": True,
    "match_on": "controls",
    "neighbours": 3,
    "caliper": 0.005,
    "tie_tolerance": 0.01,
    "variance_neighbours": 0,
    "representer": "dictionary",
    "compare_with": "not_yet_treated",
    "anticipation": 1,
    "window": 0,
    "balanced": True,
    "trend_bounds": True,
    "keep": ["noise"],
    "degree": 2,
    "interactions": True,
    "penalty": "cv",
    "slack": 3.0,
    "partial_out": True,
    "comparisons": False,
    "select": "instruments",
    "intervals": "naive",
    "sigma": 9.0,
    "at": [1.5],
    "forest": "generalized",
    "trees": 32,
    "min_leaf": 30,
    "features": 1,
    "tree_depth": 0,
    "errors": "conventional",
    "test": ["x1", "x2"],
    "interact": "x1",
    "exposure": "w",
}
"""For each key, a value that is not the one in use."""
IN_CONTEXT = {
    "exclude": ({"controls": ["x1", "x2"]}, ["x1"]),
    "categorical": ({"controls": ["grade"]}, ["grade"]),
    "missing": ({"controls": ["patchy"]}, "drop"),
    "decimal": ({"outcome": "written", "decimal": "."}, ","),
    "dates": ({"rows": "ambiguous > '2024-03-01'", "dates": "day_first"}, "month_first"),
    "waive": ({"controls": ["y_again"]}, ["copied_column"]),
    "unit": ({"unit": "person", "time": "period"}, "town"),
    "time": ({"unit": "person", "time": "period", "define": {"x1": "lag(x1)"}}, "day"),
    "define": ({}, {"x1": "x1^2"}),
    "numeric": ({"controls": ["padded"]}, ["padded"]),
    "baseline": ({}, "1"),
    "treated": ({}, "0"),
    "exact": ({"controls": ["x1", "period"]}, ["period"]),
    "replacement": ({"caliper": 0.2}, False),
    "cost": ({"heterogeneity": True}, 1.0),
    "functional": ({"treatment": "x3", "controls": ["x1"], "functional": "derivative"}, "ate"),
    "shift": ({"treatment": "x3", "controls": ["x1"]}, 0.2),
    "lags": ({"errors": "driscoll_kraay", "time": "period"}, 1),
    "event_window": ({"treatment": "adopted", "unit": "person", "time": "period"}, [-2, 1]),
    "estimator": ({"instruments": ["z", "m"]}, "liml"),
    "start": ({"treatment": "ever", "start": 2}, 3),
    "never": ({"treatment": "period_treated"}, 4),
}
"""The keys that act only beside others, or whose effect may be to lift or to cause a refusal."""
LEARNED = {"folds": {"learner": "ridge"}, "repeats": {"learner": "ridge"}, "seed": {"learner": "ridge"}}
"""A logistic propensity is fitted on all rows, so it has no folds."""


@pytest.fixture(scope="module")
def frame(table):
    frame, rng = table(), np.random.default_rng(1)
    n = len(frame)
    return frame.assign(
        other=(frame.period > 2) * (frame.person % 2),
        ever=frame.groupby("person").adopted.transform("max"),
        day=pd.to_datetime("2024-01-01") + pd.to_timedelta(-frame.period, "D"),
        grade=(frame.x1 > 0) + rng.integers(3, size=n) ** 2,
        patchy=frame.x1.mask(frame.person % 5 == 0),
        written=[f"{value / 1000:.3f}" if value > 999 else f"{value:.0f}" for value in 300 * (frame.y + 9)],
        ambiguous=[f"{1 + person % 12:02}/{1 + person % 5:02}/2024" for person in frame.person],
        padded=[f"{code:02}" for code in rng.integers(4, size=n) ** 2],
        y_again=2 * frame.y,
        period_treated=frame.period.where(frame.adopted == 1).groupby(frame.person).transform("min"),
    )


def outcome_of(case, frame, keys):
    try:
        found = case.run(frame, **keys).to_dict()
    except InputError as refusal:
        return str(refusal)
    return found | {"run_id": "", "fits": ""}


def graph_for(keys):
    """One in which the analysis is valid."""
    path = " -> ".join(keys[role] for role in ("instruments", "treatment", "mediator", "outcome") if role in keys)
    return f"{path}; {{{' '.join(keys['controls'])}}} -> y"


def test_each_key_that_it_reads_has_an_effect(case, frame):
    reads, usual, idle = case.method.keys.keys(), outcome_of(case, frame, {}), []
    values = OTHER_VALUES | {"graph": graph_for(case.keys), "heterogeneity": "heterogeneity" not in usual["sections"]}
    if case.method.in_logarithms:
        values |= {"outcome": "w", "placebo": ["w"]}
    for key in reads - RunOptions.model_fields.keys():
        assert key in values or key in IN_CONTEXT, f"Add a trial value for `{key}` to OTHER_VALUES."
        context, value = IN_CONTEXT.get(key) or (LEARNED.get(key, {}), values[key])
        context = {name: one for name, one in context.items() if name in reads}
        if key in ("seed", "small_sample") and "resamples" in reads:
            context |= {"resamples": 50, "cluster": "town"}  # the lasso draws nothing of its own
        before = outcome_of(case, frame, context) if context else usual
        after = outcome_of(case, frame, context | {key: value})
        if before == after or (key not in IN_CONTEXT and isinstance(after, str)):
            idle.append((key, after if isinstance(after, str) else "no change"))
    assert idle == []


def test_each_other_key_is_refused_even_at_its_default(case, frame):
    examples = OTHER_VALUES | {key: value for key, (_, value) in IN_CONTEXT.items()}
    examples |= {"unit": "person", "graph": "d -> y", "register_as": "model", "heterogeneity": True}
    others = {key: field for key, field in registry.every_key().items() if key not in ("method", *case.method.keys)}
    assert others
    for key, field in others.items():
        for value in (examples[key], *([field.default] if not field.is_required() and field.default else [])):
            with pytest.raises(InputError, match=f"`{key}` does not apply to {case.method.name}"):
                case.run(frame, **{key: value})


def test_its_stored_spec_lists_only_what_it_reads_and_is_valid_as_it_stands(case):
    stored = Spec.of(case.keys).shareable()
    assert stored.keys() <= {"method", *case.method.keys}
    assert Spec.of(stored).shareable() == stored


def test_it_runs_in_a_grid_as_it_does_alone(case, frame):
    alone = case.run(frame, seed=2)
    both = case.run(frame, grid={"seed": [1, 2]})
    second = [effect.estimate for effect in both.findings.effects if effect.name.endswith("[2]")]
    assert second == [one.estimate for one in alone.findings.effects if not isinstance(one.index, Adjustment)]
    for key, section in alone.findings.sections.items():
        if section.table:
            assert len(both.table(key).query("seed == '2'")) == len(section.table)
