"""Turn a provider's dialect of schemas into JSON Schema."""

import copy

from gate.core.chat import Json
from gate.schema.syntax import subschemas


def as_json_schema(schema: Json) -> Json:
    """Convert Gemini's OpenAPI dialect: upper-case types, `nullable`, and counts in quotes."""
    schema = copy.deepcopy(schema)
    for _, part in subschemas(schema):
        if isinstance(kind := part.get("type"), str):
            part["type"] = kind.lower()
            if part.get("nullable") is True:
                del part["nullable"]
                part["type"] = [kind.lower(), "null"]
                if isinstance(part.get("enum"), list) and None not in part["enum"]:
                    part["enum"] = [*part["enum"], None]
        for key in ("minItems", "maxItems", "minLength", "maxLength"):
            if isinstance(part.get(key), str) and part[key].isdecimal():
                part[key] = int(part[key])
    return schema
