"""What came in from a source, kept beside a run's record so that a later run can tell what has arrived since."""

from pydantic import ValidationError

from neyman.runtime.comparison import Arrivals
from neyman.runtime.lookup import Found
from neyman.runtime.record import FEED_FILE, Part, Record

MOST_REMEMBERED = 60
DISTINCT = 0.9
"""Where fewer of the rows differ from each other, a new row may well look like an old one."""


class Inventory(Part):
    files: dict[str, str]
    """The version of each file of a folder, glob or Delta table."""
    smallest_hashes: list[int]
    """Of the rows, in order. They pick the same rows from any table that has them."""


def inventory(run: Found) -> Inventory | None:
    try:
        return Inventory.model_validate_json(run.file(FEED_FILE) or b"")
    except ValidationError:
        return None


def arrivals(before: Found, after: Found) -> Arrivals | None:
    was, now = inventory(before), inventory(after)
    if not (was and now and was.files and now.files):
        return None
    return Arrivals(
        arrived=[name for name in now.files if name not in was.files],
        left=[name for name in was.files if name not in now.files],
        rewritten=[name for name, version in now.files.items() if was.files.get(name, version) != version],
    )


def seen_until(last: Record) -> list[str]:
    """The `earlier_feeds` of the run that follows this one."""
    own = [last.data.feed.digest] if last.data and last.data.feed else []
    return [*last.earlier_feeds, *own][-MOST_REMEMBERED:]


def is_stale(before: Found, after: Found) -> bool | None:
    """Whether the source has no new row, or None if that cannot be told.

    A stale source may have gained copies of its rows, or lost rows, as a query on a moving window then does.
    """
    was, now = before.record.data, after.record.data
    if not (was and now and was.feed and now.feed):
        return True if was and now and was.fingerprint == now.fingerprint else None
    if now.feed.digest in seen_until(before.record):
        return True
    rows_differ = was.feed.distinct_rows > DISTINCT * was.feed.rows
    if now.feed.rows >= was.feed.rows:
        return rows_differ and now.feed.distinct_digest == was.feed.distinct_digest
    old, new = inventory(before), inventory(after)
    if not (old and new):
        return None
    is_whole = len(old.smallest_hashes) == was.feed.rows
    if {one for one in new.smallest_hashes if is_whole or one <= old.smallest_hashes[-1]} - {*old.smallest_hashes}:
        return False
    return True if rows_differ else None
