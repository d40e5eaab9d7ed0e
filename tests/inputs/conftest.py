import pandas as pd
import pytest

from neyman.api import prepare
from neyman.inputs.opening import open_source
from neyman.tasks.load import load


@pytest.fixture(scope="session")
def sample_of():
    """The sample that an analysis of `y` and `d` would use."""

    def make(data, **keys):
        return load(prepare(data, {"outcome": "y", "treatment": "d", "controls": [], **keys}))[0]

    return make


@pytest.fixture(scope="session")
def cells():
    """The cells of a source's columns, as lists with None for a missing one."""

    def read(data, *names, **keys):
        source = open_source(data, **keys)
        names = names or source.names
        columns = (pd.Series(column).tolist() for column in source.columns(names))
        return {
            name: [None if pd.isna(cell) else cell for cell in column]
            for name, column in zip(names, columns, strict=True)
        }

    return read
