"""Read one logged exchange with the codec of its protocol, or the reader of its framework."""

from dataclasses import replace
from itertools import groupby

from gate.core.chat import Json, JsonObject, Message, Reply, Request
from gate.core.errors import NoAnswer
from gate.importing.logs.langchain import langchain_fields, read_langchain
from gate.importing.logs.vercel import read_vercel, vercel_parts
from gate.importing.logs.whole_replies import require_no_call, require_whole
from gate.protocols.blocks import system_text
from gate.protocols.codec import codec_of, protocol_of_reply
from gate.protocols.parts import linked
from gate.protocols.reading import OffProtocol
from gate.suite.tables.records import Unusable

_RESPONSES_ITEMS = ("_call", "_call_output", "reasoning")  # how their types end
_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "thinking")  # how their types end
_ATTACHMENTS = ("experimental_attachments", "attachments", "images", "files")


def logged_messages(entry: JsonObject) -> list[Message]:
    """Return the system prompt, the request's messages and the response, as one conversation."""
    try:
        messages = _asked(entry)
        if entry.get("response"):
            messages += _answered(entry["response"])
    except (OffProtocol, NoAnswer) as error:
        raise Unusable(f"it cannot be read: {error}") from None
    return linked(_with_calls_joined(messages))


def _with_calls_joined(messages: list[Message]) -> list[Message]:
    """Join a reply that was logged as one message for each call, so that each finds its result."""
    joined: list[Message] = []
    for message in messages:
        while message.role == "tool" and len(joined) > 1 and joined[-2].calls and joined[-1].calls:
            last, first = joined.pop(), joined.pop()
            calls, unread = first.calls + last.calls, first.unread + last.unread
            joined.append(replace(first, text=first.text + last.text, calls=calls, unread=unread))
        joined.append(message)
    return joined


def is_message(item: Json) -> bool:
    """Tell a part of a conversation from a record that holds a whole one."""
    if isinstance(item, dict):
        if item.keys() & {"messages", "contents", "conversations", "request", "response"}:
            return False
        if "role" in item or "from" in item or str(item.get("type")).endswith(_RESPONSES_ITEMS):
            return True
    return langchain_fields(item) is not None


def _asked(entry: JsonObject) -> list[Message]:
    for key, protocol in (("contents", "gemini"), ("input", "openai-responses")):
        if key in entry and "messages" not in entry:
            request = codec_of(protocol).decode_request(entry | {"tools": None})
            return [Message("system", request.system), *request.messages]
    system = system_text(entry.get("system") or entry.get("instructions"))
    return [Message("system", system), *_read_messages(entry["messages"])]


def _read_messages(written: Json) -> list[Message]:
    """Read each message in its own spelling, since a log that passed a gateway may mix them."""
    if not isinstance(written, list):
        raise Unusable("its messages are not a list")
    messages = []
    for are_items, run in groupby(written, _is_responses_item):
        if are_items:
            # Items that follow one another make up one reply, so they are read together.
            items = list(run)
            for item in items:
                if item.get("role") == "assistant":
                    require_whole(item, has_calls=False)
            messages += codec_of("openai-responses").read_messages(items)
        else:
            messages += [message for each in run for message in _read_message(each)]
    return messages


def _is_responses_item(written: Json) -> bool:
    if not isinstance(written, dict) or langchain_fields(written):
        return False
    if "role" not in written:
        return "type" in written
    # Anthropic's replies have the type `message` too.
    return (
        written.get("type") == "message"
        and _protocol_of_message(written) == "openai-chat"
        and "stop_reason" not in written
        and not written.get("tool_calls")
    )


def _read_message(written: Json) -> list[Message]:
    if fields := langchain_fields(written):
        return [read_langchain(fields)]
    if not isinstance(written, dict):
        raise Unusable("a message is not an object")
    if "role" not in written:
        raise Unusable("a message does not say whose it is: it has no `role`")
    if written.get("weight") == 0:
        raise Unusable("it has a reply of weight 0, which marks a bad answer")
    if key := next((key for key in _ATTACHMENTS if written.get(key)), None):
        raise Unusable(f"its answer may rest on a message's `{key}`, which is not text")
    if parts := vercel_parts(written):
        return read_vercel(written, parts)
    if written["role"] in ("system", "tool") and "content" not in written:
        raise Unusable(f"a message of the role `{written['role']}` has no `content`")
    messages = codec_of(_protocol_of_message(written)).read_messages([written])
    if written["role"] in ("assistant", "model"):
        require_whole(written, has_calls=any(message.calls for message in messages))
        _require_arguments_read(written, messages)
    return messages


def _require_arguments_read(written: JsonObject, messages: list[Message]) -> None:
    """Raise if a call came out bare because its arguments stand under a key of another name."""
    calls = [call for message in messages for call in message.calls]
    listed = written.get("tool_calls") or [written.get("function_call")]
    for call, each in zip(calls, listed, strict=False):
        if isinstance(each, dict) and call.arguments in ("", "{}"):
            fields = each["function"] if isinstance(each.get("function"), dict) else each
            for key in fields.keys() - {"id", "type", "index", "name"}:
                if fields[key] not in (None, "", "{}", {}):
                    raise Unusable(f"a call has `{key}` where its `arguments` were looked for")


def _protocol_of_message(message: JsonObject) -> str:
    if "parts" in message and message["role"] in ("user", "model"):
        return "gemini"
    content = message.get("content")
    has_chat_calls = message.get("tool_calls") or message.get("function_call")
    if has_chat_calls or message["role"] not in ("user", "assistant"):
        return "openai-chat"
    if not isinstance(content, list):
        return "openai-chat"
    kinds = [block.get("type") for block in content if isinstance(block, dict)]
    if kinds and not any(kinds):
        return "bedrock"
    if any(str(kind).endswith(_ANTHROPIC_BLOCKS) for kind in kinds):
        return "anthropic"
    return "openai-chat"


def _answered(response: Json) -> list[Message]:
    if isinstance(response, list) and all(is_message(m) or _is_responses_item(m) for m in response):
        return _read_messages(response)
    if not isinstance(response, dict):
        raise Unusable("its response is not one object; a stream must be joined first")
    protocol = protocol_of_reply(response)
    if protocol is None:
        return _bare_answer(response)
    reply = Reply()
    codec_of(protocol).decode_reply(response, Request("", ()), reply)
    if reply.fault:
        raise Unusable(f"its response is no answer to expect: {reply.fault_detail}")
    if not reply.calls:
        # A Responses reply repeats the request's tools, which look like calls.
        require_no_call(response | {"tools": None, "tool_choice": None})
    return [replace(reply.as_message(), reasoning=reply.reasoning, unread=tuple(reply.unread))]


def _bare_answer(response: JsonObject) -> list[Message]:
    """Read a response that is a message, or holds its messages, in no protocol's envelope."""
    if isinstance(inner := response.get("response"), dict) and "messages" in inner:
        # This is the whole result of the Vercel AI SDK's `generateText`.
        messages = _read_messages(inner["messages"])
    elif "messages" in response:
        messages = _read_messages(response["messages"])
    elif isinstance(response.get("message"), dict):
        messages = _read_message({"role": "assistant"} | response["message"])
    else:
        return _read_message({"role": "assistant"} | response)
    require_whole(response, has_calls=any(message.calls for message in messages))
    return messages
