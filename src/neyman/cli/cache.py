"""`neyman cache`."""

from cyclopts import App
from pydantic import ByteSize

from neyman.options import without_credentials
from neyman.runtime import cache

app = App(name="cache", version_flags=())


@app.command
def info() -> None:
    """Say where the cache is (NEYMAN_CACHE), its size, and its cap (NEYMAN_CACHE_SIZE)."""
    print(f"{without_credentials(cache.location())}: {_amount(cache.entries())}, with a cap of {_size(cache.cap())}.")


@app.command
def prune(*, size: str | None = None, days: float | None = None) -> None:
    """Remove the least recently used fits. Records and snapshots are no part of the cache.

    Args:
        size: How much to keep, such as 500MB, or 0. By default, the cap.
        days: Also remove what has not been used for so many days.
    """
    print(f"Removed {_amount(cache.prune(cache.cap() if size is None else cache.size_in_bytes(size), days))}.")


def _amount(entries: list[cache.Entry]) -> str:
    return f"{len(entries):,} entries, {_size(sum(entry.size for entry in entries))}"


def _size(count: int) -> str:
    return ByteSize(count).human_readable(decimal=True, separator=" ")
