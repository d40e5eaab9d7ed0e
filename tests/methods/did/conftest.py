import numpy as np
import pandas as pd
import pytest

from neyman.api import prepare
from neyman.tasks.load import load


@pytest.fixture(scope="session")
def cohorts():
    """Makes a panel whose units are first treated at each of `firsts` in turn (0 is never). Effects grow from 1."""

    def make(times=range(1, 13), firsts=(4, 10, 0), units=30, noise=0.5, seed=0):
        rng, times = np.random.default_rng(seed), np.array(times)
        frame = pd.DataFrame({"unit": np.repeat(np.arange(units), len(times)), "t": np.tile(times, units)})
        frame["first"] = np.array(firsts)[frame.unit % len(firsts)]
        frame["d"] = 1 * ((frame["first"] != 0) & (frame.t >= frame["first"]))
        frame["effect"] = frame.d * (1 + frame.t - frame["first"])
        shocks = rng.normal(size=units)[frame.unit] + np.sin(frame.t) + noise * rng.normal(size=len(frame))
        return frame.assign(y=frame.effect + shocks, x=np.sin(frame.unit))

    return make


@pytest.fixture(scope="session")
def did(quick):
    def run(frame, **keys):
        return quick(frame, **{"method": "did", "unit": "unit", "time": "t", "controls": [], **keys})

    return run


@pytest.fixture(scope="session")
def study():
    """The effects by name, with no record or report."""

    def run(frame, **keys):
        usual = {"method": "did", "outcome": "y", "treatment": "d", "unit": "unit", "time": "t", "controls": []}
        plan = prepare(frame, usual | keys)
        (sample,), (analysis,) = load(plan), plan.spec.analyses
        return {effect.name: effect.estimate for effect in analysis.method.estimate(sample, analysis.options).effects}

    return run
