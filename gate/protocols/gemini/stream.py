"""Add up a generateContent stream to the body of a plain reply, and the other way round."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from gate.core.chat import Json, JsonObject, Reply, Request
from gate.core.kinds import FindingKind
from gate.protocols.gemini.replies import block_reason
from gate.protocols.parts import fragments
from gate.protocols.reading import OffProtocol, cut_stream, field
from gate.protocols.sse import encode_event

_STEP = re.compile(r"""\.([^.\[]+)|\[(\d{1,6})\]|\[['"](.*?)['"]\]""")


def fold(events: Iterable[JsonObject], reply: Reply) -> JsonObject:
    body: JsonObject = {}
    candidates: dict[int, JsonObject] = defaultdict(dict)
    parts: dict[int, list[Json]] = defaultdict(list)
    for event in events:
        body |= {key: value for key, value in event.items() if value}
        for candidate in field(event, "candidates", list):
            index = field(candidate, "index", int)
            parts[index] += field(field(candidate, "content", dict), "parts", list)
            _update(candidates[index], candidate)
    if not field(candidates[0], "finishReason", str) and not block_reason(body):
        raise cut_stream()
    for index, candidate in candidates.items():
        whole = _whole_calls(
            parts[index], reply, has_stopped=candidate.get("finishReason") == "STOP"
        )
        candidate["content"] = {"role": "model", "parts": _joined(whole)}
    return body | {"candidates": [candidates[index] for index in sorted(candidates)]}


def _update(whole: JsonObject, piece: JsonObject) -> None:
    """A later event may tell only part of the grounding, and must not undo the rest."""
    for key, value in piece.items():
        if isinstance(value, dict) and isinstance(whole.get(key), dict):
            whole[key] = whole[key] | {name: each for name, each in value.items() if each}
        elif value:
            whole[key] = value


def _is_bare_text(part: Json) -> bool:
    return isinstance(part, dict) and list(part) == ["text"]


def _joined(parts: list[Json]) -> list[Json]:
    """Only bare text is joined, since a signature must go back on its own part."""
    joined: list[Json] = []
    for is_bare, run in groupby(parts, _is_bare_text):
        if not is_bare:
            joined += run
        elif text := "".join(field(part, "text", str) for part in run):
            joined.append({"text": text})
    return joined


def _whole_calls(parts: list[Json], reply: Reply, *, has_stopped: bool) -> list[Json]:
    """Put together the calls whose arguments came piece by piece, as `partialArgs`."""
    whole: list[Json] = []
    opened: JsonObject | None = None
    growing = ""  # the path of a string that has more to come
    for part in parts:
        piece = field(part, "functionCall", dict)
        is_partial = "partialArgs" in piece or piece.get("willContinue")
        if not is_partial and (opened is None or "functionCall" not in part):
            whole.append(part)
            continue
        if opened is None or (piece.get("name") and opened["functionCall"].get("name")):
            opened = {"functionCall": {"args": {}}}
            whole.append(opened)
            growing = ""
        call = opened["functionCall"]
        opened |= {key: value for key, value in part.items() if key != "functionCall"}
        call |= {key: piece[key] for key in ("name", "id") if piece.get(key)}
        call["args"] |= field(piece, "args", dict)
        for argument in field(piece, "partialArgs", list):
            path = field(argument, "jsonPath", str)
            _set_argument(call["args"], argument, extends=path == growing)
            growing = path if argument.get("willContinue") else ""
        if not piece.get("willContinue"):
            opened = None
    if growing and has_stopped:
        reply.fail(FindingKind.PROTOCOL_ERROR, "the reply stopped in the middle of an argument")
    return whole


def _set_argument(arguments: JsonObject, piece: JsonObject, *, extends: bool) -> None:
    found = _STEP.findall(piece.get("jsonPath") or "")
    steps = [int(number) if number else key or quoted for key, number, quoted in found]
    keys = ("stringValue", "numberValue", "boolValue")
    value = next((piece[key] for key in keys if key in piece), None)
    holder: Json = arguments
    try:
        for step, following in pairwise(steps):
            holder = _child(holder, step, [] if isinstance(following, int) else {})
        so_far = _child(holder, steps[-1], "")
        holder[steps[-1]] = so_far + value if extends else value
    except (LookupError, TypeError, AttributeError):
        raise OffProtocol("a piece of a call's arguments does not fit the ones before") from None


def _child(holder: Json, step: str | int, empty: Json) -> Json:
    if isinstance(step, str):
        return holder.setdefault(step, empty)
    if step == len(holder):
        holder.append(empty)
    return holder[step]


def unfold(body: JsonObject, request: Request) -> Iterator[bytes]:
    """Stream the opening text in pieces, and all else in the last event."""
    first, *others = body["candidates"]
    parts = list(first["content"]["parts"])
    if parts and _is_bare_text(parts[0]):
        for piece in fragments(parts.pop(0)["text"]):
            content = {"role": "model", "parts": [{"text": piece}]}
            yield encode_event({"candidates": [{"content": content}]})
    last = first | {"content": first["content"] | {"parts": parts}}
    yield encode_event(body | {"candidates": [last, *others]})
