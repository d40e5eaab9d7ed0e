"""The flags that commands share, the spec's keys as flags, and `--set`."""

from collections.abc import Callable
from inspect import Parameter as Argument
from inspect import signature
from pathlib import Path
from typing import Annotated, Any, get_origin

from cyclopts import Group, Parameter

from neyman import registry
from neyman.errors import InputError
from neyman.inputs.files import located, parse_yaml, read_analysis, read_yaml
from neyman.options.estimators import Learners
from neyman.spec import Spec, overridden

OWN_FLAGS = {"--set", "--json", "--inline", "--no-cache"}
VERBATIM = (
    "name",
    "units",
    "data",
    "out",
    "history",
    "accept",
    "outcome",
    "weights",
    "rows",
    "treated",
    "baseline",
    "sheet",
    "decimal",
    "query",
)
"""Text that YAML could mistake for something else."""
SPEC_KEYS = Group("Keys of the analysis, which override the file's", sort_key=2)

Switch = Annotated[bool, Parameter(negative=(), show_default=False)]
AsJson = Annotated[Switch, Parameter(name="--json")]
ResultAsJson = Annotated[AsJson, Parameter(help="Print result.json alone on standard output.")]
Inline = Annotated[Switch, Parameter(help="Give the same numbers with no Prefect server and no MLflow.")]
History = Annotated[
    str | None, Parameter(help="Also look in this `history`: a folder, a URL, or an analysis file that names one.")
]
Settings = Annotated[list[str] | None, Parameter(name="--set", consume_multiple=True, negative=())]


def add_key_flags(command: Callable[..., None], tokens: list[str]) -> None:
    """Give the command flags for the registry's keys, in place of its `**flags`.

    Some methods are slow to import, so only as many are asked for their keys as these tokens need.
    """
    given = {token.partition("=")[0] for token in tokens if token.startswith("--") or token == "-h"} - OWN_FLAGS
    fields = registry.every_key(until={flag.lstrip("-").replace("-", "_") for flag in given})
    own = signature(command)
    arguments = {name: one for name, one in own.parameters.items() if name != "flags"}
    fields.pop("origin", None)
    for key, field in fields.items():
        several = get_origin(field.annotation) is tuple or key == "folds"
        flag = Parameter(
            help=field.description, group=SPEC_KEYS, consume_multiple=several, negative=(), allow_leading_hyphen=False
        )
        kind: Any = list[str] | None if several else str | None
        command.__annotations__[key] = annotation = Annotated[kind, flag]
        arguments[key] = Argument(key, Argument.KEYWORD_ONLY, default=None, annotation=annotation)
    command.__signature__ = own.replace(parameters=list(arguments.values()))  # type: ignore[attr-defined]


def spec_keys(analysis: Path | None, flags: dict[str, Any], settings: list[str] | None) -> dict[str, Any]:
    """`given_keys`, of which a wrong one is refused here, before the slow imports."""
    Spec.of(keys := given_keys(analysis, flags, settings))
    return keys


def given_keys(analysis: Path | None, flags: dict[str, Any], settings: list[str] | None) -> dict[str, Any]:
    """The file's keys, then the flags', then `--set`'s."""
    if analysis is None and not flags and not settings:
        raise InputError(
            "Give an analysis file, or --data, --outcome, --treatment and --controls. `neyman example` copies a file."
        )
    given = {key: _value(key, text) if isinstance(text, str) else text for key, text in flags.items()}
    if len(folds := given.get("folds", ())) == 1:
        given["folds"] = _value("folds", folds[0])
    replaced = dict.fromkeys(path for text in settings or () if "." not in (path := text.partition("=")[0].strip()))
    return with_settings(overridden(read_analysis(analysis) if analysis else {}, replaced | given), settings)


def history_url(given: str | None) -> str | None:
    if given is None or not given.lower().endswith((".yaml", ".yml")):
        return given and located(given)
    if not (named := read_yaml(given).get("history")):
        raise InputError(f"'{given}' has no `history`.")
    return str(named)


def with_settings(keys: dict[str, Any], settings: list[str] | None) -> dict[str, Any]:
    """Apply each `key=value`, where the key may be a dotted path and the value is YAML."""
    for setting in sorted(settings or (), key=lambda text: "learner." in text):  # its roles depend on the others
        path, equals, text = setting.partition("=")
        if not equals:
            raise InputError(f"--set takes key=value, found '{setting}'.")
        *outer, last = path.strip().split(".")
        level = keys
        for key in outer:
            if not isinstance(inner := level.get(key), dict):
                level[key] = _opened(inner, last, keys) if "learner" in outer else {}
            level = level[key]
        level[last] = _value(path, text)
    return keys


def _opened(learner: str | None, key: str, keys: dict[str, Any]) -> dict[str, Any]:
    """A learner given by name, in the longer form that `key` belongs to."""
    if learner is None:
        return {}
    if key not in Learners.model_fields:
        return {"kind": learner}
    options = registry.find(keys.get("method") or registry.DEFAULT).options
    instrumented = keys.get("instruments") or "designs" in keys  # a study's design may bring instruments
    roles = Learners.model_fields if instrumented else getattr(options, "learned", ("outcome", "treatment"))
    return dict.fromkeys(roles, learner)


def _value(key: str, text: str) -> Any:
    return text if key in VERBATIM and text not in ("", "null") else parse_yaml(text, f"the value of `{key}`")
