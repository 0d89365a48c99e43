"""Add up a Converse stream to the body of a plain reply, and the other way round."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from gate.core.chat import JsonObject, Reply, Request
from gate.protocols.bedrock.frames import frame
from gate.protocols.blocks import Streamed, input_text
from gate.protocols.parts import fragments
from gate.protocols.reading import OffProtocol, cut_stream, field, label

_ENDING_KEYS = ("stopReason", "additionalModelResponseFields")
_KNOWN_DELTAS = {"text", "toolUse", "reasoningContent", "citation"}


def fold(events: Iterable[JsonObject], reply: Reply) -> JsonObject:
    body: JsonObject = {}
    starts: dict[int, JsonObject] = {}
    deltas: dict[int, list[JsonObject]] = defaultdict(list)
    for event in events:
        kind, index = label(event, "type"), field(event, "contentBlockIndex", int)
        if kind == "contentBlockStart" and (start := field(event, "start", dict)):
            if starts.setdefault(index, start) is not start:
                raise OffProtocol("two blocks share an index")
        elif kind == "contentBlockDelta":
            deltas[index].append(field(event, "delta", dict))
        elif kind in ("messageStop", "metadata"):
            body |= {key: value for key, value in event.items() if key not in ("type", "p")}
    if "stopReason" not in body:
        raise cut_stream()
    content: list[JsonObject] = []
    for index in sorted({*starts, *deltas}):
        if block := _block(starts.get(index, {}), deltas[index]):
            content.append(block)
        # A gateway may give the text the index of the reasoning, or of a call.
        if text := "".join(field(delta, "text", str) for delta in deltas[index]):
            content.append({"text": text})
    return body | {"output": {"message": {"role": "assistant", "content": content}}}


def _block(start: JsonObject, deltas: list[JsonObject]) -> JsonObject:
    """Give what the events of one index hold other than text, which may be nothing."""

    def joined(outer: str, key: str) -> str:
        return "".join(field(field(delta, outer, dict), key, str) for delta in deltas)

    if use := field(start, "toolUse", dict):
        return {"toolUse": {**use, "input": Streamed(joined("toolUse", "input"))}}
    if any(field(delta, "toolUse", dict) for delta in deltas):
        raise OffProtocol("a delta came for a block that never started")
    if hidden := joined("reasoningContent", "redactedContent"):
        return {"reasoningContent": {"redactedContent": hidden}}
    thought = {"text": joined("reasoningContent", "text")}
    if signature := joined("reasoningContent", "signature"):
        thought["signature"] = signature
    if any(thought.values()):
        return {"reasoningContent": {"reasoningText": thought}}
    for each in (start, *deltas):
        if unknown := {key: each[key] for key in each if key not in _KNOWN_DELTAS and each[key]}:
            return unknown
    return {}


def unfold(body: JsonObject, request: Request) -> Iterator[bytes]:
    yield frame("messageStart", role="assistant")
    for index, block in enumerate(body["output"]["message"]["content"]):
        start, deltas = _split(block)
        if start:
            yield frame("contentBlockStart", contentBlockIndex=index, start=start)
        for delta in deltas:
            yield frame("contentBlockDelta", contentBlockIndex=index, delta=delta)
        yield frame("contentBlockStop", contentBlockIndex=index)
    yield frame("messageStop", **{key: body[key] for key in _ENDING_KEYS if key in body})
    rest = {key: value for key, value in body.items() if key not in ("output", *_ENDING_KEYS)}
    yield frame("metadata", **rest)


def _split(block: JsonObject) -> tuple[JsonObject, list[JsonObject]]:
    """Give what opens a block, if anything does, and the deltas that complete it."""
    if use := block.get("toolUse"):
        start = {"toolUse": {key: value for key, value in use.items() if key != "input"}}
        pieces = fragments(input_text(use["input"]))
        return start, [{"toolUse": {"input": piece}} for piece in pieces]
    if thought := block.get("reasoningContent"):
        fields = thought.get("reasoningText", thought)
        return {}, [{"reasoningContent": {key: value}} for key, value in fields.items()]
    if "text" in block:
        return {}, [{"text": piece} for piece in fragments(block["text"])]
    return block, []
