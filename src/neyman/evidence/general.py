"""Evidence that any method may give."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import pandas as pd

from neyman.estimation import Effect, Evidence


class RowTable(Evidence):
    """Per-row output, indexed by position in the source. It is written as NAME.parquet, and stays local."""

    name: str
    table: pd.DataFrame


class SavedFile(Evidence):
    name: str
    write: Callable[[Path], None]


class Waived(Evidence):
    check: str
    refusal: str
    """What the check would have said."""


class EmptyColumn(Evidence):
    name: str


class WithoutLag(Evidence):
    """Rows that are left out because a lag or lead reaches past their unit's periods."""

    rows: int
    columns: list[str]


class DroppedRows(Evidence):
    dropped: int
    rows: int
    by_column: dict[str, int]
    by_arm: dict[str, tuple[int, int]]
    """For each arm, if they are few, the rows that it lost and the rows that it had."""


class MarkedControls(Evidence):
    by_column: dict[str, int]


class CompleteCases(Evidence):
    rows: int
    effects: list[Effect]


class Withheld(Evidence):
    """Why an estimate has no error."""

    cause: Literal["few_clusters", "one_unit", "learned_propensity", "few_resamples"]
    cluster: str = ""
    arm: str = ""
    in_arm: int = 0
    clusters: int = 0
    fewest: int = 0


class Clusters(Evidence):
    name: str
    position: int
    count: int
    effective: float


class Comparisons(Evidence):
    """The effects with no controls, and with the controls entered linearly."""

    by_estimator: dict[str, list[Effect]]
