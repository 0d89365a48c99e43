"""Add up a Messages stream to the body of a plain reply, and the other way round."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from gate.core.chat import JsonObject, Reply, Request
from gate.protocols.blocks import Streamed, input_text
from gate.protocols.parts import calls_within, fragments, note_unknown
from gate.protocols.reading import OffProtocol, cut_stream, field, label
from gate.protocols.sse import encode_typed_event

_TEXT_KEYS = ("text", "thinking", "signature", "partial_json", "content")


def fold(events: Iterable[JsonObject], reply: Reply) -> JsonObject:
    body: JsonObject = {}
    blocks: dict[int, JsonObject] = {}
    pieces: dict[tuple[int, str], list[str]] = defaultdict(list)
    for event in events:
        kind, index = label(event, "type"), field(event, "index", int)
        if kind == "message_start":
            body = dict(field(event, "message", dict))
        elif kind == "content_block_start":
            if index in blocks:
                raise OffProtocol("two blocks share an index")
            blocks[index] = dict(field(event, "content_block", dict))
        elif kind == "content_block_delta":
            if index not in blocks:
                raise OffProtocol("a delta came for a block that never started")
            delta = field(event, "delta", dict)
            if "citation" in delta:
                earlier = field(blocks[index], "citations", list)
                blocks[index]["citations"] = [*earlier, delta["citation"]]
            elif delta.keys().isdisjoint(_TEXT_KEYS):
                note_unknown(label(delta, "type"), delta, reply)
            for key in _TEXT_KEYS:
                if piece := field(delta, key, str):
                    pieces[index, key].append(piece)
        elif kind == "message_delta":
            counts = {k: v for k, v in field(event, "usage", dict).items() if v is not None}
            body |= {**field(event, "delta", dict), "usage": field(body, "usage", dict) | counts}
        elif kind == "message_stop":
            break
        elif kind != "content_block_stop" and any(calls_within(event)):
            note_unknown(kind, event, reply)
    else:
        if not body.get("stop_reason"):
            raise cut_stream()
        reply.warn("the stream has no message_stop")
    if not blocks and not body.get("stop_reason"):
        raise cut_stream()
    for (index, key), texts in pieces.items():
        if key == "partial_json":
            if blocks[index].get("type") in ("text", "thinking"):
                raise OffProtocol("a call's arguments came in a block that is no call")
            blocks[index]["input"] = Streamed("".join(texts))
        else:
            blocks[index][key] = field(blocks[index], key, str) + "".join(texts)
    # A call made from the provider's own code comes whole, in the opening event.
    opening = field(body, "content", list)
    return body | {"content": [*opening, *(blocks[index] for index in sorted(blocks))]}


def unfold(body: JsonObject, request: Request) -> Iterator[bytes]:
    yield encode_typed_event("message_start", message=body | {"content": [], "stop_reason": None})
    for index, block in enumerate(body["content"]):
        opening, deltas = _split(block)
        yield encode_typed_event("content_block_start", index=index, content_block=opening)
        for delta in deltas:
            yield encode_typed_event("content_block_delta", index=index, delta=delta)
        yield encode_typed_event("content_block_stop", index=index)
    ending = {key: body.get(key) for key in ("stop_reason", "stop_sequence")}
    yield encode_typed_event("message_delta", delta=ending, usage=body.get("usage"))
    yield encode_typed_event("message_stop")


def _split(block: JsonObject) -> tuple[JsonObject, list[JsonObject]]:
    """Give a block as it opens, and the deltas that complete it."""
    kind = block["type"]
    if kind.endswith("tool_use"):
        pieces = fragments(input_text(block["input"]))
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        return block | {"input": {}}, deltas
    if kind in ("text", "thinking"):
        deltas = [{"type": f"{kind}_delta", kind: piece} for piece in fragments(block[kind])]
        if "signature" not in block:
            return block | {kind: ""}, deltas
        signature = {"type": "signature_delta", "signature": block["signature"]}
        return block | {kind: "", "signature": ""}, [*deltas, signature]
    return block, []
