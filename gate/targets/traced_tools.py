"""Hold a list of tools once, though every traced request repeats it."""

import json
import re
from dataclasses import dataclass

from gate.core.chat import Json

_MOST_REPEATED = 32 * 1024  # a longer list is written out once in a trace
_TOOLS_KEY = re.compile(rb'"tools": ?(?=\[)')
_NAME = re.compile(rb"[\w.-]+")


@dataclass(eq=False, slots=True)
class ToolList:
    raw: bytes
    tools: list[Json]  # one by one, to be picked from
    places: dict[bytes, int]  # of each tool, by its name

    @property
    def is_long(self) -> bool:
        return len(self.raw) > _MOST_REPEATED

    def named_in(self, *bodies: bytes) -> list[int]:
        """Give the places of the tools that the bodies mention."""
        words = {word for body in bodies for word in _NAME.findall(body)}
        return sorted(self.places[name] for name in words & self.places.keys())

    def cut_from(self, request: bytes) -> bytes | None:
        """Return the request with an empty list in this one's place, or None if it lacks it."""
        for key in _TOOLS_KEY.finditer(request):
            if request.startswith(self.raw, key.end()):
                return request[: key.end()] + b"[]" + request[key.end() + len(self.raw) :]
        return None


def tool_list_of(request: bytes) -> ToolList | None:
    try:
        holder = holder_of_tools(json.loads(request))
    except (ValueError, RecursionError):
        return None
    if holder is None or not holder["tools"]:
        return None
    for key in _TOOLS_KEY.finditer(request):
        rest = request[key.end() :].decode()
        written, end = json.JSONDecoder().raw_decode(rest)
        if written == holder["tools"]:
            tools = _one_by_one(written)
            places = {_name_of(tool).encode(errors="replace"): at for at, tool in enumerate(tools)}
            return ToolList(rest[:end].encode(), tools, places)
    return None


def holder_of_tools(body: Json) -> Json:
    """Return the object in a body that lists its tools, or None."""
    if not isinstance(body, dict):
        return None
    for holder in (body, body.get("toolConfig"), body.get("response")):
        if isinstance(holder, dict) and isinstance(holder.get("tools"), list):
            return holder
    return None


def _one_by_one(entries: list[Json]) -> list[Json]:
    """Give each function an entry of its own, where Gemini has them all in one."""
    tools: list[Json] = []
    for entry in entries:
        if isinstance(entry, dict) and entry.keys() == {"functionDeclarations"}:
            tools += [{"functionDeclarations": [each]} for each in entry["functionDeclarations"]]
        else:
            tools.append(entry)
    return tools


def _name_of(tool: Json) -> str:
    if isinstance(tool, list):
        return next(filter(None, map(_name_of, tool)), "")
    if isinstance(tool, dict):
        return str(tool.get("name") or _name_of(list(tool.values())))
    return ""
