"""OpenTelemetry spans and log records, as OTLP JSON or as an SDK's exporter prints them."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path

from gate.core.chat import Json, JsonObject
from gate.importing.gathering import Gathering, snake_keys
from gate.importing.logs.exchanges import CUT, Exchange, parsed_if_json
from gate.importing.streaming import records
from gate.importing.traces.attributes import exchange_of, is_model_call
from gate.importing.traces.importer import TraceImporter
from gate.importing.traces.langfuse import generation
from gate.importing.traces.spans import Kind, Span, span_of
from gate.suite.formats.document import Location
from gate.suite.tables.records import Unusable

_LISTS = ("resourceSpans", "resource_spans", "resourceLogs", "resource_logs", "batches", "spans")
_GROUPS = ("scope_spans", "instrumentation_library_spans", "scope_logs", "spans", "log_records")
_BASE64_ID = re.compile(r"[\w+/]{22}==|[\w+/]{11}=", re.ASCII)
_FAILED = (2, "ERROR", "STATUS_CODE_ERROR")
_STATUS_KEYS = ("otel.status_code", "langfuse.observation.level")
_ERROR_KEYS = ("error.type", "exception.type", "exception.message")


class OtelImporter(TraceImporter):
    def records_in(self, path: Path, gathering: Gathering) -> Iterator[tuple[Json, Location]]:
        return records(path, gathering, *_LISTS)

    def spans_in(self, record: Json) -> Iterator[Span]:
        record = snake_keys(record)
        if "data" in record or "operation_name" in record or "processes" in record:
            raise ValueError("it is in Jaeger's own format; export the trace as OTLP JSON")
        groups = [key for key in _GROUPS if key in record]
        for key in groups:
            for item in record[key] or []:
                yield from self.spans_in(item)
        if not groups and record.keys() - {"resource", "scope", "schema_url"}:
            yield _span(record)

    def failed(self, data: JsonObject, events: list[JsonObject]) -> bool:
        # Recording an exception does not set a span's status, and a broken stream leaves a reply.
        return bool(data["failed"]) or any(map(_is_exception, [*data["events"], *events]))

    def exchange_in(self, data: JsonObject, events: list[JsonObject]) -> Exchange:
        attributes = data["attributes"]
        if data["dropped"]:
            raise Unusable(CUT)
        if "langfuse.observation.input" in attributes:
            inputs = attributes["langfuse.observation.input"]
            return generation(inputs, attributes.get("langfuse.observation.output"))
        return exchange_of(attributes, [*data["events"], *events])


def _span(record: JsonObject) -> Span:
    ids = record | snake_keys(record.get("context") or record.get("span_context") or {})
    trace, span = _hex(ids["trace_id"]), _hex(ids.get("span_id") or ids["id"])
    if "body" in record or "event_name" in record:
        return span_of(trace, span, None, Kind.EVENT, _event(record))
    parent = record.get("parent_span_id") or record.get("parent_id")
    attributes = _attributes(record.get("attributes"))
    status = record.get("status") or {}
    code = record.get("status_code") or status.get("code") or status.get("status_code")
    data = {
        "attributes": attributes,
        "events": [_event(snake_keys(event)) for event in record.get("events") or []],
        "failed": code in _FAILED or _tell_of_failure(attributes),
        "dropped": record.get("dropped_attributes_count") or record.get("dropped_events_count"),
    }
    is_call = (
        is_model_call(attributes) or attributes.get("langfuse.observation.type") == "generation"
    )
    return span_of(trace, span, _hex(parent), Kind.MODEL if is_call else Kind.OTHER, data)


def _tell_of_failure(attributes: JsonObject) -> bool:
    if any(attributes.get(key) in _FAILED for key in _STATUS_KEYS):
        return True
    return attributes.get("error") is True or any(attributes.get(key) for key in _ERROR_KEYS)


def _is_exception(event: JsonObject) -> bool:
    return str(event["event.name"]).split(".")[-1] == "exception" or _tell_of_failure(event)


def _event(record: JsonObject) -> JsonObject:
    attributes = _attributes(record.get("attributes"))
    name = record.get("event_name") or attributes.get("event.name") or record.get("name") or ""
    body = parsed_if_json(_value(record.get("body")) or attributes.get("gen_ai.event.content"))
    if isinstance(body, dict):
        attributes |= body
    return attributes | {"event.name": name}


def _hex(written: Json) -> str:
    """OTLP asks for ids in hex, but protobuf's own JSON has them in base64."""
    text = str(written or "")
    if _BASE64_ID.fullmatch(text):
        return base64.b64decode(text).hex()
    return text.lower().removeprefix("0x")


def _attributes(written: Json) -> JsonObject:
    if isinstance(written, list):
        return {item["key"]: _value(item.get("value")) for item in written}
    return dict(written or {})


def _value(written: Json) -> Json:
    """Take a value out of the wrapper that names its type in OTLP."""
    if not isinstance(written, dict) or len(written) != 1:
        return written
    ((kind, value),) = snake_keys(written).items()
    if kind == "array_value":
        return [_value(item) for item in value.get("values", [])]
    if kind == "kvlist_value":
        return _attributes(value.get("values"))
    if kind == "int_value":
        return int(value)
    if kind in ("string_value", "bool_value", "double_value", "bytes_value"):
        return value
    return written
