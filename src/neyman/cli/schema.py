"""The JSON Schema of an analysis file, for editors."""

from typing import Any

from pydantic import create_model

from neyman import registry
from neyman.options import Options


def json_schema() -> dict[str, Any]:
    """Without a grid, a file may have only the keys that its method reads."""
    fields: dict[str, Any] = {key: (field.annotation, field) for key, field in registry.every_key().items()}
    model = create_model("Analysis", __base__=Options, **fields)
    flat = model.model_json_schema()
    flat["properties"]["method"]["enum"] = list(registry.METHODS)
    rules = []
    for method in registry.every_method():
        required = [] if method.name == registry.DEFAULT else ["method"]
        named = {"properties": {"method": {"const": method.name}, "grid": False}, "required": required}
        rules.append({"if": named, "then": {"propertyNames": {"enum": ["method", *method.keys]}}})
    return flat | {"required": [], "allOf": rules}
