"""Read one logged exchange with the codec of its protocol."""

from dataclasses import replace

from gate.core.chat import Json, JsonObject, Message, Reply, Request
from gate.core.errors import NoAnswer
from gate.importing.gathering import Unusable
from gate.protocols.blocks import system_text
from gate.protocols.codec import codec_of
from gate.protocols.parts import calls_within, linked
from gate.protocols.reading import OffProtocol

_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "thinking")  # how their types end


def logged_messages(entry: JsonObject) -> list[Message]:
    """Return the system prompt, the request's messages and the response, as one conversation."""
    try:
        messages = _asked(entry)
        if entry.get("response"):
            messages += _answered(entry["response"])
    except (OffProtocol, NoAnswer) as error:
        raise Unusable(f"it cannot be read: {error}") from None
    return linked(messages)


def _asked(entry: JsonObject) -> list[Message]:
    for key, protocol in (("contents", "gemini"), ("input", "openai-responses")):
        if key in entry and "messages" not in entry:
            request = codec_of(protocol).decode_request(entry | {"tools": None})
            return [Message("system", request.system), *request.messages]
    # Three protocols have `messages`, and a log that passed through a gateway may mix them.
    messages = [message for each in entry["messages"] for message in _read_message(each)]
    return [Message("system", system_text(entry.get("system"))), *messages]


def _read_message(written: JsonObject) -> list[Message]:
    written = {"role": "assistant"} | written
    if written.get("weight") == 0:
        raise Unusable("it has a reply of weight 0, which marks a bad answer")
    messages = codec_of(_protocol_of_message(written)).read_messages([written])
    if written["role"] == "assistant" and not any(message.calls for message in messages):
        _require_no_call(written)
    return messages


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
    if not isinstance(response, dict):
        raise Unusable("its response is not one object; a stream must be joined first")
    protocol = _protocol_of_response(response)
    if protocol is None:
        return _read_message(response.get("message") or response)
    reply = Reply()
    codec_of(protocol).decode_reply(response, Request("", ()), reply)
    if reply.fault:
        raise Unusable(f"its response is no answer to expect: {reply.fault_detail}")
    if not reply.calls:
        # A Responses reply repeats the request's tools, which look like calls.
        _require_no_call(response | {"tools": None, "tool_choice": None})
    return [replace(reply.as_message(), reasoning=reply.reasoning, unread=tuple(reply.unread))]


def _protocol_of_response(response: JsonObject) -> str | None:
    """Return None for a bare message."""
    if "choices" in response:
        return "openai-chat"
    if "candidates" in response or "promptFeedback" in response:
        return "gemini"
    if isinstance(response.get("output"), list):
        return "openai-responses"
    if "output" in response:
        return "bedrock"
    if "stop_reason" in response and isinstance(response.get("content"), list):
        return "anthropic"
    return None


def _require_no_call(written: Json) -> None:
    """Keep a call that the codec did not read from becoming an expectation of no call."""
    if call := next(calls_within(written), None):
        raise Unusable(f"it has a call to `{call.name}` in a place that was not understood")
