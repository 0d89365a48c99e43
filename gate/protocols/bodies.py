"""Turn request bodies into bytes without serialising the same tools again for each."""

import json
import operator
from dataclasses import dataclass

from gate.core.chat import Json, JsonObject, Tool

_TOOL_KEYS = ("tools", "toolConfig")


@dataclass(frozen=True, slots=True)
class _WrittenTools:
    tools: tuple[Tool, ...]
    value: Json
    text: bytes

    def is_of(self, tools: tuple[Tool, ...], value: Json) -> bool:
        # Equality is not enough: it overlooks the order of keys, and takes 1 for true.
        are_same = len(tools) == len(self.tools) and all(map(operator.is_, tools, self.tools))
        return are_same and value == self.value


class BodyWriter:
    """Gives what `json.dumps` would, and remembers the last tools. Threads may share it."""

    def __init__(self) -> None:
        self._last: _WrittenTools | None = None

    def write(self, body: JsonObject, tools: tuple[Tool, ...]) -> bytes:
        """Serialise `body`, which was encoded from a request that offers `tools`."""
        pieces = [b"{"]
        for key, value in body.items():
            if len(pieces) > 1:
                pieces.append(b", ")
            text = self._tools(tools, value) if key in _TOOL_KEYS else _dump(value)
            pieces += (_dump(str(key)), b": ", text)
        return b"".join([*pieces, b"}"])

    def _tools(self, tools: tuple[Tool, ...], value: Json) -> bytes:
        last = self._last
        if last is None or not last.is_of(tools, value):
            self._last = last = _WrittenTools(tools, value, _dump(value))
        return last.text


def _dump(value: Json) -> bytes:
    return json.dumps(value).encode()
