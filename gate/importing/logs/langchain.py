"""Read LangChain's messages, in each of the ways that it writes them out."""

from gate.core.chat import Call, Json, JsonObject, Message
from gate.importing.logs.whole_replies import require_whole
from gate.protocols.codec import codec_of
from gate.protocols.parts import arguments_text, calls_within, result_of, text_and_unread, type_of
from gate.suite.tables.records import Unusable

_ROLES = {
    "human": "user",
    "user": "user",
    "ai": "assistant",
    "assistant": "assistant",
    "system": "system",
    "developer": "system",
    "tool": "tool",
    "function": "tool",
}
_CALL_BLOCKS = ("tool_call", "tool_call_chunk", "tool_use", "function_call", "functionCall")
_THOUGHT_BLOCKS = ("reasoning", "thinking", "redacted_thinking", "reasoning_content")


def langchain_fields(written: Json) -> JsonObject | None:
    """Return a LangChain message's fields with its `role`, or None if it is something else."""
    match written:
        case [str(kind), content]:
            fields = {"content": content}
        case {"lc": _, "id": [*_, str(kind)], "kwargs": dict(fields)}:
            pass
        case {"type": str(kind), "data": dict(fields)}:
            pass
        case {"type": str(kind), "content": _} if kind != "message":
            fields = written
        case {"role": "human" | "ai" as kind}:
            fields = written
        case _:
            return None
    kind = kind.lower().removesuffix("chunk").removesuffix("message")
    role = _ROLES.get(str(fields.get("role")) if kind == "chat" else kind)
    return None if role is None else fields | {"role": role}


def read_langchain(fields: JsonObject) -> Message:
    if not fields.get("content"):  # LangChain.js writes a message as it was constructed
        fields = fields | {"content": fields.get("content_blocks") or fields.get("contentBlocks")}
    if fields["role"] == "assistant":
        return _reply(fields)
    text, unread = text_and_unread(fields.get("content"))
    if fields["role"] != "tool":
        return Message(fields["role"], text, unread=unread)
    call = result_of(fields.get("tool_call_id") or "", fields.get("name") or "")
    failed = fields.get("status") == "error"
    return Message("tool", text, answers=call, is_error=failed, unread=unread)


def _reply(fields: JsonObject) -> Message:
    if fields.get("invalid_tool_calls"):
        raise Unusable("a reply has a call that LangChain marked as invalid")
    content = fields.get("content") or []
    blocks = content if isinstance(content, list) else [content]
    calls = _calls(fields, blocks)
    names = {call.name for call in calls}
    texts, unread = [], []
    reasoning = None
    for block in blocks:
        if isinstance(block, str):
            texts.append(block)
        elif block.get("type") == "text":
            texts.append(block["text"])
        elif block.get("type") in _THOUGHT_BLOCKS:
            reasoning = arguments_text(block)
        elif type_of(block) not in _CALL_BLOCKS or _name_in(block) not in names:
            unread.append(type_of(block))
    message = Message("assistant", "".join(texts), calls, reasoning=reasoning, unread=tuple(unread))
    for part in (fields, fields.get("additional_kwargs"), fields.get("response_metadata")):
        require_whole(part or {}, has_calls=bool(calls))
    return message


def _name_in(block: JsonObject) -> Json:
    return block.get("functionCall", block).get("name")


def _calls(fields: JsonObject, blocks: list[Json]) -> tuple[Call, ...]:
    # Chunks come first: LangChain mends their cut arguments when it fills in `tool_calls`.
    listed = fields.get("tool_call_chunks") or fields.get("tool_calls")
    listed = listed or [b for b in blocks if isinstance(b, dict) and b.get("type") == "tool_call"]
    if listed and all("args" in call for call in listed):
        return tuple(
            Call(call["name"], arguments_text(call["args"] or None), call.get("id") or "")
            for call in listed
        )
    # Older versions keep the calls only as OpenAI wrote them.
    extra = fields.get("additional_kwargs") or {}
    older = {
        "tool_calls": listed or extra.get("tool_calls"),
        "function_call": extra.get("function_call"),
    }
    if not any(calls_within(older)):
        return ()
    return codec_of("openai-chat").read_messages([{"role": "assistant", **older}])[0].calls
