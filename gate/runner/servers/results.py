"""Turn an MCP tool's result into the text that goes back to the model."""

from collections.abc import Callable, Iterable

from gate.core import jsontext
from gate.core.chat import JsonObject, Message

MOST_CHARACTERS = 100_000  # about the 25,000 tokens that clients allow a result
_SHORTEST_SECRET = 8  # a shorter value may stand in a result by chance


def as_message(
    tool: str, result: JsonObject, secrets: Iterable[str], note: Callable[[str], None]
) -> Message:
    """`note` is told of whatever the model does not get."""
    texts = []
    for part in result.get("content", []):
        text = _text_of(part)
        if text is None:
            note(f"`{tool}` returned {part['type']} content, which the model got only by name.")
            media_type = part.get("resource", part).get("mimeType", "of an unknown type")
            text = f"[{part['type']} content, {media_type}, not shown]"
        texts.append(text)
    if not texts and "structuredContent" in result:
        texts.append(jsontext.dumps(result["structuredContent"]))
    whole = "\n".join(texts)
    for secret in secrets:
        if len(secret) >= _SHORTEST_SECRET and secret in whole:
            note(f"A result of `{tool}` held the server's key, which was taken out.")
            whole = whole.replace(secret, "[secret]")
    if len(whole) > MOST_CHARACTERS:
        note(f"A result of `{tool}` was cut to {MOST_CHARACTERS:,} characters.")
        left_out = len(whole) - MOST_CHARACTERS
        whole = f"{whole[:MOST_CHARACTERS]}\n[cut: {left_out:,} more characters]"
    return Message("tool", whole, is_error=bool(result.get("isError")))


def _text_of(part: JsonObject) -> str | None:
    if part["type"] == "resource_link":
        return jsontext.dumps(part)
    text: str | None = part.get("resource", part).get("text")
    return text
