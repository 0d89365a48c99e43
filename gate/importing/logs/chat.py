"""Logged or fine-tuning conversations, in the spelling of any protocol or common framework."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import groupby, islice
from pathlib import Path

from gate.core import jsontext
from gate.core.chat import Call, Json, JsonObject, Message
from gate.importing.formats import Importer
from gate.importing.gathering import TEXT_KEYS, Gathering
from gate.importing.logs.envelopes import as_exchange
from gate.importing.logs.messages import is_message, logged_messages
from gate.importing.logs.whole_replies import (
    require_finished,
    require_no_call_in_text,
    require_no_key_for_calls,
)
from gate.importing.made_up import StandIns
from gate.importing.streaming import records
from gate.suite.config.reading import read_config
from gate.suite.config.spec import MaskSpec
from gate.suite.formats.document import FLAGS, Location
from gate.suite.formats.writing import expectation, literal
from gate.suite.tables.cases import with_steps
from gate.suite.tables.records import Unusable
from gate.suite.tools.spellings import find_tools

_HANDLED = (
    *("id", "request", "response", "messages", "input", "contents", "tools", "functions"),
    *("system", "instructions", "systemInstruction", "system_instruction", "toolConfig"),
)
_MOST_LOOSE_MESSAGES = 1_000
_CONVERSATION_KEYS = ("conversation_id", "session_id", "thread_id", "chatId", "sessionId")
_MEDIA = re.compile("image|audio|video|file|document|inline_?data", re.IGNORECASE)


class ChatImporter(Importer):
    takes = frozenset({"--limit"})

    def entries_in(self, path: Path, gathering: Gathering) -> Iterator[tuple[Json, Location]]:
        found = records(path, gathering, "conversations", is_part=is_message)
        for are_messages, run in groupby(found, lambda item: is_message(item[0])):
            if are_messages:
                yield from _as_one_conversation(run, gathering)
            else:
                yield from run

    def convert(
        self, entry: Json, location: Location, gathering: Gathering
    ) -> Iterator[JsonObject]:
        entry = as_exchange(entry)
        messages = logged_messages(entry)
        _require_nothing_hidden(entry, messages)
        tool_config = entry.get("toolConfig") or {}
        gathering.lose_others(entry, _HANDLED, location)
        gathering.lose_others(tool_config, ("tools",), location)
        tools = entry.get("tools") or entry.get("functions") or tool_config.get("tools")
        if tools and isinstance(tools, list) and all(isinstance(tool, str) for tool in tools):
            gathering.lose(location, "`tools`, which has names and no definitions")
            tools = None
        conversation = _Conversation(gathering, location, _tool_names(json.dumps(tools or [])))
        for message in messages:
            conversation.take(message)
        if conversation.said:
            gathering.lose(location, "a last user message that has no answer")
        system = "\n\n".join(filter(None, conversation.system))
        given = {
            "id": entry.get("id"),
            "system": system,
            "tools": tools,
            "history": conversation.history,
        }
        yield with_steps(
            {key: value for key, value in given.items() if value}, conversation.steps()
        )

    def finish(self, cases: list[JsonObject]) -> list[str]:
        """Replace personal data, since logs come from real users."""
        rules = read_config().spec.mask or MaskSpec()
        masker = StandIns(rules.fields, rules.patterns)
        texts = [[case.get(key) for key in TEXT_KEYS] for case in cases]
        for each in texts:
            masker.learn(each)
        for each in texts:
            masker.value(each)  # this pass only finds out which numbers are personal
        for case in cases:
            case |= {key: masker.value(case[key]) for key in ("id", *TEXT_KEYS) if key in case}
        return [
            "Personal data was replaced by pattern. Names and street addresses were not.",
            "The recorded calls are now the expected ones: correct any that were wrong.",
        ]


@lru_cache(maxsize=8)
def _tool_names(definitions: str) -> list[str]:
    """A log repeats its tools in each record, so they are read once."""
    return [written.tool.name for written in find_tools(json.loads(definitions), FLAGS)[0]]


def _require_nothing_hidden(entry: JsonObject, messages: list[Message]) -> None:
    """Raise if the fields beside the messages show that these are not the whole story."""
    if entry.get("previous_response_id") or ("input" in entry and entry.get("conversation")):
        raise Unusable("the provider kept the earlier messages, so the log does not have them")
    has_calls = any(message.calls for message in messages)
    require_finished(entry, has_calls=has_calls)
    if has_calls:
        return
    if _forbids_calls(entry):
        raise Unusable("its request allowed no call, so the reply does not show that none is right")
    others = {key: value for key, value in entry.items() if key not in _HANDLED}
    if others.get("function_call") == "auto":
        del others["function_call"]
    require_no_key_for_calls(others)


def _forbids_calls(entry: JsonObject) -> bool:
    choices = [entry.get(key) for key in ("tool_choice", "toolChoice", "function_call")]
    gemini = (entry.get("toolConfig") or {}).get("functionCallingConfig") or {}
    return gemini.get("mode") == "NONE" or any(c in ("none", {"type": "none"}) for c in choices)


def _as_one_conversation(
    run: Iterator[tuple[Json, Location]], gathering: Gathering
) -> Iterator[tuple[Json, Location]]:
    """Join messages that were written one to a line, unless they belong to several people."""
    lines = list(islice(run, _MOST_LOOSE_MESSAGES + 1))
    messages, start = [message for message, _ in lines], lines[0][1]
    owners = {str(m[key]) for m in messages for key in _CONVERSATION_KEYS if key in m}
    if len(lines) > _MOST_LOOSE_MESSAGES or len(owners) > 1:
        why = "these messages seem to belong to several conversations"
        gathering.skip(start, why, "write each conversation as one record, with `messages`")
    else:
        yield messages, start


class _Conversation:
    """Reads a conversation message by message, and sorts it into the parts of a case."""

    def __init__(self, gathering: Gathering, location: Location, tools: list[str]) -> None:
        self._gathering, self._location, self._tools = gathering, location, tools
        self.system: list[str] = []
        self.history: list[JsonObject] = []
        self.said: list[str] = []
        self._turns: list[tuple[str | None, list[JsonObject]]] = []
        self._waiting: list[tuple[Call, JsonObject]] = []

    def take(self, message: Message) -> None:
        for kind in message.unread:
            if message.role == "assistant":
                raise Unusable(f"a reply has a part of type `{kind}`, which was not understood")
            if _MEDIA.search(kind):
                raise Unusable(
                    f"its answer may rest on a block of type `{kind}`, which is not text"
                )
            if not message.text:
                raise Unusable(f"a message has only a block of type `{kind}`, which was not read")
            self._gathering.lose(self._location, f"a block of type `{kind}`")
        if message.role == "system":
            if self._turns:
                what = "the place of a later system message; it is now in the system prompt"
                self._gathering.lose(self._location, what)
            self.system.append(message.text)
        elif message.role == "user":
            self.said.append(message.text)
        elif message.role == "tool":
            self._answer(message)
        else:
            self._reply(message)

    def steps(self) -> list[JsonObject]:
        steps: list[JsonObject] = []
        for user, calls in self._turns:
            step: JsonObject = {} if user is None else {"user": user}
            step["expect"] = expectation(calls)
            steps.append(step)
        return steps

    def _reply(self, message: Message) -> None:
        text, calls = message.text, message.calls
        if hosted := next((call for call in calls if call.hosted), None):
            raise Unusable(f"the provider itself ran `{hosted.name}`, which a case cannot script")
        require_no_call_in_text(text, self._tools, beside_calls=bool(calls))
        if message.reasoning:
            self._gathering.lose(self._location, "the reasoning of a recorded reply")
        if not calls and not text.strip():
            if self.said:
                raise Unusable("it has a reply in which neither text nor a call was found")
            self._gathering.lose(self._location, "an empty reply")
            return
        if not self._turns and not self.said and not calls:
            self.history.append({"role": "assistant", "content": text})
            return
        if text:
            self._gathering.lose(self._location, "the wording of a recorded reply")
        if not all(call.name for call in calls):
            raise Unusable("a call has no name")
        self._waiting = [
            (call, {"tool": call.name, "arguments": literal(_object(call.arguments))})
            for call in calls
        ]
        user = "\n\n".join(self.said) if self.said else None
        if user is not None and not user.strip():
            raise Unusable("no text was found in a user's message")
        self.said = []
        if user is None and self._turns and not self._turns[-1][1]:
            user = self._turns.pop()[0]  # the text before was only a preamble
        self._turns.append((user, [call for _, call in self._waiting]))

    def _answer(self, message: Message) -> None:
        index = next((n for n, (c, _) in enumerate(self._waiting) if c == message.answers), None)
        if index is None:
            if self.said or (self._turns and not self._turns[-1][1]):
                raise Unusable("it has a tool's result, but the call before it was not found")
            self._gathering.lose(self._location, "a tool's result that answers no call")
            return
        _, expected = self._waiting.pop(index)
        key = "error" if message.is_error else "result"
        expected[key] = message.text
        with suppress(ValueError):
            expected[key] = _object(message.text)


def _object(text: str) -> JsonObject:
    value = jsontext.loads(text)
    if not isinstance(value, dict):
        raise ValueError("a recorded call's arguments are not an object")
    return value
