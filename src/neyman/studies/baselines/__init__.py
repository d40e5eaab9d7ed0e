"""Estimators known to be invalid, for studies only. Each module lists its methods in a dictionary `BASELINES`."""

from collections.abc import Callable, Mapping
from typing import Any

from neyman.estimation import Estimation
from neyman.method import USUAL, Feature, Method, Own, Roles
from neyman.sample import Sample


def declared(
    options: type[Own], bodies: Mapping[str, Callable[[Sample, Own], Estimation]], **roles: Any
) -> dict[str, Method[Any]]:
    supports = USUAL | {Feature.FIXED_EFFECTS}
    return {
        name: Method(name=name, options=options, roles=Roles(**roles), supports=supports, body=body)
        for name, body in bodies.items()
    }
