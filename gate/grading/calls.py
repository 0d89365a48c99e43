"""Check one call: against its tool's schema, then against what the case expects."""

import re
from dataclasses import dataclass
from functools import cached_property

from gate.core import jsontext
from gate.core.chat import Call, Json, JsonObject
from gate.core.flaws import Flaw, schema_flaws
from gate.core.jsontext import JsonPath, describe, is_blank, path_text, show
from gate.core.matchers import ABSENT, AskJudge, Comparison, operator, value_at
from gate.core.results import Finding, Tally
from gate.core.schema import Shape
from gate.suite.expectations import names_field
from gate.suite.model import ExpectedCall, OfferedTool
from gate.suite.spec import ToolSettings

_NUMERIC = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?")
_FIXES_WORDING = ("enum", "const", "format", "pattern")


@dataclass(eq=False)
class CheckedCall:
    call: Call
    offered: OfferedTool | None
    previous: "CheckedCall | None" = None  # the call before it to the same tool

    def __post_init__(self) -> None:
        self.name = self.call.name
        self.arguments: JsonObject | None = None
        self.flaws: list[Flaw] = []
        self._mismatches: dict[int, list[Flaw]] = {}
        try:
            self.arguments = _read_arguments(self.call.arguments)
        except ValueError as error:
            got = f"{show(self.call.arguments)} ({error})"
            self.flaws = [Flaw("invalid_json", (), "one JSON object", got, "", "something else")]
        if self.arguments is not None and self.offered:
            shape, settings = self.offered.shape, self.offered.settings
            checked = self.arguments
            if settings.coerce or settings.allow_extra:
                checked = _as_allowed(self.arguments, shape, settings, ())
                coerce_only = ToolSettings(coerce=settings.coerce)
                self.arguments = _as_allowed(self.arguments, shape, coerce_only, ())
            self.flaws = schema_flaws(checked, shape)

    @property
    def writes(self) -> bool:
        return bool(self.offered and self.offered.settings.effect == "write")

    @cached_property
    def identity(self) -> str:
        arguments = self.call.arguments if self.arguments is None else _whole(self.arguments)
        return jsontext.digest([self.name, arguments])

    def flaws_against(self, expected: ExpectedCall, judge: AskJudge | None) -> list[Flaw]:
        if id(expected) not in self._mismatches:
            self._mismatches[id(expected)] = self._compare(expected, judge)
        return self._mismatches[id(expected)]

    def _compare(self, expected: ExpectedCall, judge: AskJudge | None) -> list[Flaw]:
        if self.arguments is None or self.offered is None:
            return self.flaws
        if expected.arguments is None and not expected.exact:
            return self.flaws
        wanted = expected.arguments or {}
        before = self.previous.arguments if self.previous else ABSENT
        comparison = Comparison(expected.exact, before, judge)
        wrong = comparison.flaws(wanted, self.arguments, self.offered.shape)
        invalid = [
            flaw
            for flaw in self.flaws
            if flaw.kind != "empty_argument" or not _expects_blank(wanted, flaw.path, wrong)
        ]
        return invalid + [f for f in wrong if not any(_overlap(f.path, i.path) for i in invalid)]

    def tally(self, flaws: list[Flaw]) -> Tally:
        """`flaws` are this call's, less any blank that the case asked for."""
        if self.offered is None:
            return Tally()
        invalid = [flaw for flaw in flaws if flaw.kind != "wrong_value"]
        required = self.offered.shape.form_for(self.arguments or {}).required
        gaps = ("missing_argument", "null_argument", "empty_argument")
        unfilled = sum(flaw.kind in gaps and len(flaw.path) == 1 for flaw in invalid)
        filled = 0 if self.arguments is None else max(0, len(required) - unfilled)
        return Tally(0, 1, int(not invalid), len(required), filled)

    def gist(self, flaws: list[Flaw]) -> str:
        """Equal for two calls that differ only in key order, or in wording that drew no finding."""
        if self.arguments is None or self.offered is None:
            return self.name
        faulty = [flaw.path for flaw in flaws]
        return jsontext.digest([self.name, _gist(self.arguments, self.offered.shape, (), faulty)])

    def finding(self, flaw: Flaw) -> Finding:
        place = path_text(flaw.path)
        general = re.sub(r"\[\d+\]", "[]", place) or "arguments"
        cause = f"{general}: expected {flaw.expected}, got {flaw.family or flaw.actual}"
        if flaw.kind == "wrong_value":
            cause = f"{self.name}: the wrong value for {general}"
        message = str(flaw) if place else f"arguments: {flaw}"
        return Finding(flaw.kind, message, 1, place, self.name, flaw.expected, flaw.actual, cause)


def _read_arguments(text: str) -> JsonObject:
    value = jsontext.loads(text)
    if isinstance(value, dict):
        return value
    twice = isinstance(value, str) and value.lstrip().startswith("{")
    raise ValueError("the JSON was encoded twice" if twice else f"it is {describe(value)}")


def _as_allowed(value: Json, shape: Shape, settings: ToolSettings, path: JsonPath) -> Json:
    """A copy with what `tool_settings` lets through: numeric strings, and undeclared fields."""
    if isinstance(value, str):
        coerce = _NUMERIC.fullmatch(value) and names_field(settings.coerce, path)
        return jsontext.loads(value) if coerce and not shape.accepts(value) else value
    if not isinstance(value, dict | list):
        return value
    form = shape.form_for(value)
    if isinstance(value, list):
        return [_as_allowed(v, form.child(i), settings, (*path, i)) for i, v in enumerate(value)]
    return {
        key: _as_allowed(item, form.child(key), settings, (*path, key))
        for key, item in value.items()
        if form.permits(key) or not names_field(settings.allow_extra, (*path, key))
    }


def _overlap(one: JsonPath, other: JsonPath) -> bool:
    return one[: len(other)] == other[: len(one)]


def _expects_blank(wanted: JsonObject, path: JsonPath, wrong: list[Flaw]) -> bool:
    if any(_overlap(path, flaw.path) for flaw in wrong):
        return False
    for size in range(len(path) + 1):
        here = value_at(wanted, path[:size])
        if op := operator(here):
            return op not in ("$any", "$not", "$judge", "$unchanged")
    return is_blank(here)


def _whole(value: Json) -> Json:
    """5.0 as 5, since JSON has one kind of number."""
    if isinstance(value, dict):
        return {key: _whole(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _gist(value: Json, shape: Shape, path: JsonPath, faulty: list[JsonPath]) -> Json:
    if isinstance(value, dict):
        form = shape.form_for(value)
        return {k: _gist(v, form.child(k), (*path, k), faulty) for k, v in value.items()}
    if isinstance(value, list):
        form = shape.form_for(value)
        return [_gist(v, form.child(i), (*path, i), faulty) for i, v in enumerate(value)]
    if not isinstance(value, str):
        return _whole(value)
    fixed = any(path[: len(p)] == p for p in faulty) or any(map(shape.keyword, _FIXES_WORDING))
    return value if fixed else ""
