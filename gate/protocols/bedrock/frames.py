"""Amazon's binary event stream: a prelude, headers and JSON, with two checksums."""

import json
import struct
from collections.abc import Iterator
from zlib import crc32

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.errors import NoAnswer
from gate.core.response import text_of
from gate.protocols.failures import ErrorInBody
from gate.protocols.reading import OffProtocol

_FIXED_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}  # by a header's type
_DAMAGED = "the stream was cut or damaged on the way (a frame fails its checksum): try again later"


def events(content: bytes) -> Iterator[JsonObject]:
    """Each frame's JSON, with its name as `type`. An exception frame is raised."""
    start = 0
    while start < len(content):
        prelude = content[start : start + 12].ljust(12)
        size, headers_size, checksum = struct.unpack(">III", prelude)
        frame = content[start : start + size]
        whole = crc32(prelude[:8]) == checksum and len(frame) == size >= 16 + headers_size
        if not whole or crc32(frame[:-4]) != int.from_bytes(frame[-4:]):
            raise NoAnswer(_DAMAGED, "retry")
        start += size
        try:
            headers = dict(_headers(frame[12 : 12 + headers_size]))
            payload = {**jsontext.loads_verbatim(frame[12 + headers_size : -4].decode() or "{}")}
        except (ValueError, IndexError, TypeError):
            raise OffProtocol("a frame of the stream cannot be read") from None
        if kind := headers.get(":exception-type") or headers.get(":error-code"):
            raise ErrorInBody({"message": headers.get(":error-message"), **payload, "type": kind})
        yield {**payload, "type": headers.get(":event-type")}


def _headers(raw: bytes) -> Iterator[tuple[str, str]]:
    at = 0
    while at < len(raw):
        end = at + 1 + raw[at]
        name, kind, at = raw[at + 1 : end].decode(), raw[end], end + 1
        if (size := _FIXED_SIZES.get(kind)) is None:
            size, at = int.from_bytes(raw[at : at + 2]), at + 2
        yield name, text_of(raw[at : at + size])
        at += size


def frame(name: str, kind: str = "event", **fields: Json) -> bytes:
    named = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for key, value in named.items()
    )
    payload = json.dumps(fields).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    content = prelude + crc32(prelude).to_bytes(4) + headers + payload
    return content + crc32(content).to_bytes(4)
