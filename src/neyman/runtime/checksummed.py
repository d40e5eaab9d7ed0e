"""JSON objects that end with a checksum of the rest, so that one changed byte is noticed."""

from typing import Any

import xxhash
from pydantic_core import from_json, to_json

KEY = b',"checksum":'


def encode(content: dict[str, Any]) -> bytes:
    body = to_json(content).removesuffix(b"}")
    return body + KEY + _ending(body)


def decode(text: bytes) -> dict[str, Any]:
    """The object, or a ValueError if it is damaged. One without a checksum, from release 0.1.0, is taken as it is."""
    body, has_checksum, ending = text.rpartition(KEY)
    content = from_json(text)
    if not isinstance(content, dict) or (has_checksum and ending != _ending(body)):
        raise ValueError("The content does not match its checksum.")
    return content


def _ending(body: bytes) -> bytes:
    return f'"{xxhash.xxh3_128_hexdigest(body)}"}}'.encode()
