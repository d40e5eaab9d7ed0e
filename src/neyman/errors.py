"""The errors that users see."""

import os
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any


class InputError(ValueError):
    """The spec or the data were refused.

    `message` may name checks, columns and counts, and may be shared with Prefect and MLflow.
    `cells` quotes the data, and never leaves this machine.
    """

    def __init__(self, message: str, *, cells: str = "") -> None:
        super().__init__(f"{message} {cells}".strip())
        self.shareable = message


class GateError(RuntimeError):
    """The run finished, but failed a gate. Its outputs stay in its own folder; `result` has them."""

    def __init__(self, failures: list[str], result: Any = None) -> None:
        super().__init__(" ".join(f"Gate failed: {failure}" for failure in failures))
        self.failures, self.result = failures, result

    def __reduce__(self) -> tuple[type, tuple[list[str]]]:
        return GateError, (self.failures,)


class StorageError(OSError):
    """A folder or URL that a run writes to is out of reach. The message holds no secret."""

    def __init__(self, message: str, *, denied: bool = False) -> None:
        super().__init__(message)
        self.denied = denied


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def suggest(word: str, choices: Iterable[str], *, most: int = 12) -> str:
    """A sentence that offers the nearest of `choices`, or lists up to `most` of them if none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if near := get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[near[0]]}'?"
    if not most:
        return ""
    names = list(by_folded.values())
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return f"Choose from: {', '.join(names[:most])}{rest}."


def combined(refusals: Sequence[InputError]) -> InputError:
    """Several refusals as one."""
    error = InputError("\n".join(map(str, refusals)))
    error.shareable = "\n".join(refusal.shareable for refusal in refusals)
    return error


def shareable(error: BaseException) -> str:
    """What may be said of an error outside this machine. Another library's message could quote a cell."""
    if isinstance(error, InputError):
        return error.shareable
    if isinstance(error, OSError) and error.errno:
        return f"{type(error).__name__}: {os.strerror(error.errno)}"
    return str(error) if isinstance(error, GateError | StorageError) else type(error).__name__
