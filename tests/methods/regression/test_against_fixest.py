"""fixest.json has what fixest 0.14.2 gave for each call, on the example data."""

import json
from pathlib import Path

import pytest

CASES = json.loads(Path(__file__).with_name("fixest.json").read_text())
DATA = Path(__file__).parents[3] / "data"


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_coefficients_and_conventional_errors_are_fixests(regress, case):
    result = regress(DATA / f"{case['data']}.parquet", **case["keys"])
    found = result.effects.set_index("name")
    assert result.n == case["n"] and set(found.index) == case["coefficients"].keys()
    for name, (estimate, se) in case["coefficients"].items():
        assert found.estimate[name] == pytest.approx(estimate, rel=1e-8)
        assert found.se[name] == pytest.approx(se, rel=1e-6)
