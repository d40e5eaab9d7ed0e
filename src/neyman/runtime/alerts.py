"""Alerts for `on_failure`, sent through Apprise.

A target is a URL, or `$NAME` for one in the environment. A URL is a secret, so it reaches no record and no server:
a schedule holds a reference to a file in the home instead.
"""

import logging
import os
import re
import secrets
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from neyman.errors import InputError, shareable
from neyman.options import listed, without_credentials
from neyman.options.production import VARIABLE
from neyman.runtime.home import folder, write_whole
from neyman.runtime.record import failure_of, path_of
from neyman.spec import title_of

if TYPE_CHECKING:
    from apprise import NotifyBase

Kind = Literal["refused", "gated", "failed", "crashed", "missed"]
HAPPENED = {
    "refused": "was refused",
    "gated": "failed a gate",
    "failed": "failed",
    "crashed": "crashed",
    "missed": "missed a run",
}
KEPT = re.compile(r"kept:([0-9a-f]{32})")
RETRIES = 2


def is_portable(target: str) -> bool:
    """Whether the target means something on another machine, without being a secret."""
    return VARIABLE.fullmatch(target) is not None


def kept(targets: Sequence[str]) -> list[str]:
    """The targets, with each URL moved into a private file of this home."""
    references = []
    for target in targets:
        if is_portable(target):
            references.append(target)
        else:
            name = secrets.token_hex(16)
            write_whole(folder("alerts") / name, target.encode())
            references.append(f"kept:{name}")
    return references


def in_hand(targets: Sequence[str]) -> list[str]:
    """With the URLs that `kept` stored, since a schedule may be removed while it runs."""
    found = []
    for target in targets:
        try:
            found.append(_url(target) if KEPT.fullmatch(target) else target)
        except InputError:
            found.append(target)
    return found


def of_run(text: str, run_id: str | None) -> str:
    """The text, with the run's id if the run got far enough to have a record."""
    return f"{text}\nRun {run_id}" if run_id and path_of(run_id).exists() else text


def forget(targets: Sequence[str]) -> None:
    """Remove the files that `kept` made for these."""
    for reference in filter(None, map(KEPT.fullmatch, targets)):
        (folder("alerts") / reference[1]).unlink(missing_ok=True)


def require_usable(targets: Sequence[str]) -> None:
    """Before the run, because a mistyped target would otherwise show only on the day that it is needed."""
    for position, target in enumerate(targets, start=1):
        _service(target, position)


def send(targets: Sequence[str], name: str, kind: Kind, text: str) -> None:
    """A target that cannot be reached is reported here, and keeps neither the others nor the failure from showing."""
    title = f"Neyman: {name} {HAPPENED[kind]}"
    for position, target in enumerate(targets, start=1):
        try:
            service = _service(target, position)
        except InputError as unusable:
            print(f"No alert was sent. {unusable}", file=sys.stderr)
            continue
        if not _delivered(service, title, without_credentials(text)):
            print(f"The alert to target {position} of `on_failure` was not delivered.", file=sys.stderr)


def targets_of(keys: Mapping[str, Any]) -> list[str]:
    """Read from the keys as they were given, so that a spec that is refused can still say so."""
    given = listed(keys.get("on_failure"))
    return [target for target in given if isinstance(target, str)] if isinstance(given, list | tuple) else []


@contextmanager
def on_error(keys: Mapping[str, Any], run_id: str | None = None) -> Iterator[None]:
    """Send an alert if the block raises. It has only what may be shared of the error."""
    try:
        yield
    except KeyboardInterrupt:  # whoever pressed Ctrl-C knows
        raise
    except BaseException as error:  # such as Prefect makes of SIGTERM
        send(targets_of(keys), title_of(keys), failure_of(error), of_run(shareable(error), run_id))
        raise


def _service(target: str, position: int) -> "NotifyBase":
    from apprise import Apprise, AppriseAsset  # slow to import

    url = _url(target)
    plain = AppriseAsset(
        app_id="Neyman", app_desc="Neyman", image_url_mask="", image_url_logo="", default_service_retry=RETRIES
    )
    with _unlogged(), suppress(ValueError):
        if service := Apprise.instantiate(url, plain) or Apprise.instantiate(_as_webhook(url), plain):
            return service
    raise InputError(
        f"on_failure: Target {position} is not the URL of a webhook or of a service that Apprise knows, "
        "such as https://host/path, slack://TOKEN/CHANNEL or mailto://USER:PASSWORD@HOST."
    )


def _url(target: str) -> str:
    if variable := VARIABLE.fullmatch(target):
        if not (url := os.environ.get(variable["name"], "").strip()):
            raise InputError(f"on_failure: The environment variable {variable['name']} is not set.")
        return url
    if reference := KEPT.fullmatch(target):
        try:
            return (folder("alerts") / reference[1]).read_text()
        except (FileNotFoundError, UnicodeError):
            raise InputError("on_failure: This home has lost the schedule's URL. Schedule the file again.") from None
    return target


def _as_webhook(url: str) -> str:
    """Apprise's spelling of a plain web address, to which it posts JSON. It passes on settings that start with `-`."""
    parts = urlsplit(url)
    if (scheme := {"http": "json", "https": "jsons"}.get(parts.scheme)) is None:
        return url
    settings = [(f"-{key}", value) for key, value in parse_qsl(parts.query, keep_blank_values=True)]
    return parts._replace(scheme=scheme, query=urlencode(settings, quote_via=quote)).geturl()


def _delivered(service: "NotifyBase", title: str, text: str) -> bool:
    from apprise import Apprise, NotifyFormat, NotifyType

    with _unlogged():
        return bool(Apprise(service).notify(text, title, NotifyType.FAILURE, body_format=NotifyFormat.TEXT))


@contextmanager
def _unlogged() -> Iterator[None]:
    """Apprise logs the URLs that it cannot use."""
    logger = logging.getLogger("apprise")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
