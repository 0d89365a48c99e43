"""Add up a Chat Completions stream to the body of a plain reply, and the other way round."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from dataclasses import field as default
from itertools import pairwise

from gate.core.chat import Json, JsonObject, Reply, Request
from gate.protocols.failures import raise_any_error
from gate.protocols.openai_chat.replies import LEGACY_WARNING
from gate.protocols.parts import fragments
from gate.protocols.reading import OffProtocol, cut_stream, field, is_json
from gate.protocols.sse import DONE, encode_event

_STREAM_ONLY = ("choices", "obfuscation", "type")


@dataclass(slots=True)
class _Call:
    id: str
    name: str
    pieces: list[str] = default(default_factory=list)
    value: Json = None  # arguments that came as an object
    extras: JsonObject = default(default_factory=dict)  # such as a thought signature
    function_extras: JsonObject = default(default_factory=dict)

    def is_followed_by(self, call_id: str, name: str, arguments: Json) -> bool:
        """Whether a delta opens another call, though it has no index of its own."""
        if not name:
            return False
        piece = arguments if isinstance(arguments, str) else ""
        if call_id and self.id and call_id != self.id:
            return name != self.name or piece.lstrip()[:1] in ("", "{")
        if name != self.name:  # a name may come in pieces, but not once the arguments are whole
            return self.value is not None or is_json("".join(self.pieces))
        if call_id and call_id == self.id:
            return False
        opens = piece[:1] == "{" or isinstance(arguments, dict)
        return opens and (bool(self.value) or is_json("".join(self.pieces)))

    def written(self, reply: Reply) -> JsonObject:
        text = "".join(self.pieces)
        growing = all(later.startswith(earlier) for earlier, later in pairwise(self.pieces))
        if self.pieces and growing and not is_json(text) and is_json(self.pieces[-1]):
            reply.warn("each delta resends all the arguments so far")
            text = self.pieces[-1]
        if "custom" in self.extras:
            return {**self.extras, "id": self.id, "custom": {"name": self.name, "input": text}}
        arguments = text if self.value is None else self.value
        function = {**self.function_extras, "name": self.name, "arguments": arguments}
        return {**self.extras, "id": self.id, "type": "function", "function": function}


class _Message:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._texts: dict[str, list[str]] = {}
        self._others: JsonObject = {}
        self._parts: list[Json] = []  # of the content, other than text
        self._calls: list[tuple[int, _Call]] = []
        self._open: dict[int, _Call] = {}
        self._index_by_id: dict[str, int] = {}

    @property
    def is_empty(self) -> bool:
        return not (self._texts or self._calls or self._parts)

    def take(self, delta: JsonObject) -> None:
        for entry in field(delta, "tool_calls", list):
            self._take_call(entry)
        if legacy := field(delta, "function_call", dict):
            self._reply.warn(LEGACY_WARNING)
            self._take_call({"index": 0, "function": legacy})
        for key, value in delta.items():
            if key == "content" and not isinstance(value, list):
                value = field(delta, "content", str) or None
            if key in ("role", "tool_calls", "function_call") or value is None:
                continue
            if key == "content" and isinstance(value, list):
                self._take_parts(value)
            elif key == "reasoning_details" and isinstance(value, list):
                self._take_reasoning(value)
            elif isinstance(value, str):
                self._texts.setdefault(key, []).append(value)
            elif isinstance(value, list) and isinstance(self._others.get(key), list):
                self._others[key] = self._others[key] + value
            else:
                self._others[key] = value

    def take_late_calls(self, message: JsonObject) -> None:
        """Take the calls of a whole message that closes a stream, if the deltas lacked them."""
        entries = field(message, "tool_calls", list)
        if legacy := field(message, "function_call", dict):
            entries = entries or [{"function": legacy}]
        streamed = {call.name for _, call in self._calls}
        for entry in entries:
            function = field(entry, "function", dict) or field(entry, "custom", dict) or entry
            name = field(function, "name", str)
            if streamed and (not name or name in streamed):
                continue
            self._reply.warn("a call is in the stream's closing message, and not in its deltas")
            self._take_call(entry | {"index": max(self._open, default=-1) + 1})

    def _take_parts(self, parts: list[Json]) -> None:
        for part in parts:
            if field(part, "type", str) == "text":
                self._texts.setdefault("content", []).append(field(part, "text", str))
            else:
                self._parts.append(part)

    def _take_reasoning(self, pieces: list[Json]) -> None:
        """Join the pieces of each block, or its signature would no longer fit its text."""
        blocks = self._others.setdefault("reasoning_details", [])
        if not isinstance(blocks, list):
            raise OffProtocol("`reasoning_details` changes its type partway")
        for piece in pieces:
            kind, index = field(piece, "type", str), piece.get("index")
            last = blocks[-1] if blocks else {}
            is_open = not last.get("signature") and kind != "reasoning.encrypted"
            if not (last and is_open and (last.get("type"), last.get("index")) == (kind, index)):
                blocks.append(dict(piece))
                continue
            for key, value in piece.items():
                if key in ("text", "summary"):
                    last[key] = field(last, key, str) + field(piece, key, str)
                elif value:
                    last[key] = value

    def _take_call(self, entry: Json) -> None:
        call_id = field(entry, "id", str)
        function = field(entry, "function", dict) or field(entry, "custom", dict) or entry
        name = field(function, "name", str)
        arguments = function.get("arguments", function.get("input"))
        piece = arguments if isinstance(arguments, str) else ""
        has_index, index = entry.get("index") is not None, field(entry, "index", int)
        if not has_index:
            self._reply.warn("a call's delta has no index")
            index = self._index_by_id.get(call_id, self._calls[-1][0] if self._calls else 0)
        call = self._open.get(index)
        if call is None or call.is_followed_by(call_id, name, arguments):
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
        if call.id:
            self._index_by_id.setdefault(call.id, index)
        if piece:
            call.pieces.append(piece)
        if not isinstance(arguments, str | None):
            call.value = arguments
        call.extras |= {k: v for k, v in entry.items() if k != "index" and v is not None}
        call.function_extras |= {k: v for k, v in field(entry, "function", dict).items() if v}

    def written(self) -> JsonObject:
        message = {"role": "assistant", "content": None, **self._others}
        message |= {key: "".join(pieces) for key, pieces in self._texts.items()}
        if self._parts:
            message["content"] = [*self._parts, {"type": "text", "text": message["content"] or ""}]
        if self._calls:
            in_order = sorted(self._calls, key=lambda entry: entry[0])
            message["tool_calls"] = [call.written(self._reply) for _, call in in_order]
        return message


def fold(events: Iterable[JsonObject], reply: Reply) -> JsonObject:
    body: JsonObject = {}
    choices: dict[int, JsonObject] = {}
    messages: dict[int, _Message] = {}
    done = False
    for event in events:
        if event is DONE:
            done = True
            break
        raise_any_error(event.get("x_groq"))
        # A filter's chunk has blanks, and usage may be a running total: keep the last of each.
        body |= {key: value for key, value in event.items() if value and key not in _STREAM_ONLY}
        for each in field(event, "choices", list):
            index = field(each, "index", int)
            if index not in choices:
                choices[index], messages[index] = {"index": index}, _Message(reply)
            delta = field(each, "delta", dict)
            if not delta and messages[index].is_empty:
                delta = field(each, "message", dict)  # some servers stream one whole message
            messages[index].take(delta)
            messages[index].take_late_calls(field(each, "message", dict))
            choices[index] |= {key: v for key, v in each.items() if v and key != "delta"}
    if not choices or not (done or choices[min(choices)].get("finish_reason")):
        raise cut_stream()
    if not done:
        reply.warn("the stream has no [DONE]")
    whole = [choices[index] | {"message": messages[index].written()} for index in sorted(choices)]
    return body | {"object": "chat.completion", "choices": whole}


def unfold(body: JsonObject, request: Request) -> Iterator[bytes]:
    head = body | {"object": "chat.completion.chunk", "usage": None}
    for choice in body["choices"]:
        place = {"index": choice.get("index", 0), "finish_reason": None}
        for delta in _deltas(choice["message"]):
            yield encode_event(head | {"choices": [place | {"delta": delta}]})
        ending = {key: value for key, value in choice.items() if key != "message"}
        yield encode_event(head | {"choices": [ending | {"delta": {}}]})
    asked = request.native.value if request.native else {}
    if field(asked, "stream_options", dict).get("include_usage"):
        yield encode_event(head | {"choices": [], "usage": body.get("usage")})
    yield b"data: [DONE]\n\n"


def _deltas(message: JsonObject) -> Iterator[JsonObject]:
    yield {key: value for key, value in message.items() if key not in ("content", "tool_calls")}
    content = message.get("content") or ""
    for piece in fragments(content) if isinstance(content, str) else [content]:
        yield {"content": piece}
    for index, call in enumerate(message.get("tool_calls") or ()):
        if "function" not in call:
            yield {"tool_calls": [{"index": index, **call}]}
            continue
        opening = call | {"function": call["function"] | {"arguments": ""}}
        yield {"tool_calls": [{"index": index, **opening}]}
        for piece in fragments(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}
