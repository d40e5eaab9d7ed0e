import pytest

import neyman


@pytest.fixture(scope="session")
def regress():
    def run(data, **keys):
        keys = {"method": "ols", "outcome": "y", "treatment": "d", **keys}
        return neyman.estimate(data, **keys, inline=True, cache=False, threads=1)

    return run
