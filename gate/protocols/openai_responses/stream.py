"""Add up a Responses stream to the body of a plain reply, and the other way round."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from gate.core.chat import Json, JsonObject, Reply, Request
from gate.core.jsontext import show
from gate.core.kinds import FindingKind
from gate.protocols.failures import raise_any_error
from gate.protocols.parts import fragments
from gate.protocols.reading import cut_stream, field, label
from gate.protocols.sse import encode_typed_event

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


def fold(events: Iterable[JsonObject], reply: Reply) -> JsonObject:
    opened: list[JsonObject] = []
    finished: list[JsonObject] = []
    deltas: dict[str, list[str]] = defaultdict(list)
    for event in events:
        kind = label(event, "type")
        if kind == "response.output_item.added":
            opened.append(field(event, "item", dict))
            if "output_index" not in event:
                reply.warn("the stream's events have no output_index")
        elif kind == "response.output_item.done":
            finished.append(field(event, "item", dict))
        elif kind == "response.function_call_arguments.delta":
            deltas[label(event, "item_id")].append(field(event, "delta", str))
        elif kind in _ENDINGS:
            body = field(event, "response", dict)
            raise_any_error(body)
            output = _output(field(body, "output", list), finished)
            _check_deltas(opened, output, deltas, reply)
            output += _only_streamed([*finished, *opened], output, reply)
            if deltas and not any(map(_is_call, output)):
                reply.fail(FindingKind.PROTOCOL_ERROR, "the stream has arguments, and no call")
            return {"status": kind.removeprefix("response."), **body, "output": output}
    raise cut_stream()


def _output(final: list[Json], finished: list[JsonObject]) -> list[Json]:
    """An item's own `done` event is the one with its whole encrypted reasoning."""
    by_id = {label(item, "id"): item for item in finished if item.get("type") == "reasoning"}
    return [by_id.get(field(item, "id", str) or "-", item) for item in final] or list(finished)


def _only_streamed(streamed: list[JsonObject], output: list[Json], reply: Reply) -> list[Json]:
    """Give the calls that the events showed and the final copy lacks. A client may run them."""
    seen, missing = {_identity(item) for item in output}, []
    for item in streamed:
        if _is_call(item) and _identity(item) not in seen:
            seen.add(_identity(item))
            missing.append(item)
            reply.warn("a call is in the stream's events, and not in its final output")
    return missing


def _is_call(item: JsonObject) -> bool:
    return label(item, "type").endswith(("_call", "_approval_request"))


def _identity(item: JsonObject) -> tuple[str, str]:
    return label(item, "type"), label(item, "call_id") or label(item, "id")


def _check_deltas(
    opened: list[JsonObject], output: list[Json], deltas: dict[str, list[str]], reply: Reply
) -> None:
    """A client may act on the deltas or on the final copy, so the two must agree."""
    final = {label(item, "call_id"): item.get("arguments") for item in output}
    for item in opened:
        if item.get("type") != "function_call":
            continue
        call_id = label(item, "call_id")
        streamed = "".join(deltas.get(label(item, "id") or call_id, ()))
        if call_id not in final or (streamed and streamed != final[call_id]):
            both = f"{show(streamed, 200)}, then {show(final.get(call_id), 200)}"
            detail = f"a call's deltas differ from its final form: {both}"
            reply.fail(FindingKind.PROTOCOL_ERROR, detail)


def unfold(body: JsonObject, request: Request) -> Iterator[bytes]:
    for number, (name, fields) in enumerate(_events(body)):
        yield encode_typed_event(f"response.{name}", sequence_number=number, **fields)


def _events(body: JsonObject) -> Iterator[tuple[str, JsonObject]]:
    yield "created", {"response": body | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(body["output"]):
        at = {"output_index": index, "item_id": item.get("id") or item.get("call_id")}
        if item["type"] == "message":
            yield "output_item.added", {"output_index": index, "item": item | {"content": []}}
            for number, part in enumerate(item["content"]):
                yield from _part_events(part, at | {"content_index": number})
        elif item["type"] == "function_call":
            yield "output_item.added", {"output_index": index, "item": item | {"arguments": ""}}
            for piece in fragments(item["arguments"]):
                yield "function_call_arguments.delta", at | {"delta": piece}
            yield "function_call_arguments.done", at | {"arguments": item["arguments"]}
        else:
            yield "output_item.added", {"output_index": index, "item": item}
        yield "output_item.done", {"output_index": index, "item": item}
    yield body.get("status", "completed"), {"response": body}


def _part_events(part: JsonObject, at: JsonObject) -> Iterator[tuple[str, JsonObject]]:
    if "text" in part:
        yield "content_part.added", at | {"part": part | {"text": ""}}
        for piece in fragments(part["text"]):
            yield "output_text.delta", at | {"delta": piece, "logprobs": []}
        yield "output_text.done", at | {"text": part["text"], "logprobs": []}
    else:
        yield "content_part.added", at | {"part": part}
    yield "content_part.done", at | {"part": part}
