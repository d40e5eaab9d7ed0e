"""The keys of a spec, in groups that methods share. A field is a key, a flag and a row of the reference."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from neyman.errors import InputError, suggest

Model = TypeVar("Model", bound=BaseModel)


def listed(value: Any) -> Any:
    """One value may stand for a list of it."""
    if value is None:
        return ()
    return (value,) if isinstance(value, str | int | float) else value


Names = Annotated[tuple[str, ...], BeforeValidator(listed, json_schema_input_type=str | list[str | int] | None)]
"""One name, or a list of them."""


def _absolute(given: str | None) -> str | None:
    return given if not given or "://" in given else str(Path(given).expanduser().absolute())


Folder = Annotated[str | None, AfterValidator(_absolute), BeforeValidator(lambda given: given and str(given))]
"""A URL, or a path, which is made absolute."""


class Options(BaseModel):
    """Frozen, and strict about keys. A field's description is its help text and its reference entry."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
        serialize_by_alias=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            if unknown := [str(key) for key in given if key not in known]:
                raise ValueError(" ".join(f"Unknown key '{key}'. {suggest(key, known)}" for key in unknown))
            return {key: value for key, value in given.items() if value is not None}  # a blank is no choice
        return given


def validated(model: type[Model], given: Mapping[str, Any]) -> Model:
    """The model, or one InputError with a line for each wrong key."""
    try:
        return model.model_validate(dict(given))
    except ValidationError as failure:
        by_key: dict[str, list[str]] = {}
        for error in failure.errors(include_url=False):
            # A union adds the name of each type that it tried to the path.
            path = [str(part) for part in error["loc"] if re.fullmatch(r"\w+", str(part))]
            key = ".".join(part for part in path if part not in ("int", "float", "str"))
            text = "This key is required." if error["type"] == "missing" else error["msg"]
            by_key.setdefault(key, []).append(text.removeprefix("Value error, ").rstrip("."))
        lines = {key: ", or ".join(texts).replace("or Input should be ", "or ") for key, texts in by_key.items()}
        message = "\n".join(f"{key}: {text}." if key else f"{text}." for key, text in lines.items())
        raise InputError(message.replace("?.", "?")) from None


_URL = re.compile(
    r"(?P<scheme>\w*)://(?P<user>[^/\s:@]*:(?!\d+[/?\s])[^\n]*@|[^/\s]*@)?(?P<place>[^?\s]*)(?P<query>\?\S*)?"
)
_PLAIN_SETTINGS = re.compile(r"([?&](host|port|user|sslmode|charset|driver|warehouse|role|schema)=[^&]*)+")


def without_credentials(text: str) -> str:
    """The text, with whatever could be secret removed from each URL in it.

    Outside the web, a name without a password is a database's user or Azure's container, and stays.
    """

    def cleaned(url: re.Match[str]) -> str:
        user, query = url["user"] or "", url["query"] or ""
        on_the_web = url["scheme"].lower() in ("http", "https")
        user = "" if on_the_web or ":" in user else user
        query = "" if on_the_web or not _PLAIN_SETTINGS.fullmatch(query) else query
        return f"{url['scheme']}://{user}{url['place']}{query}"

    return _URL.sub(cleaned, text)
