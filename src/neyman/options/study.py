"""The spec of a Monte Carlo study."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from neyman.options import Folder, Names, Options, without_credentials


def _designs(given: Any) -> Any:
    listed = given if isinstance(given, list | tuple) else [given]
    return [one if isinstance(one, Mapping) else {"design": one} for one in listed]


def _estimators(given: Any) -> Any:
    return {label: keys or {} for label, keys in given.items()} if isinstance(given, Mapping) else given


class Study(Options):
    name: str = Field(default="study", description="Names the study, and its MLflow experiment.")
    designs: Annotated[list[dict[str, Any]], BeforeValidator(_designs)] = Field(
        min_length=1, description="Each a name, or `{design: ..., label: ..., parameter: value or list}`."
    )
    estimators: Annotated[dict[str, dict[str, Any]], BeforeValidator(_estimators)] = Field(
        default={"default": {}},
        min_length=1,
        description="By label, keys that override the design's own spec.",
    )
    replications: int = Field(
        default=100, ge=2, le=1_000_000, description="How many data sets to draw from each design."
    )
    batch: Literal["auto"] | Annotated[int, Field(ge=1)] = Field(
        default="auto", description="Replications in each cached task: 5 in a study of up to 50, else 25."
    )
    track: Names = Field(default=(), description="Diagnostics of the result whose means to report too.")
    level: float = Field(default=0.95, ge=0.5, lt=1, description="The confidence level.")
    seed: int = Field(default=0, ge=0, description="Decides every draw.")
    threads: Literal["auto"] | Annotated[int, Field(ge=1, le=1024)] = Field(
        default="auto", description="How many batches run at once, each in a process."
    )
    out: Folder = Field(default=None, description="A folder that gets result.json, report.html and the tables.")
    tags: dict[str, str] = Field(default={}, description="Passed on to MLflow and Prefect.")

    @property
    def batches(self) -> list[range]:
        size = 5 if self.replications <= 50 else 25
        if self.batch != "auto":
            size = self.batch
        return [range(start, min(start + size, self.replications)) for start in range(0, self.replications, size)]

    def shareable(self) -> dict[str, Any]:
        """The study as JSON, for records and servers. A function or a frame appears by name only."""
        keys = self.model_dump(mode="json", fallback=lambda value: getattr(value, "__name__", type(value).__name__))
        for design in keys["designs"]:
            if "data" in design:
                design["data"] = without_credentials(design["data"])
        return keys | {"out": self.out and without_credentials(self.out)}
