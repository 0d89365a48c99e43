"""Read a model call from a span's attributes: GenAI's three forms, OpenInference, or Vercel's."""

import re

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.importing.logs.exchanges import (
    CUT,
    KEPT_BY_PROVIDER,
    NOT_CAPTURED,
    Exchange,
    forced_choice,
    logged_exchange,
    only,
    parsed,
    parsed_if_json,
)
from gate.suite.tables.records import Unusable

_OPERATIONS = ("chat", "generate_content", "text_completion", "completion")
_VERCEL_CALL = re.compile(r"ai\.\w+\.do(Generate|Stream)")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_CALLS_OF_A_REPLY = re.compile(
    r"(?:gen_ai\.(?:response|completion)|ai\.(?:response|result)|llm\.output_messages|llm(?=\.f))"
    r"[\w.]*?\.((?:tool|function)_?[cC]alls?)"
)
_BLOCKS = ("text", "image", "document", "blob", "uri")  # of which a result may be a list
_CONTENT_KEYS = ("gen_ai.input.messages", "gen_ai.prompt.", "llm.input_messages.")


def is_model_call(attributes: JsonObject) -> bool:
    if "ai.operationId" in attributes:
        return bool(_VERCEL_CALL.fullmatch(attributes["ai.operationId"]))
    if "openinference.span.kind" in attributes:
        return bool(attributes["openinference.span.kind"] == "LLM")
    if operation := attributes.get("gen_ai.operation.name") or attributes.get("llm.request.type"):
        return operation in _OPERATIONS
    return "gen_ai.request.model" in attributes or has_messages(attributes)


def has_messages(attributes: JsonObject) -> bool:
    return any(key.startswith((*_CONTENT_KEYS, "ai.prompt.messages")) for key in attributes)


def exchange_of(attributes: JsonObject, events: list[JsonObject]) -> Exchange:
    """Each event is its body and its attributes in one object, with its `event.name`."""
    events = [*events, *parsed(attributes.get("events") or [])]
    for event in events:
        if not _MESSAGE_EVENT.fullmatch(event.get("event.name", "")):
            attributes = event | attributes
    if attributes.get("gen_ai.request.previous_response.id"):
        raise Unusable(KEPT_BY_PROVIDER)
    if "ai.prompt.messages" in attributes:
        return _vercel(attributes)
    if "gen_ai.input.messages" in attributes:
        asked = _from_parts(parsed(attributes["gen_ai.input.messages"]))
        replies = _from_parts(parsed(attributes.get("gen_ai.output.messages") or []))
    elif asked := _flat_messages(attributes, "llm.input_messages"):
        if attributes.get("input.mime_type") == "application/json":
            _require_uncut(attributes.get("input.value"))
        if attributes.get("output.mime_type") == "application/json":
            _require_uncut(attributes.get("output.value"))
        replies = _flat_messages(attributes, "llm.output_messages")
    elif asked := _flat_messages(attributes, "gen_ai.prompt"):
        replies = _flat_messages(attributes, "gen_ai.completion")
    elif asked := _event_messages(events):
        choices = [event for event in events if event.get("event.name") == "gen_ai.choice"]
        replies = [_choice(choice) for choice in choices]
    else:
        inputs = attributes.get("input.value") or attributes.get("gen_ai.prompt")
        outputs = attributes.get("output.value") or attributes.get("gen_ai.completion")
        return logged_exchange(inputs, outputs, {"tools": tools_of(attributes)})
    settings = _settings(attributes)
    if (settings.get("n") or 1) > 1:
        raise Unusable("a model call has several replies, and a case takes one")
    if settings.get("previous_response_id"):
        raise Unusable(KEPT_BY_PROVIDER)
    reply = (
        _joined(replies) if "llm.output_messages.1.message.role" in attributes else only(replies)
    )
    reasons = (reply.pop("finish_reason", None), _finish_reason(attributes))
    reason = " ".join(dict.fromkeys(filter(None, reasons)))
    messages = [*_system(attributes, asked), *_with_calls_joined(asked)]
    request = {"messages": messages, "tools": tools_of(attributes)}
    request |= forced_choice(settings.get("tool_choice"))
    return Exchange(request, reply, reason, aside=_aside(attributes))


def _aside(attributes: JsonObject) -> JsonObject:
    """Gather the provider's own response, and each attribute of the reply that names calls."""
    aside = {"output": parsed_if_json(attributes.get("output.value"))}
    for key, value in attributes.items():
        if (named := _CALLS_OF_A_REPLY.match(key)) and parsed_if_json(value):
            aside[named[1]] = True
    return aside


def tools_of(attributes: JsonObject) -> list[Json]:
    definitions = attributes.get("gen_ai.tool.definitions") or attributes.get("ai.prompt.tools")
    if definitions:
        tools = [_untyped(parsed(tool)) for tool in parsed(definitions)]
        # By default a tracer keeps only their names, and then the config's tools are used.
        has_only_names = all(tool.keys() <= {"name", "description"} for tool in tools)
        return [tool["name"] for tool in tools] if has_only_names else tools
    if tools := _listed(attributes, "llm.tools"):
        return [parsed(tool["tool.json_schema"]) for tool in tools]
    if functions := _listed(attributes, "llm.request.functions"):
        return [{key: _field(key, value) for key, value in each.items()} for each in functions]
    return list(_settings(attributes).get("tools") or [])


def _field(key: str, value: Json) -> Json:
    return value if key in ("name", "description") else parsed(value)


def _untyped(tool: JsonObject) -> JsonObject:
    """Drop the convention's `type`, which would tie a plain function to one protocol."""
    if tool.get("type") == "function" and "name" in tool:
        return {key: value for key, value in tool.items() if key != "type"}
    return tool


def _settings(attributes: JsonObject) -> JsonObject:
    return dict(parsed(attributes.get("llm.invocation_parameters") or {}))


def _require_uncut(text: Json) -> None:
    """A limit on length leaves no mark in plain text, but it breaks the JSON copy of the text."""
    parsed(text)


def _finish_reason(attributes: JsonObject) -> str:
    keys = ("ai.response.finishReason", "gen_ai.response.finish_reasons", "llm.finish_reason")
    reason = next((parsed(attributes[key]) for key in keys if attributes.get(key)), "")
    return " ".join(reason) if isinstance(reason, list) else str(reason)


def _system(attributes: JsonObject, asked: list[JsonObject]) -> list[JsonObject]:
    written = attributes.get("gen_ai.system_instructions")
    if not written:
        return []
    if isinstance(written, str) and not written.startswith("[{"):
        parts = [{"type": "text", "content": written}]
    else:
        parts = parsed(written)
    system = _from_parts([{"role": "system", "parts": parts}])
    return [message for message in system if message not in asked]


def _call(call_id: Json, name: Json, arguments: Json) -> JsonObject:
    if arguments is None:
        raise Unusable("the arguments of a call were not captured")
    function = {"name": name, "arguments": jsontext.as_text(arguments)}
    return {"id": call_id or "", "type": "function", "function": function}


def _from_parts(written: list[JsonObject]) -> list[JsonObject]:
    messages = []
    for each in written:
        if "parts" not in each:
            messages.append(each)
            continue
        content, calls = [], []
        for part in each["parts"]:
            if part["type"] == "tool_call":
                calls.append(_call(part.get("id"), part["name"], part.get("arguments")))
            elif part["type"] == "tool_call_response":
                messages.append(_result(part))
            elif part["type"] == "text":
                if "content" not in part:
                    raise Unusable(NOT_CAPTURED)
                content.append({"type": "text", "text": part["content"]})
            elif part["type"] in ("blob", "uri", "binary"):
                raise Unusable("its answer may rest on a file, which is not text")
            elif part["type"] not in ("reasoning", "thinking"):
                content.append(part)
        calls = calls or each.get("tool_calls") or []
        if content or calls or each["role"] == "assistant":
            message = {"role": each["role"], "content": content, "tool_calls": calls}
            messages.append(message | {"finish_reason": each.get("finish_reason")})
    return messages


def _result(part: JsonObject) -> JsonObject:
    key = next((key for key in ("response", "result") if key in part), None)
    if key is None:
        raise Unusable("the result of a tool was not captured")
    content: Json = jsontext.as_text(part[key])
    blocks = part[key] if isinstance(part[key], list) else []
    if blocks and all(isinstance(each, dict) and each.get("type") in _BLOCKS for each in blocks):
        content = [{"text": each.get("content")} | each for each in blocks]
    return {"role": "tool", "tool_call_id": part.get("id"), "content": content}


def _listed(attributes: JsonObject, prefix: str) -> list[JsonObject]:
    """Gather `prefix.0.key`, `prefix.1.key` and so on into a list of objects."""
    items: dict[int, JsonObject] = {}
    for key, value in attributes.items():
        if key.startswith(f"{prefix}."):
            index, _, rest = key[len(prefix) + 1 :].partition(".")
            if index.isdecimal():
                items.setdefault(int(index), {})[rest] = value
    if items and max(items) >= len(items):
        raise Unusable(CUT)
    return [items[index] for index in sorted(items)]


def _unprefixed(item: JsonObject, *prefixes: str) -> JsonObject:
    for prefix in prefixes:
        item = {key.removeprefix(prefix): value for key, value in item.items()}
    return item


def _flat_messages(attributes: JsonObject, prefix: str) -> list[JsonObject]:
    return [_flat_message(_unprefixed(each, "message.")) for each in _listed(attributes, prefix)]


def _flat_message(flat: JsonObject) -> JsonObject:
    calls = [_unprefixed(each, "tool_call.", "function.") for each in _listed(flat, "tool_calls")]
    for prefix in ("function_call.", "function_call_"):
        if f"{prefix}name" in flat:
            arguments = flat.get(f"{prefix}arguments", flat.get(f"{prefix}arguments_json"))
            calls.append({"name": flat[f"{prefix}name"], "arguments": arguments})
    if "role" not in flat and "finish_reason" not in flat:
        raise Unusable(CUT)
    role = flat.get("role", "assistant")
    parts = [_unprefixed(each, "message_content.") for each in _listed(flat, "contents")]
    # Anthropic's tracer lists each call a second time, as a part.
    repeated = ("tool_use",) if calls else ()
    parts = [part for part in parts if part.get("type") not in ("reasoning", *repeated)]
    if flat.get("content") and (others := [part for part in parts if "text" not in part]):
        flat = flat | {"content": [{"type": "text", "text": flat["content"]}, *others]}
    message = {
        "role": "assistant" if role == "model" else role,
        "content": flat.get("content") or parts or "",
        "tool_calls": [
            _call(each.get("id"), each["name"], each.get("arguments")) for each in calls
        ],
        "finish_reason": flat.get("finish_reason"),
    }
    if "tool_calls" in flat:
        message["tool_calls"] = parsed(flat["tool_calls"])
    if flat.get("tool_call_id"):
        if "content" not in flat and not parts:
            raise Unusable("the result of a tool was not captured")
        message |= {"role": "tool", "tool_call_id": flat["tool_call_id"]}
    return message


def _joined(messages: list[JsonObject]) -> JsonObject:
    """Join the items of one Responses reply, which OpenInference lists as messages."""
    texts = [message["content"] for message in messages if message["content"]]
    calls = [call for message in messages for call in message["tool_calls"]]
    content = only(texts) if texts else ""
    return {"role": "assistant", "content": content, "tool_calls": calls}


def _with_calls_joined(messages: list[JsonObject]) -> list[JsonObject]:
    joined: list[JsonObject] = []
    for message in messages:
        follows_a_reply = bool(joined) and joined[-1].get("role") == "assistant"
        if follows_a_reply and message.get("tool_calls") and not message.get("content"):
            calls = [*(joined[-1].get("tool_calls") or []), *message["tool_calls"]]
            joined[-1] = joined[-1] | {"tool_calls": calls}
        else:
            joined.append(message)
    return joined


def _event_messages(events: list[JsonObject]) -> list[JsonObject]:
    messages = []
    for event in events:
        if named := _MESSAGE_EVENT.fullmatch(event.get("event.name", "")):
            message = {"role": named[1], "content": event.get("content")}
            if named[1] == "tool":
                message = _result({"id": event.get("id"), "result": event["content"]})
            messages.append(message | {"tool_calls": _event_calls(event)})
    if any(not each["content"] for each in messages if each["role"] == "user"):
        raise Unusable(NOT_CAPTURED)
    return messages


def _event_calls(message: JsonObject) -> list[JsonObject]:
    return [
        _call(call.get("id"), call["function"]["name"], call["function"].get("arguments"))
        for call in parsed(message.get("tool_calls") or [])
    ]


def _choice(event: JsonObject) -> JsonObject:
    message = parsed(event.get("message") or {})
    return {
        "role": "assistant",
        "content": message.get("content"),
        "tool_calls": _event_calls(message) or _event_calls(event),
        "finish_reason": event.get("finish_reason"),
    }


def _vercel(attributes: JsonObject) -> Exchange:
    calls = [
        _call(call.get("toolCallId"), call["toolName"], call.get("input", call.get("args")))
        for call in parsed(attributes.get("ai.response.toolCalls") or [])
    ]
    reply = {
        "role": "assistant",
        "content": attributes.get("ai.response.text"),
        "tool_calls": calls,
    }
    request = {"messages": parsed(attributes["ai.prompt.messages"]), "tools": tools_of(attributes)}
    request |= forced_choice(parsed(attributes.get("ai.prompt.toolChoice")))
    return Exchange(request, reply, _finish_reason(attributes), aside=_aside(attributes))
