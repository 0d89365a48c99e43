"""Server-sent events, from the bytes of a whole reply."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress

from gate.chat import JsonObject
from gate.protocols.common import OffProtocol
from gate.protocols.failures import ErrorInBody, raise_any_error
from gate.values import jsontext

DONE: JsonObject = {"type": "[DONE]"}
# Only these end a line: U+2028 and U+0085, at which text splitters also break, are legal in JSON.
_LINE_END = re.compile(rb"\r\n|\r|\n")


def events(content: bytes) -> Iterator[JsonObject]:
    """Each event's JSON, or `DONE`. An error that the stream carries is raised."""
    name, unframed = b"", []
    data: list[bytes] = []
    for line in _LINE_END.split(content.removeprefix(codecs.BOM_UTF8).removesuffix(b"\n")):
        key, _, value = line.partition(b":")
        if not line:
            yield from _event(name, data)
            name, data = b"", []
        elif key == b"data":
            data.append(value.removeprefix(b" "))
        elif key in (b"event", b"error"):
            name = value.strip() if key == b"event" else key
            data += [value] * (key == b"error")  # llama.cpp has written its errors so
        elif key not in (b"", b"id", b"retry"):
            unframed.append(line)
    with suppress(OffProtocol):  # a last event that is not whole means only a cut stream
        yield from _event(name, data)
    with suppress(ValueError):
        raise_any_error(jsontext.loads_verbatim(b"".join(unframed).decode()))


def _event(name: bytes, data: list[bytes]) -> Iterator[JsonObject]:
    raw = b"\n".join(data).strip()
    if raw == b"[DONE]":
        yield DONE
    elif raw and name not in (b"ping", b"keepalive"):
        try:
            value = jsontext.loads_verbatim(raw.decode())
        except ValueError:
            value = raw.decode("utf-8", "replace")
        if name == b"error":
            raise ErrorInBody(value)
        raise_any_error(value)
        if not isinstance(value, dict):
            raise OffProtocol(f"an event is not a JSON object: {jsontext.show(value, 100)}")
        yield {"type": name.decode("utf-8", "replace"), **value} if name else value
