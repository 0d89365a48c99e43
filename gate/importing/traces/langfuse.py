"""Langfuse's observations, one by one or inside their traces."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.importing.gathering import Gathering, snake_keys
from gate.importing.logs.exchanges import (
    Exchange,
    forced_choice,
    logged_exchange,
    parsed,
    parsed_if_json,
)
from gate.importing.streaming import records
from gate.importing.traces.attributes import exchange_of, has_messages, tools_of
from gate.importing.traces.importer import TraceImporter
from gate.importing.traces.spans import Kind, Span, span_of
from gate.suite.formats.document import Location
from gate.suite.tables.records import Unusable


class LangfuseImporter(TraceImporter):
    def records_in(self, path: Path, gathering: Gathering) -> Iterator[tuple[Json, Location]]:
        return records(path, gathering, "data")

    def spans_in(self, record: Json) -> Iterator[Span]:
        record = snake_keys(record)
        if "resource_spans" in record:
            raise ValueError("it is OpenTelemetry, which `import otel` reads")
        if "type" in record:
            kind = Kind.MODEL if record["type"].upper() == "GENERATION" else Kind.OTHER
            parent = record.get("parent_observation_id")
            yield span_of(record["trace_id"], record["id"], parent, kind, record)
            return
        trace = record.get("trace") or record
        yield span_of(trace["id"], trace["id"], None, Kind.OTHER, {})
        for observation in record.get("observations") or trace.get("observations") or []:
            if isinstance(observation, dict):  # a list of traces has only their ids
                yield from self.spans_in({"traceId": trace["id"]} | observation)

    def failed(self, data: JsonObject, events: list[JsonObject]) -> bool:
        return data.get("level") == "ERROR"

    def exchange_in(self, data: JsonObject, events: list[JsonObject]) -> Exchange:
        metadata = parsed_if_json(data.get("metadata"))
        attributes: JsonObject = {}
        if isinstance(metadata, dict):
            attributes = parsed(metadata.get("attributes")) or {}
        if has_messages(attributes):  # it came in through OpenTelemetry
            return exchange_of(attributes, [])
        inputs, outputs = parsed(data.get("input")), parsed(data.get("output"))
        if _has_parts(inputs) and _has_parts(outputs):
            messages = {"gen_ai.input.messages": inputs, "gen_ai.output.messages": outputs}
            return exchange_of(attributes | messages, [])
        settings = parsed(data.get("model_parameters")) or {}
        exchange = generation(inputs, outputs, tools_of(attributes))
        reasons = (settings.get("finishReason"), exchange.finish_reason)
        aside = {"tool_calls": parsed_if_json(data.get("tool_calls"))}
        if isinstance(metadata, dict):
            aside["finish_reason"] = metadata.get("finish_reason")
        return replace(
            exchange,
            request=forced_choice(settings.get("tool_choice")) | exchange.request,
            finish_reason=" ".join(filter(None, reasons)),
            aside=exchange.aside | aside,
        )


def generation(inputs: Json, outputs: Json, tools: Json = None) -> Exchange:
    """Read the input and the output of a generation, as Langfuse's own integrations write them."""
    inputs, outputs = parsed(inputs), parsed(outputs)
    if isinstance(inputs, list):
        # The LangChain handler lists each tool as if it were a message.
        listed = [message["content"] for message in inputs if _is_tool_definition(message)]
        tools = listed or tools
        inputs = [_as_chat(message) for message in inputs if not _is_tool_definition(message)]
    if isinstance(outputs, dict):
        outputs = _as_chat(outputs)
    return logged_exchange(inputs, outputs, {"tools": tools})


def _has_parts(messages: Json) -> bool:
    if not isinstance(messages, list):
        return False
    return any("type" in part for message in messages for part in message.get("parts", []))


def _is_tool_definition(message: JsonObject) -> bool:
    content = message.get("content")
    if message.get("role") != "tool" or "tool_call_id" in message or not isinstance(content, dict):
        return False
    return "function" in content or "name" in content


def _as_chat(message: JsonObject) -> JsonObject:
    """The LangChain handler writes chat messages, but with calls in LangChain's spelling."""
    extra = message.get("additional_kwargs") or {}
    if message.get("invalid_tool_calls"):
        raise Unusable("a reply has a call whose arguments could not be read")
    calls = message.get("tool_calls") or extra.get("tool_calls")
    if "role" not in message or not calls:
        return message
    return message | {"tool_calls": [_as_chat_call(call) for call in calls]}


def _as_chat_call(call: JsonObject) -> JsonObject:
    if "args" not in call:
        return call
    function = {"name": call["name"], "arguments": jsontext.as_text(call["args"])}
    return {"id": call.get("id"), "type": "function", "function": function}
