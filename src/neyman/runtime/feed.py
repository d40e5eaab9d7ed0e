"""What came in from a source, kept beside a run's record so that a later run can tell what has arrived since."""

from pydantic import ValidationError

from neyman.runtime.comparison import Arrivals
from neyman.runtime.lookup import Found
from neyman.runtime.record import FEED_FILE, Part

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


def is_stale(before: Found, after: Found) -> bool:
    """Whether the source has the rows that it had, or only fewer of them, as a query on a moving window then gives."""
    was, now = before.record.data, after.record.data
    if not (was and now and was.feed and now.feed):
        return bool(was and now and was.fingerprint == now.fingerprint)
    if now.feed.rows >= was.feed.rows:
        return now.feed == was.feed
    old, new = inventory(before), inventory(after)
    if not (old and new and old.smallest_hashes):
        return False
    is_whole = len(old.smallest_hashes) == was.feed.rows
    sample = [one for one in new.smallest_hashes if is_whole or one <= old.smallest_hashes[-1]]
    return len(set(sample)) > DISTINCT * len(sample) and set(sample) <= set(old.smallest_hashes)
