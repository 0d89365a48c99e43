"""Add up a Chat Completions stream to the body that a plain request would have got."""

from collections.abc import Iterable
from dataclasses import dataclass
from dataclasses import field as default
from itertools import pairwise

from gate.core.chat import Json, JsonObject, Reply
from gate.protocols.common import cut_stream, field, is_json
from gate.protocols.failures import raise_any_error
from gate.protocols.sse import DONE


@dataclass(slots=True)
class _Call:
    id: str
    name: str
    pieces: list[str] = default(default_factory=list)
    value: Json = None  # arguments that came as an object
    extras: JsonObject = default(default_factory=dict)  # such as a thought signature

    def is_followed_by(self, call_id: str, name: str, piece: str) -> bool:
        """Whether a delta opens another call, though it has no index of its own."""
        if not name or (call_id and call_id == self.id):
            return False
        if call_id and self.id:
            return name != self.name or piece.lstrip()[:1] in ("", "{")
        return (name != self.name or piece[:1] == "{") and is_json("".join(self.pieces))

    def written(self, reply: Reply) -> JsonObject:
        text = "".join(self.pieces)
        growing = all(later.startswith(earlier) for earlier, later in pairwise(self.pieces))
        if self.pieces and growing and not is_json(text) and is_json(self.pieces[-1]):
            reply.warn("each delta resends all the arguments so far")
            text = self.pieces[-1]
        function = {"name": self.name, "arguments": text if self.value is None else self.value}
        return {**self.extras, "id": self.id, "type": "function", "function": function}


class _Message:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._texts: dict[str, list[str]] = {}
        self._others: JsonObject = {}
        self._calls: list[tuple[int, _Call]] = []
        self._open: dict[int, _Call] = {}

    def take(self, delta: JsonObject) -> None:
        for entry in field(delta, "tool_calls", list):
            self._take_call(entry)
        if legacy := field(delta, "function_call", dict):
            self._reply.warn("the call came in the deprecated function_call field")
            self._take_call({"index": 0, "function": legacy})
        for key, value in delta.items():
            if key == "content":
                value = text_of(delta) or None
            if key in ("role", "tool_calls", "function_call") or value is None:
                continue
            if isinstance(value, str):
                self._texts.setdefault(key, []).append(value)
            elif isinstance(value, list) and isinstance(self._others.get(key), list):
                self._others[key] += value
            else:
                self._others[key] = value

    def _take_call(self, entry: Json) -> None:
        function, call_id = field(entry, "function", dict), field(entry, "id", str)
        name, arguments = field(function, "name", str), function.get("arguments")
        piece = arguments if isinstance(arguments, str) else ""
        has_index, index = entry.get("index") is not None, field(entry, "index", int)
        if not has_index:
            self._reply.warn("a call's delta has no index")
            known = (at for at, call in self._calls if call_id and call.id == call_id)
            index = next(known, self._calls[-1][0] if self._calls else 0)
        call = self._open.get(index)
        if call is None or call.is_followed_by(call_id, name, piece):
            if call and has_index:
                self._reply.warn("two calls share an index")
            elif call:
                index = len(self._calls)
            call = self._open[index] = _Call(call_id, name)
            self._calls.append((index, call))
        else:
            if call_id and call.id and call_id != call.id:
                self._reply.warn("a call's id changes partway")
            if name and name == call.name:
                self._reply.warn("a call's name is repeated in its deltas")
            else:
                call.name += name
            call.id = call.id or call_id
        if piece:
            call.pieces.append(piece)
        if not isinstance(arguments, str | None):
            call.value = arguments
        call.extras |= {k: v for k, v in entry.items() if k != "index" and v is not None}

    def written(self) -> JsonObject:
        message = {"role": "assistant", "content": None, **self._others}
        message |= {key: "".join(pieces) for key, pieces in self._texts.items()}
        if self._calls:
            in_order = sorted(self._calls, key=lambda entry: entry[0])
            message["tool_calls"] = [call.written(self._reply) for _, call in in_order]
        return message


def fold(events: Iterable[JsonObject], reply: Reply) -> JsonObject:
    body: JsonObject = {}
    choice: JsonObject = {}
    message, done, has_choice = _Message(reply), False, False
    for event in events:
        if event is DONE:
            done = True
            break
        raise_any_error(event.get("x_groq"))
        # A filter's chunk has blanks, and usage may be a running total: keep the last of each.
        body |= {key: event[key] for key in ("id", "model", "usage") if event.get(key)}
        for each in field(event, "choices", list):
            if not field(each, "index", int):
                has_choice = True
                message.take(field(each, "delta", dict))
                choice |= {key: value for key, value in each.items() if value and key != "delta"}
    if not (choice.get("finish_reason") or (done and has_choice)):
        raise cut_stream()
    if not done:
        reply.warn("the stream has no [DONE]")
    return body | {"choices": [choice | {"message": message.written()}]}


def text_of(message: JsonObject) -> str:
    if isinstance(parts := message.get("content"), list):
        return "".join(field(p, "text", str) for p in parts if field(p, "type", str) == "text")
    return field(message, "content", str)
