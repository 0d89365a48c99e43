"""The server's side of each protocol: read a request, and write a reply, plain or streamed."""

import re
from collections.abc import Iterator
from importlib import import_module
from typing import Protocol, cast

from gate.core.chat import JsonObject
from gate.testing.turns import Received, Turn

_PATHS = {
    "openai_chat": r"/chat/completions$",
    "openai_responses": r"/responses$",
    "anthropic": r"/messages$",
    "gemini": r":(streamG|g)enerateContent$",
    "bedrock": r"/converse(-stream)?$",
}


class Dialect(Protocol):
    STREAM_TYPE: str

    def decode(self, body: JsonObject, path: str) -> Received: ...
    def encode(self, turn: Turn, received: Received) -> JsonObject: ...
    def stream(self, turn: Turn, received: Received) -> Iterator[bytes]: ...


def dialect_for(path: str) -> Dialect | None:
    for name, pattern in _PATHS.items():
        if re.search(pattern, path.partition("?")[0]):
            return cast(Dialect, import_module(f"{__name__}.{name}"))
    return None
