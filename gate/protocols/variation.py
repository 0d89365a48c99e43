"""A line with no meaning, which makes a trial independent of the others that have its request.

It follows the system prompt and any cache mark there, so a provider's cached prefix stays whole.
"""

import hashlib
from string import ascii_lowercase

from gate.core.chat import Json, JsonObject

_SYSTEM_ROLES = ("system", "developer")


def line_for(number: int) -> str:
    """Give letters alone, since a model might take digits for the id of something."""
    digest = hashlib.sha256(str(number).encode()).digest()
    return f"(Log tag: {''.join(ascii_lowercase[byte % 26] for byte in digest[:5])})"


def varied(body: JsonObject, protocol: str, number: int) -> JsonObject:
    line = line_for(number)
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
