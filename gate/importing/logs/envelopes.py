"""Take a logged conversation out of whatever a framework or a data set wrapped it in."""

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.importing.logs.langchain import langchain_fields
from gate.suite.tables.records import Unusable

_SHAREGPT_ROLES = {"human": "user", "gpt": "assistant", "observation": "tool"}


def as_exchange(entry: Json) -> JsonObject:
    """Return the entry as a request's fields, with the `response` beside them if it has one."""
    if isinstance(entry, list):
        entry = {"messages": entry}
    if not isinstance(entry, dict):
        raise Unusable("it is not a conversation")
    exchange: JsonObject = (_parsed(entry.get("request")) or {}) | entry
    if "messages" not in exchange:
        if isinstance(exchange.get("outputs"), dict) and "messages" in exchange["outputs"]:
            outputs = exchange["outputs"]
            exchange["messages"] = _messages_of_run(exchange.pop("inputs", {}), outputs)
            exchange["outputs"] = {key: v for key, v in outputs.items() if key != "messages"}
        elif "conversations" in exchange:
            exchange["messages"] = exchange.pop("conversations")
        elif isinstance(exchange.get("prompt"), str) and "response" in exchange:
            exchange["messages"] = [{"role": "user", "content": exchange.pop("prompt")}]
    for key in ("messages", "tools", "functions"):
        if key in exchange:
            exchange[key] = _parsed(exchange[key])
    if isinstance(response := exchange.get("response"), str) and response.startswith("{"):
        exchange["response"] = _parsed(response)
    if isinstance(exchange.get("messages"), list):
        exchange["messages"] = [_from_sharegpt(message) for message in exchange["messages"]]
    return exchange


def _parsed(value: Json) -> Json:
    """Parse a field that a table holds as JSON text."""
    if not isinstance(value, str):
        return value
    try:
        return jsontext.loads(value) if value else None
    except ValueError:
        raise Unusable(
            "its request, response, messages or tools are text that is not JSON"
        ) from None


def _messages_of_run(inputs: JsonObject, outputs: JsonObject) -> list[Json]:
    """A LangGraph run gives back the whole conversation, but one of its nodes only what is new."""
    for message in outputs["messages"]:
        if (langchain_fields(message) or message).get("role") == "user":
            return list(outputs["messages"])
    return [*inputs["messages"], *outputs["messages"]]


def _from_sharegpt(message: Json) -> Json:
    match message:
        case {"from": "function_call", "value": value}:
            written = jsontext.loads(value)
            calls = written if isinstance(written, list) else [written]
            return {"role": "assistant", "tool_calls": [{"function": call} for call in calls]}
        case {"from": str(speaker), "value": value, **others}:
            return others | {"role": _SHAREGPT_ROLES.get(speaker, speaker), "content": value}
    return message
