"""LangSmith's runs, one by one or nested under `child_runs`."""

from collections.abc import Iterator
from pathlib import Path

from gate.core.chat import Json, JsonObject
from gate.importing.gathering import Gathering
from gate.importing.logs.exchanges import Exchange, logged_exchange, parsed
from gate.importing.logs.messages import logged_messages
from gate.importing.streaming import records
from gate.importing.traces.importer import TraceImporter
from gate.importing.traces.spans import Kind, Span, span_of
from gate.suite.formats.document import Location
from gate.suite.tables.records import Unusable


class LangSmithImporter(TraceImporter):
    def records_in(self, path: Path, gathering: Gathering) -> Iterator[tuple[Json, Location]]:
        return records(path, gathering, "runs")

    def spans_in(self, record: Json) -> Iterator[Span]:
        record = {"id": record.get("run_id")} | record  # as its command line writes them
        trace = record.get("trace_id") or record["id"]
        parent = record.get("parent_run_id")
        children = record.get("child_runs") or []
        if record["run_type"] in ("llm", "chat_model"):
            kind = Kind.MODEL
        elif parent:
            kind = Kind.OTHER
        else:
            kind = Kind.SUMMARY
        data = {key: record.get(key) for key in ("inputs", "outputs", "extra", "error", "status")}
        yield span_of(trace, record["id"], parent, kind, data | {"is_root": kind is Kind.SUMMARY})
        for child in children:
            yield from self.spans_in(child | {"trace_id": trace, "parent_run_id": record["id"]})

    def failed(self, data: JsonObject, events: list[JsonObject]) -> bool:
        return bool(data["error"]) or data["status"] == "error"

    def exchange_in(self, data: JsonObject, events: list[JsonObject]) -> Exchange:
        if data["is_root"]:
            return _final_state(parsed(data["outputs"]) or {})
        if data["status"] == "pending":
            raise Unusable("a model call had not ended when it was exported")
        extra = parsed(data["extra"]) or {}
        settings = extra.get("invocation_params") or {}
        return logged_exchange(data["inputs"], data["outputs"], settings)


def _final_state(outputs: JsonObject) -> Exchange:
    """Read the messages that a graph ended with, where the export has none of its model calls."""
    messages = outputs.get("messages") or []
    # A graph may keep its calls out of its state, so a state without calls proves nothing.
    if not messages or not any(each.calls for each in logged_messages({"messages": messages})):
        raise Unusable("its model calls are not in the export; export the child runs too")
    losses = ["the system prompt and the tools, which only the child runs have"]
    return Exchange({"messages": messages[:-1]}, messages[-1], losses=losses)
