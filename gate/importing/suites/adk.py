"""Eval sets of Google's Agent Development Kit, in the current form and the older one."""

from collections.abc import Iterator
from dataclasses import dataclass

from gate.core.chat import Json, JsonObject
from gate.importing.formats import Importer
from gate.importing.gathering import Gathering, entries, snake_keys
from gate.suite.formats.document import Location
from gate.suite.formats.writing import expectation, literal
from gate.suite.tables.cases import with_steps
from gate.suite.tables.records import Unusable

_BOOKKEEPING = ("invocation_id", "creation_timestamp")


@dataclass(frozen=True, slots=True)
class Invocation:
    """One user message, with the calls and the final answer that ADK expects for it."""

    user: str
    calls: list[JsonObject]
    answer: str


class AdkImporter(Importer):
    def split(self, top: Location, gathering: Gathering) -> list[tuple[Json, Location]]:
        found = entries(top, "eval_cases", "evalCases")
        if found and all(isinstance(item, dict) and "query" in item for item, _ in found):
            return [({"data": [item for item, _ in found]}, top)]  # an old test file is one session
        return found

    def convert(
        self, entry: Json, location: Location, gathering: Gathering
    ) -> Iterator[JsonObject]:
        entry = snake_keys(entry)
        if not (written := entry.get("conversation") or entry.get("data")):
            raise Unusable("it has no fixed conversation")
        gathering.lose_others(
            entry, ("eval_id", "name", "conversation", "data", *_BOOKKEEPING), location
        )
        read = _old_turn if "data" in entry else _turn
        turns = [read(snake_keys(turn), location, gathering) for turn in written]
        steps: list[JsonObject] = []
        for number, turn in enumerate(turns, 1):
            expect = expectation(turn.calls)
            if len(turn.calls) > 1:
                expect["ordered"] = True
            steps.append({"user": turn.user, "expect": expect})
            if turn.calls and number < len(turns):
                steps.append({"expect": {"no_call": True}})
        case = with_steps({"id": entry.get("eval_id") or entry.get("name")}, steps)
        if references := [turn.answer for turn in turns if turn.answer]:
            gathering.lose(
                location, "matching against reference answers; they are kept in `metadata`"
            )
            case["metadata"] = {"references": references}
        yield case


def _old_turn(turn: JsonObject, location: Location, gathering: Gathering) -> Invocation:
    gathering.lose_others(turn, ("query", "expected_tool_use", "reference"), location)
    if not isinstance(turn.get("expected_tool_use"), list):
        raise Unusable("a turn has no list under `expected_tool_use`; an empty one means no call")
    calls = []
    for use in map(snake_keys, turn["expected_tool_use"]):
        call = {"tool": use["tool_name"], "arguments": literal(use.get("tool_input"))}
        if "mock_tool_output" in use:
            call["result"] = use["mock_tool_output"]
        calls.append(call)
    return Invocation(turn["query"], calls, turn.get("reference") or "")


def _turn(turn: JsonObject, location: Location, gathering: Gathering) -> Invocation:
    def text(content: Json) -> str:
        parts = [snake_keys(part) for part in (content or {}).get("parts") or ()]
        for part in parts:
            gathering.lose_others(part, ("text",), location)
        return "\n".join(part["text"] for part in parts if part.get("text"))

    gathering.lose_others(
        turn, ("user_content", "final_response", "intermediate_data", *_BOOKKEEPING), location
    )
    if not isinstance(turn.get("intermediate_data"), dict):
        raise Unusable("a turn has no `intermediate_data`; an empty `tool_uses` means no call")
    between = snake_keys(turn["intermediate_data"])
    gathering.lose_others(between, ("tool_uses", "tool_responses", "invocation_events"), location)
    contents = (event.get("content") or {} for event in between.get("invocation_events") or ())
    parts = [snake_keys(part) for content in contents for part in content.get("parts") or ()]
    uses = between.get("tool_uses") or [p["function_call"] for p in parts if p.get("function_call")]
    answers = list(between.get("tool_responses") or ())
    answers += [part["function_response"] for part in parts if part.get("function_response")]
    calls = []
    for use in uses:
        calls.append({"tool": use["name"], "arguments": literal(use.get("args"))})
        named = (
            a for a in answers if a.get("name") == use["name"] and a.get("id") == use.get("id")
        )
        if answer := next(named, None):
            answers.remove(answer)
            calls[-1]["result"] = answer.get("response")
    if not calls and (answers or _may_hold_calls(between, parts)):
        raise Unusable("a turn's `intermediate_data` may hold calls in a form that is not known")
    if not (user := text(turn["user_content"])):
        raise Unusable("a user's message has no text")
    if answers:
        gathering.lose(location, "a tool's result that answers no call")
    return Invocation(user, calls, text(turn.get("final_response")))


def _may_hold_calls(between: JsonObject, parts: list[JsonObject]) -> bool:
    """Say whether anything that a turn did was left unread."""
    known = [(between, ("invocation_events", "intermediate_responses"))]
    known += [(event, ("author", "content")) for event in between.get("invocation_events") or ()]
    if any(value for each, keys in known for key, value in each.items() if key not in keys):
        return True
    said = ("text", "thought", "thought_signature")
    return any(value for part in parts for key, value in part.items() if key not in said)
