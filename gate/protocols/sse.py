"""Server-sent events, from the bytes of a whole reply."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.response import text_of
from gate.protocols.failures import ErrorInBody, raise_any_error
from gate.protocols.reading import OffProtocol

CONTENT_TYPE = "text/event-stream"
DONE: JsonObject = {"type": "[DONE]"}
# Only these end a line: U+2028 and U+0085, at which text splitters also break, are legal in JSON.
_LINE_END = re.compile(rb"\r\n|\r|\n")


def events(content: bytes) -> Iterator[JsonObject]:
    """Each event's JSON, or `DONE`. An error that the stream carries is raised."""
    unframed: list[bytes] = []
    unreadable = None
    for name, raw in _frames(content, unframed):
        # As the last event it means only a cut stream, or a proxy's last words.
        if unreadable is not None:
            raise OffProtocol(f"an event is not a JSON object: {unreadable}")
        try:
            value = DONE if raw == b"[DONE]" else jsontext.loads_verbatim(raw.decode())
        except ValueError:
            value = text_of(raw)
        if name == "error":
            raise ErrorInBody(value)
        raise_any_error(value)
        if not isinstance(value, dict):
            unreadable = jsontext.show(value, 100)
        else:
            yield {"type": name, **value} if name and value is not DONE else value
    with suppress(ValueError):
        raise_any_error(jsontext.loads_verbatim(b"".join(unframed).decode()))


def _frames(content: bytes, unframed: list[bytes]) -> Iterator[tuple[str, bytes]]:
    """Each event's name and data. `unframed` gains the lines that are no part of one."""
    name = b""
    data: list[bytes] = []
    for line in (*_LINE_END.split(content.removeprefix(codecs.BOM_UTF8)), b""):
        key, _, value = line.partition(b":")
        if not line:
            if (raw := b"\n".join(data).strip()) and name not in (b"ping", b"keepalive"):
                yield text_of(name), raw
            name, data = b"", []
        elif key == b"data":
            data.append(value.removeprefix(b" "))
        elif key == b"event":
            name = value.strip()
        elif key == b"error":  # llama.cpp has written its errors this way
            name = key
            data.append(value)
        elif key not in (b"", b"id", b"retry"):
            unframed.append(line)


def encode_event(data: JsonObject) -> bytes:
    return f"data: {json.dumps(data)}\n\n".encode()


def encode_typed_event(name: str, **fields: Json) -> bytes:
    return f"event: {name}\n".encode() + encode_event({"type": name, **fields})
