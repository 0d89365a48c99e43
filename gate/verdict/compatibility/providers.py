"""What the providers of each protocol refuse in a tool's definition."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gate.core.chat import JsonObject, Tool
from gate.core.figures import listed
from gate.protocols.codec import codec_of
from gate.schema.syntax import subschemas

_NOT_ON_TOP = ["anyOf", "oneOf", "allOf"]
_NOT_STRICT = {
    "openai": ("patternProperties", "uniqueItems", "contains", "oneOf", "allOf", "not"),
    "anthropic": ("oneOf", "minimum", "maximum", "multipleOf", "minLength", "maxLength"),
}


@dataclass(frozen=True, slots=True)
class Refusal:
    what: str  # as in "it has ..."
    advice: str


def refusals(tool: Tool, protocol: str) -> Iterator[Refusal]:
    if not tool.is_function:
        return
    allowed = re.compile(codec_of(protocol).tool_name)
    if not allowed.fullmatch(tool.name):
        how = "that is too long" if allowed.fullmatch(tool.name[:32]) else "with such characters"
        yield Refusal(f"a name {how}", "rename it, or each caller must send a stand-in")
    family = protocol.partition("-")[0]
    if family not in _NOT_STRICT:
        return
    parts = [part for _, part in subschemas(tool.parameters)]
    if family == "openai" and any(map(_lacks_items, parts)):
        yield Refusal("an array with no `items`", "say what it holds, or write `items: {}`")
    if family == "anthropic" and any(isinstance(part.get("items"), list) for part in parts):
        yield Refusal("a list under `items`", "write the tuple with `prefixItems`")
    if on_top := [key for key in _NOT_ON_TOP if key in tool.parameters]:
        yield Refusal(f"{listed(on_top)} at the top of its schema", "simplify the schema")
    if not tool.strict:
        return
    if used := [key for key in _NOT_STRICT[family] if any(key in part for part in parts)]:
        yield Refusal(f"{listed(used)} in a strict schema", "simplify the schema")
    objects = [part for part in parts if "properties" in part]
    if any(part.get("additionalProperties") is not False for part in objects):
        yield Refusal("an open object in a strict schema", "set `additionalProperties: false`")
    if family == "openai" and any(
        set(o["properties"]) - set(o.get("required", ())) for o in objects
    ):
        yield Refusal("an optional field in a strict schema", "require every field")


def _lacks_items(schema: JsonObject) -> bool:
    types = schema.get("type")
    return "array" in (types if isinstance(types, list) else [types]) and "items" not in schema
