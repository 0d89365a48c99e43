"""Logged or fine-tuning conversations, in OpenAI's or Anthropic's spelling."""

import re
from collections.abc import Iterator
from contextlib import suppress

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.importing.formats import Importer
from gate.importing.gathering import TEXT_KEYS, Gathering, Unusable, entries, with_steps
from gate.importing.stand_ins import StandIns
from gate.suite.config import read_config
from gate.suite.formats.document import Location
from gate.suite.formats.writing import expectation, literal
from gate.suite.spec import MaskSpec

_HANDLED = ("id", "messages", "system", "tools", "functions", "request", "response")


class ChatImporter(Importer):
    def split(self, top: Location, gathering: Gathering) -> list[tuple[Json, Location]]:
        found = entries(top, "conversations")
        if found and all(isinstance(item, dict) and "role" in item for item, _ in found):
            return [({"messages": [item for item, _ in found]}, top)]
        return found

    def convert(
        self, entry: Json, location: Location, gathering: Gathering
    ) -> Iterator[JsonObject]:
        entry = {"messages": entry} if isinstance(entry, list) else entry.get("request", {}) | entry
        messages = list(entry["messages"])
        if response := entry.get("response"):
            messages.append(
                response["choices"][0]["message"] if "choices" in response else response
            )
        gathering.lose_others(entry, _HANDLED, location)
        conversation = _Conversation(gathering, location, [entry.get("system")])
        for message in messages:
            conversation.take(message)
        if conversation.said:
            gathering.lose(location, "a last user message that has no answer")
        system = "\n\n".join(filter(None, map(conversation.text, conversation.system)))
        tools = entry.get("tools") or entry.get("functions")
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


class _Conversation:
    """Reads a conversation message by message, and sorts it into the parts of a case."""

    def __init__(self, gathering: Gathering, location: Location, system: list[Json]) -> None:
        self._gathering, self._location, self.system = gathering, location, system
        self.history: list[JsonObject] = []
        self.said: list[str] = []
        self._turns: list[tuple[str | None, list[JsonObject]]] = []
        self._waiting: list[tuple[Json, JsonObject]] = []

    def take(self, message: JsonObject) -> None:
        role, content = message.get("role", "assistant"), message.get("content")
        blocks = content if isinstance(content, list) else []
        if role in ("system", "developer"):
            self.system.append(content)
        elif role in ("tool", "function"):
            self._answer(message.get("tool_call_id"), content, "result")
        elif role == "assistant":
            self._reply(message, blocks)
        elif role == "user":
            results = [block for block in blocks if block.get("type") == "tool_result"]
            for block in results:
                key = "error" if block.get("is_error") else "result"
                self._answer(block.get("tool_use_id"), block.get("content"), key)
            text = self.text(content)
            if text or not results:
                self.said.append(text)
        else:
            raise Unusable(f"it has a message with the role {jsontext.show(role)}")

    def text(self, content: Json) -> str:
        if isinstance(content, str | None):
            return content or ""
        if not isinstance(content, list):
            return jsontext.dumps(content)
        kinds = {str(block.get("type")) for block in content if "text" not in block}
        for kind in sorted(kinds - {"tool_use", "tool_result"}):
            if re.search("image|audio|file|document", kind):
                raise Unusable(
                    f"its answer may rest on a block of type `{kind}`, which is not text"
                )
            self._gathering.lose(self._location, f"a block of type `{kind}`")
        return "\n".join(block["text"] for block in content if "text" in block)

    def steps(self) -> list[JsonObject]:
        steps: list[JsonObject] = []
        for user, calls in self._turns:
            step: JsonObject = {} if user is None else {"user": user}
            step["expect"] = expectation(calls)
            steps.append(step)
        return steps

    def _reply(self, message: JsonObject, blocks: list[Json]) -> None:
        made = [
            (b.get("id"), b["name"], b.get("input")) for b in blocks if b.get("type") == "tool_use"
        ]
        legacy = [{"function": message["function_call"]}] if message.get("function_call") else []
        for call in message.get("tool_calls") or legacy:
            made.append(
                (call.get("id"), call["function"]["name"], call["function"].get("arguments"))
            )
        text = self.text(message.get("content"))
        if message.get("weight") == 0:
            raise Unusable("it has a reply of weight 0, which marks a bad answer")
        if not self._turns and not self.said and not made:
            self.history.append({"role": "assistant", "content": text})
            return
        if text:
            self._gathering.lose(self._location, "the wording of a recorded reply")
        self._waiting = [
            (i, {"tool": name, "arguments": literal(_object(a))}) for i, name, a in made
        ]
        user = "\n\n".join(self.said) if self.said else None
        self.said = []
        if user is None and self._turns and not self._turns[-1][1]:
            user = self._turns.pop()[0]  # the text before was only a preamble
        self._turns.append((user, [call for _, call in self._waiting]))

    def _answer(self, call_id: Json, content: Json, key: str) -> None:
        waiting = (call for known, call in self._waiting if call_id in (None, known))
        if call := next((c for c in waiting if not c.keys() & {"result", "error"}), None):
            call[key] = self.text(content)
            if call[key]:
                with suppress(ValueError):
                    call[key] = _object(call[key])
        else:
            self._gathering.lose(self._location, "a tool's result that answers no call")


def _object(arguments: Json) -> JsonObject:
    value = jsontext.loads(arguments or "{}") if isinstance(arguments, str | None) else arguments
    if not isinstance(value, dict):
        raise ValueError("a recorded call's arguments are not an object")
    return value
