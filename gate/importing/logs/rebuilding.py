"""From spans in any order to each conversation, once."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import suppress

from gate.core import jsontext
from gate.core.chat import Json, JsonObject, Message
from gate.importing.gathering import MISSHAPEN, Gathering
from gate.importing.logs.exchanges import Exchange, parsed_if_json
from gate.importing.logs.messages import logged_messages
from gate.importing.traces.spans import Kind, Span, SpanReader, why_skipped
from gate.suite.formats.document import Document, Location
from gate.suite.tables.records import Unusable

_KINDS = {"model": Kind.MODEL, "summary": Kind.SUMMARY}
_TABLES = """
PRAGMA journal_mode = OFF;
CREATE TABLE spans (trace, id, parent, kind, file, line, data);
CREATE INDEX by_id ON spans (trace, id);
CREATE INDEX by_parent ON spans (trace, parent);
-- `talk` is a digest of the messages up to a reply, and `setup` of the system prompt and tools.
CREATE TABLE calls (talk, setup, span, PRIMARY KEY (talk, setup));
CREATE TABLE continued (talk, setup, PRIMARY KEY (talk, setup)) WITHOUT ROWID;
CREATE TABLE unanswered (talk PRIMARY KEY) WITHOUT ROWID;
"""
_MODEL_CALLS = """
SELECT rowid FROM spans AS span WHERE
    (kind = :model AND NOT EXISTS (
        SELECT 1 FROM spans WHERE trace = span.trace AND parent = span.id AND kind = :model))
    OR (kind = :summary AND NOT EXISTS (
        SELECT 1 FROM spans WHERE trace = span.trace AND kind = :model))
ORDER BY rowid
"""
_TRACES_WITHOUT_CALLS = """
SELECT file, line, min(rowid) FROM spans GROUP BY trace HAVING max(kind IN (:model, :summary)) = 0
"""
_LAST_CALLS = """
SELECT span FROM calls WHERE NOT EXISTS (
    SELECT 1 FROM continued WHERE talk = calls.talk AND setup = calls.setup)
ORDER BY rowid
"""


class Rebuilder:
    """Keeps each model call that no later call repeats under the same system prompt and tools."""

    def __init__(
        self, reader: SpanReader, database: sqlite3.Connection, gathering: Gathering
    ) -> None:
        self._reader, self._query, self._gathering = reader, database.execute, gathering
        database.executescript(_TABLES)

    def add(self, span: Span, location: Location) -> None:
        self._query("INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?, ?)", _row(span, location))

    def conversations(self) -> Iterator[tuple[Json, Location]]:
        for file, line, _ in self._query(_TRACES_WITHOUT_CALLS, _KINDS):
            self._gathering.skip(_location(file, line), "its trace has no call to a model")
        for (row,) in self._query(_MODEL_CALLS, _KINDS):
            _, data, events, location = self._span(row)
            try:
                self._note(row, data, events)
            except (Unusable, *MISSHAPEN) as error:
                self._gathering.skip(location, why_skipped(error))
        for (row,) in self._query(_LAST_CALLS):
            trace, data, events, location = self._span(row)
            exchange = self._reader.exchange_in(data, events)
            try:
                entry = self._entry(exchange)
            except Unusable as error:
                self._gathering.skip(location, str(error))
                continue
            for loss in exchange.losses:
                self._gathering.lose(location, loss)
            yield entry | {"id": "trace-" + trace.removeprefix("trace-")}, location

    def _span(self, row: int) -> tuple[str, JsonObject, list[JsonObject], Location]:
        query = "SELECT trace, id, data, file, line FROM spans WHERE rowid = ?"
        trace, span, data, file, line = self._query(query, [row]).fetchone()
        query = "SELECT data FROM spans WHERE trace = ? AND id = ? AND kind = ? ORDER BY rowid"
        events = [json.loads(text) for (text,) in self._query(query, [trace, span, Kind.EVENT])]
        return trace, json.loads(data), events, _location(file, line)

    def _note(self, row: int, data: JsonObject, events: list[JsonObject]) -> None:
        exchange = None
        try:
            exchange = self._reader.exchange_in(data, events)
            if self._reader.failed(data, events):
                raise Unusable("a model call failed")
            messages = exchange.messages()
        except Unusable:
            if exchange:
                self._note_unanswered(exchange)
            if self._reader.failed(data, events):
                raise Unusable("a model call failed") from None
            raise
        setup, (*earlier, talk) = _setup(exchange, messages), _digests(_spoken(messages))
        self._query("INSERT OR IGNORE INTO calls VALUES (?, ?, ?)", [talk, setup, row])
        for message, digest in zip(_spoken(messages), earlier, strict=False):
            if message.role == "assistant":
                self._query("INSERT OR IGNORE INTO continued VALUES (?, ?)", [digest, setup])

    def _note_unanswered(self, exchange: Exchange) -> None:
        with suppress(Unusable, *MISSHAPEN):
            talk = _digests(_spoken(logged_messages(exchange.request)))[-1]
            self._query("INSERT OR IGNORE INTO unanswered VALUES (?)", [talk])

    def _entry(self, exchange: Exchange) -> JsonObject:
        messages = exchange.messages()
        spoken, setup = _spoken(messages), _setup(exchange, messages)
        digests = _digests(spoken)
        inherited = 0
        for index, message in enumerate(spoken[:-1]):
            if message.role != "assistant":
                continue
            rows = self._query("SELECT setup FROM calls WHERE talk = ?", [digests[index]])
            authors = [author for (author,) in rows]
            if authors:
                is_expected = setup in authors
            else:
                # The application may have carried on from a reply that was cut.
                is_expected = index == 0 or not self._is_unanswered(digests[index - 1])
            if not is_expected:
                inherited = index + 1
        if not inherited:
            return exchange.entry()
        return _taken_over(exchange, messages, inherited)

    def _is_unanswered(self, talk: str) -> bool:
        return bool(self._query("SELECT 1 FROM unanswered WHERE talk = ?", [talk]).fetchone())


def _taken_over(exchange: Exchange, messages: list[Message], inherited: int) -> JsonObject:
    """Make history of the replies that this agent did not give, so that they are not expected."""
    spoken = _spoken(messages)
    if unread := next((kind for message in messages for kind in message.unread), None):
        raise Unusable(f"a conversation that was handed over has a part of type `{unread}`")
    while spoken[inherited].role == "tool":
        inherited += 1
    earlier, own = spoken[:inherited], spoken[inherited:]
    if own[0].role != "user":
        if earlier[-1].role != "tool":
            raise Unusable("an agent answers another agent's text, which a case cannot ask for")
        # A conversation begins with a user's message. This one is taken out of the case again.
        own.insert(0, next(message for message in spoken if message.role == "user"))
    elif earlier[-1].role == "tool":
        raise Unusable("the user speaks between a hand-off and its answer")
    system = [message for message in messages if message.role == "system"]
    return {
        "tool_choice": exchange.request.get("tool_choice"),
        "messages": [_as_chat(message) for message in (*system, *own)],
        "tools": exchange.request.get("tools"),
        "inherited": [_as_chat(message) for message in earlier],
    }


def _as_chat(message: Message) -> JsonObject:
    written: JsonObject = {"role": message.role, "content": message.flagged_text}
    if message.answers:
        written["tool_call_id"] = message.answers.id or message.answers.name
    if message.calls:
        written["tool_calls"] = [
            {
                "id": call.id or call.name,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for call in message.calls
        ]
    return written


def _spoken(messages: list[Message]) -> list[Message]:
    return [message for message in messages if message.role != "system"]


def _setup(exchange: Exchange, messages: list[Message]) -> str:
    system = [message.text for message in messages if message.role == "system" and message.text]
    return jsontext.digest([system, exchange.request.get("tools") or []])


def _digests(messages: list[Message]) -> list[str]:
    """Return a digest of the conversation as it stands after each message."""
    digests, digest = [], ""
    for message in messages:
        calls = [[call.name, parsed_if_json(call.arguments)] for call in message.calls]
        # Some clients send a reply's calls back without the text that came with them.
        digest = jsontext.digest([digest, message.role, calls or message.text.strip()])
        digests.append(digest)
    return digests


def _row(span: Span, location: Location) -> tuple[Json, ...]:
    data = "{}" if span.kind is Kind.OTHER else json.dumps(span.data)
    file = json.dumps(location.document.name)
    return span.trace, span.id, span.parent, span.kind, file, location.line, data


def _location(file: str, line: int) -> Location:
    return Location(Document(json.loads(file), None, lines={(0,): line}), (0,))
