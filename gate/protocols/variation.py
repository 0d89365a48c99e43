"""A line with no meaning, which makes a trial independent of the others that have its request.

It follows the system prompt and any cache mark there, so a provider's cached prefix stays whole.
A request with no system prompt gets none, since that would replace a server's or an agent's own.
"""

import hashlib
from string import ascii_lowercase

from gate.core.chat import Json, JsonObject, Request
from gate.protocols.stable import TOOL_LISTS

_SYSTEM_ROLES = ("system", "developer")
_AROUND_TOOLS = TOOL_LISTS | {"function", "toolSpec"}


def line_for(number: int) -> str:
    """Give letters alone, since a model might take digits for the id of something."""
    digest = hashlib.sha256(str(number).encode()).digest()
    return f"(Log tag: {''.join(ascii_lowercase[byte % 26] for byte in digest[:5])})"


def varied(body: JsonObject, protocol: str, request: Request) -> JsonObject:
    if not request.variation:
        return body
    line = line_for(request.variation)
    if request.system:
        return _after_system(body, protocol, line)
    functions = [tool.name for tool in request.tools if tool.is_function]
    return dict(_after_description(body, functions[-1], line)) if functions else body


def _after_description(value: Json, tool: str, line: str) -> Json:
    if isinstance(value, list):
        return [_after_description(each, tool, line) for each in value]
    if not isinstance(value, dict):
        return value
    if value.get("name") == tool:
        return value | {"description": _followed_by(line, value.get("description"), "text")}
    nested = value.keys() & _AROUND_TOOLS
    return value | {key: _after_description(value[key], tool, line) for key in nested}


def _after_system(body: JsonObject, protocol: str, line: str) -> JsonObject:
    if protocol == "gemini":
        key = "system_instruction" if body.get("system_instruction") else "systemInstruction"
        system = body.get(key) or {}
        return body | {key: system | {"parts": [*system.get("parts", ()), {"text": line}]}}
    if protocol == "bedrock":
        return body | {"system": [*body.get("system", ()), {"text": line}]}
    if not protocol.startswith("openai"):
        return body | {"system": _followed_by(line, body.get("system"), "text")}
    key, kind = ("messages", "text") if protocol == "openai-chat" else ("input", "input_text")
    entries = body.get(key)
    if isinstance(entries, list) and entries and entries[0].get("role") in _SYSTEM_ROLES:
        first = entries[0] | {"content": _followed_by(line, entries[0].get("content"), kind)}
        return body | {key: [first, *entries[1:]]}
    if key == "input":
        return body | {"instructions": _followed_by(line, body.get("instructions"), kind)}
    return body | {key: [{"role": "system", "content": line}, *body[key]]}


def _followed_by(line: str, content: Json, kind: str) -> Json:
    if isinstance(content, list):
        return [*content, {"type": kind, "text": line}]
    return f"{content}\n\n{line}" if content else line
