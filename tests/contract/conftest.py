"""Every registered method is run on one table, by what it declares. No test here names a method."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import neyman
from neyman import registry
from neyman.method import Method

QUICK = {"learner": "linear", "trees": 48, "at": [0.5], "degree": 3}
"""For the keys that have no default, or a slow one."""


@pytest.fixture(scope="session")
def table():
    """People seen in four periods. `d` suits the methods for cross-sections, and `adopted` those that take a time."""

    def make(n=640, seed=0):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(n, 4)), columns=["x1", "x2", "x3", "noise"])
        person = np.arange(n) // 4
        frame = frame.assign(person=person, period=np.arange(n) % 4 + 1, town=person % 20, w=rng.uniform(0.5, 2, n))
        frame["z"] = (rng.logistic(size=n) < frame.x1 / 2) * 1
        frame["d"] = (rng.logistic(size=n) < frame.x1 - frame.x2 / 2 + 3 * frame.z - 1.5) * 1
        frame["adopted"] = (frame.period >= rng.choice([3, 4, 9], n // 4 + 1)[person]) * 1
        frame["m"] = (rng.logistic(size=n) < 2 * frame.d - 1) * 1
        signal = frame.x1 + frame.x1**2 / 2 + frame.x2 / 2 + frame.x1 * frame.x2 / 2 + frame.x3 / 5
        return frame.assign(y=frame.d + frame.adopted + frame.m / 2 + signal + rng.normal(size=n))

    return make


@dataclass(frozen=True)
class Case:
    method: Method

    @property
    def treatment(self):
        return "adopted" if self.method.roles.time else "d"

    @property
    def keys(self):
        roles = self.method.roles
        columns = {"treatment": self.treatment, "instruments": "z", "mediator": "m", "time": "period", "unit": "person"}
        keys = {key: name for key, name in columns.items() if key in self.method.keys}
        if not roles.time:
            del keys["time"], keys["unit"]
        fields = self.method.options.model_fields
        keys |= {key: QUICK[key] for key in QUICK if key in fields and (key != "degree" or fields[key].is_required())}
        if self.method.default_resamples:
            keys["resamples"] = 100
        controls = ["x1", "x2", "x3"] if roles.controls.several else ["x1"]
        return {"method": self.method.name, "outcome": "y", "controls": controls, **keys}

    def suited(self, data):
        """An effect in logarithms needs an outcome that is never negative."""
        if self.method.in_logarithms and isinstance(data, pd.DataFrame) and data.y.dtype == float:
            return data.assign(**data.filter(regex="^y").clip(lower=0))
        return data

    def run(self, data, **keys):
        data = self.suited(data)
        return neyman.estimate(data, **{"inline": True, "cache": False, "threads": 1, **self.keys, **keys})


def pytest_generate_tests(metafunc):
    """A test that takes `case` runs for each method, or with `@pytest.mark.reads(KEY)` for those that read the key."""
    if "case" in metafunc.fixturenames:
        wanted = {key for mark in metafunc.definition.iter_markers("reads") for key in mark.args}
        cases = [Case(method) for method in registry.every_method() if wanted <= method.keys.keys()]
        metafunc.parametrize("case", cases, ids=lambda case: case.method.name)
