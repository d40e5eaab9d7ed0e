"""The keys of a run as a whole: its data, outputs, gates and grid. No method sees them, so they move no number."""

import datetime
import re
from math import inf
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BeforeValidator, Field

from neyman.options import Folder, Names, Options
from neyman.options.analysis import Level

MOST_CELLS = 500
VARIABLE = re.compile(r"\$(\{)?(?P<name>[A-Za-z_]\w*)(?(1)\})")
"""`$NAME` or `${NAME}`, as a target of alerts."""
_DATE = re.compile(r"\{date(?::([^}]*))?\}")


def around_dates(text: str) -> list[str]:
    """The pieces before, between and after each `{date}`."""
    return _DATE.split(text)[::2]


def _range(given: Any) -> Any:
    if not isinstance(given, list | tuple):
        return given
    return [None if end in (inf, -inf) else end for end in given]


def _ordered(ends: tuple[float | None, float | None]) -> tuple[float | None, float | None]:
    low, high = ends
    if low is None and high is None:
        raise ValueError("Give at least one end, as in [0, null].")
    if low is not None and high is not None and low > high:
        raise ValueError("The lower end comes first.")
    return ends


def _share(given: Any) -> Any:
    is_percentage = isinstance(given, str) and re.fullmatch(r"\d+(\.\d+)? ?%", given)
    return float(given.removesuffix("%")) / 100 if is_percentage else given


Share = Annotated[float, BeforeValidator(_share, json_schema_input_type=float | str)]
"""Such as 0.2, or 20%."""
Range = Annotated[tuple[float | None, float | None], BeforeValidator(_range), AfterValidator(_ordered)]


class Gates(Options):
    """Conditions that a run must meet. Changes are against the last good run of the same analysis."""

    min_rows: int | None = Field(default=None, ge=0, description="The fewest rows used.")
    max_row_change: Share | None = Field(default=None, ge=0, description="The largest change in rows, as a share.")
    same_schema: bool = Field(default=False, description="The same columns used, each of the same type.")
    max_clipped: Share | None = Field(
        default=None, ge=0, description="The largest share of rows with a clipped propensity."
    )
    max_shift: float | None = Field(
        default=None, ge=0, description="The largest move of an estimate, in the last run's standard errors."
    )
    max_se: float | None = Field(default=None, gt=0, description="The largest standard error of a headline.")
    estimate_between: Range | None = Field(
        default=None, description="The range allowed for each headline. `null` leaves an end open."
    )
    same_sign: bool = Field(default=False, description="Each headline has the sign that it had.")
    new_data: bool = Field(default=False, description="The source has new rows, before any filter by `rows`.")
    no_warnings: bool = Field(default=False, description="No warning at all.")

    @property
    def comparing(self) -> list[str]:
        """Those of the gates in use that need an earlier run."""
        limits = [name for name in ("max_row_change", "max_shift") if getattr(self, name) is not None]
        return limits + [name for name in ("same_schema", "same_sign", "new_data") if getattr(self, name)]


class Origin(Options):
    """Where a spec came from."""

    file: str
    folder: str | None = None
    commit: str | None = None
    modified: bool = False
    """Whether the file differs from that commit."""
    accepts: bool = Field(default=False, exclude=True)
    """Whether the file itself has the key `accept`."""


def _zone(name: str | None) -> str | None:
    try:
        return name and ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"Unknown time zone '{name}'. Give one such as Europe/Berlin.") from None


def _executor(name: str) -> str:
    if name not in ("threads", "dask") and not name.startswith(("tcp://", "tls://")):
        raise ValueError(
            f"Expected threads, dask, or a Dask scheduler's address such as tcp://host:8786, found '{name}'."
        )
    return name


def _lasting(place: str | None) -> str | None:
    if place and "{date" in place:
        raise ValueError("It keeps the runs of all days together, so it cannot have `{date}`.")
    return place


def is_sql_file(query: object) -> bool:
    return str(query).lower().endswith(".sql") and not re.match(r"(?i)\s*(select|with|from)\s|.*\n", str(query))


def _query_text(query: Any) -> Any:
    """A file is read at once, so that records and schedules keep the text."""
    try:
        return Path(query).expanduser().read_text("utf-8-sig") if is_sql_file(query) else query
    except (OSError, UnicodeError):
        raise ValueError(f"'{query}' is missing, or is not text in UTF-8.") from None


class RunOptions(Options):
    name: str = Field(default="", max_length=200, description="Names the analysis, and its MLflow experiment.")
    data: str | None = Field(
        default=None,
        description="A file, folder or glob, relative to the analysis file, or the URL of one or of a database.",
    )
    sheet: str | None = Field(
        default=None, description="The sheet of a workbook, or the frame of an R file, that has several."
    )
    query: Annotated[str | None, BeforeValidator(_query_text)] = Field(
        default=None, description="For a database, one SELECT or the path of a .sql file. `{date}` is a parameter."
    )
    units: str = Field(default="", max_length=50, description="The outcome's units, such as dollars, for the report.")
    threads: Literal["auto"] | Annotated[int, Field(ge=1, le=1024)] = Field(
        default="auto", description="How many fits run at once. It never changes a result."
    )
    tags: dict[str, Level] = Field(default={}, description="Passed on to MLflow and Prefect.")
    register_as: str | None = Field(
        default=None,
        pattern=r"^[\w.-]+$",
        description="Send the saved forest to MLflow's model registry under this name. It is derived from rows.",
    )
    out: Folder = Field(
        default=None, description="A folder or URL that holds the last good run's result.json, report and tables."
    )
    history: Annotated[Folder, AfterValidator(_lasting)] = Field(
        default=None, description="A folder or URL that keeps every run, with its rows unless `snapshot: false`."
    )
    date: datetime.date | None = Field(
        default=None, description="The day that `{date}` stands for. By default, the day that the run was due."
    )
    timezone: Annotated[str | None, AfterValidator(_zone)] = Field(
        default=None,
        description="The zone of `{date}`, and of a schedule. By default, the machine's.",
    )
    gates: Annotated[Gates, BeforeValidator(lambda given: given or {})] = Field(
        default=Gates(), description="Conditions that fail the run, with exit status 3."
    )
    accept: str | None = Field(
        default=None,
        min_length=1,
        max_length=1_000,
        description="A reason to publish this one run although it fails its gates. The record keeps both.",
    )
    on_failure: Names = Field(
        default=(), description="Where to send an alert: URLs of webhooks, Slack or mail, or `$NAME` for a variable."
    )
    grid: dict[str, Annotated[list[Any], Field(min_length=1)] | Annotated[dict[str, Any], Field(min_length=1)]] = Field(
        default={}, description="For any keys, a list of values, or values by label. Every combination is estimated."
    )
    snapshot: bool = Field(default=True, description="Keep a local copy of the columns used, for reruns.")
    snapshot_days: float | None = Field(
        default=None, gt=0, description="How long to keep it. By default, until the run is deleted."
    )
    executor: Annotated[str, AfterValidator(_executor)] = Field(
        default="threads",
        description="Where fits run: `threads`, `dask` for a local cluster, or a Dask scheduler's address.",
    )
    origin: Origin | None = Field(
        default=None, description="The analysis file and its git commit. It is filled in for you."
    )

    @property
    def is_monitored(self) -> bool:
        """Whether the run is compared with earlier ones. A passing call in Python is spared the work."""
        return bool(self.name or self.out or self.history or self.gates != Gates())

    def idle_keys(self) -> dict[str, str]:
        """The keys that the others leave without effect, each with the refusal for giving it."""
        idle = {}
        if not self.snapshot:
            idle["snapshot_days"] = "`snapshot_days` has no effect with `snapshot: false`."
        if self.gates == Gates():
            idle["accept"] = "`accept` has no effect without `gates`."
        if self.grid:
            idle["register_as"] = "A grid saves no model, so it takes no `register_as`."
        return idle

    def dated(self, moment: datetime.datetime) -> dict[str, Any]:
        """The run's day, and those of `data` and `out` that have `{date}` or `{date:%Y%m}`, with it filled in."""
        local = moment.astimezone(ZoneInfo(self.timezone) if self.timezone else None)
        local = datetime.datetime.combine(self.date or local.date(), local.timetz())
        paths = {key: path for key, path in (("data", self.data), ("out", self.out)) if path and "{date" in path}
        filled = {key: _DATE.sub(lambda at: local.strftime(at[1] or "%Y-%m-%d"), path) for key, path in paths.items()}
        return filled | {"date": local.date()}
