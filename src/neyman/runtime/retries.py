"""Which failures of a disk or a network may pass, and waiting for them to."""

import errno

import tenacity

from neyman.errors import InputError

PASSING = (errno.EIO, errno.EAGAIN, errno.EBUSY, errno.ESTALE, errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH)


def is_passing(error: BaseException | None) -> bool:
    """Whether trying again could help: a lost connection, a busy server or a failing disk, but never a refusal."""
    if error is None or isinstance(error, InputError):
        return False
    status = getattr(error, "status", None)
    if isinstance(status, int):
        return status >= 500 or status == 429
    kind = isinstance(error, ConnectionError | TimeoutError) or type(error).__module__.startswith("aiohttp")
    kind |= type(error).__name__.endswith(("ConnectionError", "TimeoutError"))  # those of botocore
    return kind or getattr(error, "errno", None) in PASSING or is_passing(error.__cause__)


patient = tenacity.retry(
    retry=tenacity.retry_if_exception(is_passing),
    stop=tenacity.stop_after_attempt(4),
    wait=tenacity.wait_exponential(),
    reraise=True,
)
"""Tries again after 1, 2 and 4 seconds."""


def is_denial(error: BaseException) -> bool:
    return isinstance(error, PermissionError) or getattr(error.__cause__, "status", None) in (401, 403)
