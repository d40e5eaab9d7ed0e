"""A column's meaning is decided once, kept in the record, and applied to new rows."""

import json

import numpy as np
import pandas as pd
import pytest

import neyman
from neyman import InputError


@pytest.fixture(scope="module")
def written(confounded):
    """Its dates prove that the day comes first, and its amounts that the decimal mark is a comma."""
    frame, rng = confounded(600), np.random.default_rng(1)
    days = pd.to_datetime("2024-01-01") + pd.to_timedelta(rng.integers(360, size=600), "D")
    price = rng.uniform(1, 3, 600)
    return frame.assign(
        y=frame.y + frame.d * (2 * (days.month > 6) + 2 * price),
        day=days.strftime("%d/%m/%Y"),
        price=[f"{value:.2f}".replace(".", ",") for value in price],
        member=rng.choice(["yes", "no"], 600),
        region=rng.choice(["north", "south", "west"], 600),
        shop=[f"shop {number}" for number in rng.integers(60, size=600)],
    )


def test_the_record_keeps_each_reading_but_no_level(written, quick):
    result = quick(written, controls=["x1", "day", "price", "member", "region"], cluster="shop")
    data = json.loads((result.folder / "record.json").read_bytes())["data"]
    stated = {
        name: {key: value for key, value in reading.items() if value} for name, reading in data["readings"].items()
    }
    assert stated == {
        "d": {"meaning": "yes_no"},
        "day": {"meaning": "time", "unit": "day", "dates": "day_first"},
        "price": {"meaning": "number", "decimal": ","},
        "member": {"meaning": "yes_no"},
        "region": {"meaning": "category"},
        "shop": {"meaning": "identifier"},
    }
    assert "north" not in json.dumps(data)


def test_new_rows_that_could_be_read_two_ways_are_read_as_the_first_were(written, quick):
    grown = quick(written, method="causal_forest", controls=["day", "price"], trees=100, heterogeneity=False)
    forest = neyman.load_forest(grown.folder)
    ambiguous = pd.DataFrame({"day": ["02/11/2024", "11/02/2024"], "price": ["1,250", "2,750"]})
    plain = pd.DataFrame({"day": pd.to_datetime(["2024-11-02", "2024-02-11"]), "price": [1.25, 2.75]})
    pd.testing.assert_frame_equal(forest.predict(ambiguous), forest.predict(plain))
    with pytest.raises(InputError, match="'day' held dates when the forest was grown, but now holds numbers"):
        forest.predict(plain.assign(day=[20241102, 20240211]))


def test_a_rerun_reads_your_copy_as_the_original_was_read(written, quick):
    """The copy lacks the rows that settled the order of its dates, which the filter left out anyway."""
    frame = written.assign(early=written.day.str[:2].astype(int) <= 12)
    original = quick(frame, controls=["x1", "day"], rows="early")
    with pytest.raises(InputError, match="day first or month first"):
        quick(frame[frame.early], controls=["x1", "day"], rows="early")
    assert neyman.rerun(original.run_id, frame[frame.early], inline=True).diagnostics["rerun"] == "identical"
