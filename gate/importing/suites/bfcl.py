"""The Berkeley Function Calling Leaderboard's questions, joined with their possible answers."""

from collections.abc import Iterator

from gate.core.chat import Json, JsonObject
from gate.core.jsontext import show
from gate.importing.formats import Importer
from gate.importing.gathering import Gathering, entries
from gate.schema.matchers.feasibility import schema_complaints
from gate.schema.matchers.likeness import plain_form
from gate.schema.shapes import Form, Shape, compile_schema
from gate.schema.syntax import subschemas
from gate.suite.formats.document import Location
from gate.suite.formats.writing import expectation
from gate.suite.tables.cases import from_messages
from gate.suite.tables.records import Unusable

_TYPES = {"dict": "object", "float": "number", "tuple": "array"}
CREDIT = "From the Berkeley Function Calling Leaderboard (Apache-2.0), whose authors labelled it."


class BfclImporter(Importer):
    def split(self, top: Location, gathering: Gathering) -> list[tuple[Json, Location]]:
        return entries(top)

    def combine(self, found: Iterator[tuple[Json, Location]]) -> Iterator[tuple[Json, Location]]:
        """Join each question with its answer, which BFCL keeps in another file."""
        answers: dict[str, JsonObject] = {}
        questions, everything = [], list(found)
        for entry, location in everything:
            if isinstance(entry, dict) and "ground_truth" in entry and "question" not in entry:
                answers[str(entry.get("id"))] = entry
            else:
                questions.append((entry, location))
        # Answers with no questions go on alone, so that each is skipped with the reason.
        for question, location in questions or everything:
            yield _answered(question, answers), location

    def convert(
        self, entry: Json, location: Location, gathering: Gathering
    ) -> Iterator[JsonObject]:
        if not isinstance(entry, dict) or "question" not in entry:
            raise Unusable("it has no `question`: give the file of questions too")
        gathering.lose_others(entry, ("id", "question", "function", "ground_truth"), location)
        if len(entry["question"]) != 1:
            raise Unusable("it has several turns, which need BFCL's own simulated tools")
        if not entry.get("ground_truth") and "irrelevance" not in entry["id"]:
            if "relevance" in entry["id"]:
                raise Unusable("BFCL accepts any calls for it, and names none")
            raise Unusable("it has no answer: give its file from possible_answer too")
        tools = {tool["name"]: tool for tool in map(_tool, entry["function"])}
        calls = []
        for answer in entry.get("ground_truth") or ():
            ((name, accepted),) = answer.items()
            name = name.replace(".", "_")
            shape = compile_schema(tools[name]["parameters"])
            calls.append(
                {"tool": name, "arguments": _Answers(location, gathering).fields(accepted, shape)}
            )
        *earlier, last = entry["question"][0]
        case = {"id": entry["id"], **from_messages(earlier, last)}
        case["tools"] = list(tools.values())
        case["expect"] = expectation(calls)
        if len(calls) > 1:
            case["expect"]["parallel"] = True
        if calls:
            case["exact"] = True
        yield case

    def finish(self, cases: list[JsonObject]) -> list[str]:
        return [CREDIT]


def _answered(question: Json, answers: dict[str, JsonObject]) -> Json:
    if not isinstance(question, dict):
        return question
    return answers.get(str(question.get("id")), {}) | question


def _tool(function: JsonObject) -> JsonObject:
    for _, part in subschemas(function["parameters"]):
        if part.get("type") == "any":
            del part["type"]
        elif isinstance(kind := part.get("type"), str):
            part["type"] = _TYPES.get(kind.lower(), kind.lower())
    return function | {"name": function["name"].replace(".", "_")}


class _Answers:
    """Turns BFCL's lists of accepted values into matchers."""

    def __init__(self, location: Location, gathering: Gathering) -> None:
        self._location, self._gathering = location, gathering

    def fields(self, accepted: JsonObject, shape: Shape) -> JsonObject:
        form = shape.form_for({})
        return {key: self._field(key, values, form) for key, values in accepted.items()}

    def _field(self, key: str, accepted: Json, form: Form) -> Json:
        values = accepted if isinstance(accepted, list) else [accepted]
        may_omit, shape = "" in values and key not in form.required, form.child(key)
        options: list[Json] = []
        for value in (value for value in values if value != "" or not may_omit):
            option = self._value(value, shape)
            if not form.permits(key) or schema_complaints(option, shape, required=True):
                what = f"`{key}` = {show(value, 60)}, which its schema rules out"
                self._gathering.lose(self._location, what)
            elif option not in options:
                options.append(option)
        if not options and not may_omit:
            raise Unusable(f"its schema rules out every accepted value of `{key}`")
        if not options:
            return {"$absent": True}
        either = {"$one_of": options} if len(options) > 1 else options[0]
        return {"$optional": either} if may_omit else either

    def _value(self, value: Json, shape: Shape) -> Json:
        if isinstance(value, dict):
            return self.fields(value, shape)
        if isinstance(value, list):
            return [
                self._value(item, shape.form_for(value).child(n)) for n, item in enumerate(value)
            ]
        if isinstance(value, float) and value.is_integer() and not shape.accepts(value):
            return int(value)
        return {"$like": value} if isinstance(value, str) and plain_form(value) else value
