"""Check one call: against its tool's schema, then against what the case expects."""

import re
from functools import cached_property

from gate.core import jsontext
from gate.core.chat import Call, JsonObject
from gate.core.jsontext import JsonPath, is_blank, path_text, show
from gate.core.kinds import FindingKind, Trait
from gate.core.trials import Finding, Tally
from gate.grading.arguments import (
    apply_settings,
    read_arguments,
    with_whole_numbers,
    without_free_text,
)
from gate.schema.flaws import Flaw, schema_flaws
from gate.schema.matchers.comparing import (
    ABSENT,
    AskJudge,
    Comparison,
    operator,
    value_at,
    written_key,
)
from gate.schema.shapes import compile_schema
from gate.suite.config.spec import ToolSettings
from gate.suite.model import ExpectedCall, OfferedTool

# A blank can satisfy these matchers, though the case's author never asked for one.
_LOOSE_MATCHERS = ("$any", "$not", "$judge", "$unchanged")


class CheckedCall:
    """A call that the model made, with its parsed arguments and its flaws against the schema."""

    def __init__(
        self, call: Call, offered: OfferedTool | None, previous: "CheckedCall | None" = None
    ) -> None:
        self.call = call
        self.name = call.name
        self.offered = offered  # None if the case offers no tool of this name
        self.previous = previous  # the call before it to the same tool
        self.arguments: JsonObject | None = None  # None if they are not a JSON object
        self.flaws: list[Flaw] = []
        self._flaws_by_expected: dict[int, list[Flaw]] = {}
        try:
            arguments = read_arguments(call.arguments)
        except ValueError as error:
            self.flaws = [_invalid_json(call.arguments, error)]
            return
        self.arguments = arguments
        if offered is None:
            return
        shape, settings = offered.shape, offered.settings
        if settings.coerce or settings.allow_extra:
            # An allowed extra field is hidden from the schema, but a case may still expect it.
            self.arguments = apply_settings(arguments, shape, ToolSettings(coerce=settings.coerce))
            arguments = apply_settings(arguments, shape, settings)
        self.flaws = schema_flaws(arguments, shape)

    @property
    def is_providers(self) -> bool:
        """Whether the provider has run it or asks to, so its tool need not be offered."""
        return self.call.hosted or self.call.kind == "mcp_approval_request"

    @property
    def is_unclassified(self) -> bool:
        """Whether it was found in a part of the reply that no codec knows."""
        return self.call.kind == "unknown"

    @property
    def only_leads_to_tools(self) -> bool:
        """Whether it is the provider's search for deferred tools, or a program that calls tools."""
        if self.call.kind.startswith("mcp"):
            return False
        is_search = self.name.startswith("tool_search")
        return self.call.hosted and (is_search or self.call.kind == "program")

    @property
    def writes(self) -> bool:
        return self.offered is not None and self.offered.settings.effect == "write"

    @cached_property
    def identity(self) -> str:
        """A digest that two calls share if they have the same tool and the same arguments."""
        if self.arguments is None:
            return jsontext.digest([self.name, self.call.arguments])
        return jsontext.digest([self.name, with_whole_numbers(self.arguments)])

    def flaws_against(self, expected: ExpectedCall, judge: AskJudge | None) -> list[Flaw]:
        """Return the flaws against both the schema and `expected`, asking the judge only once."""
        key = id(expected)
        if key not in self._flaws_by_expected:
            self._flaws_by_expected[key] = self._compare(expected, judge)
        return self._flaws_by_expected[key]

    def _compare(self, expected: ExpectedCall, judge: AskJudge | None) -> list[Flaw]:
        if self.arguments is None or (self.offered is None and not self.is_providers):
            return self.flaws
        if expected.name_only:
            return []
        if expected.arguments is None and not expected.exact:
            return self.flaws
        wanted = expected.arguments or {}
        before = self.previous.arguments if self.previous else ABSENT
        comparison = Comparison(expected.exact, before, judge)
        shape = self.offered.shape if self.offered else compile_schema({})
        actual = self.arguments
        has_schema = self.offered is not None and self.offered.tool.is_function
        if not has_schema and not expected.exact and not operator(wanted):
            # An object with no schema is compared whole, but these fields are the provider's.
            actual = {key: value for key, value in actual.items() if written_key(key) in wanted}
        wrong = comparison.flaws(wanted, actual, shape)
        invalid = [flaw for flaw in self.flaws if not _is_expected_blank(flaw, wanted, wrong)]
        # One fault gives one finding, so a value that breaks the schema is not also called wrong.
        return invalid + [flaw for flaw in wrong if not _overlaps(flaw.path, invalid)]

    def tally(self, flaws: list[Flaw]) -> Tally:
        """Count this call for the metrics. `flaws` leaves out any blank that the case asked for."""
        if self.offered is None:
            return Tally()
        invalid = [flaw for flaw in flaws if flaw.kind != FindingKind.WRONG_VALUE]
        required = self.offered.shape.form_for(self.arguments or {}).required
        tally = Tally(calls=1, required=len(required))
        if not invalid:
            tally.fitting = 1
        if self.arguments is not None:
            unfilled = [f for f in invalid if Trait.UNFILLED in f.kind.traits and len(f.path) == 1]
            tally.filled = max(0, len(required) - len(unfilled))
        return tally

    def signature(self, flaws: list[Flaw]) -> str:
        """Return a digest that ignores the order of keys, and free text that has no flaw."""
        if self.arguments is None or self.offered is None:
            return self.name
        flawed = [flaw.path for flaw in flaws]
        essentials = without_free_text(self.arguments, self.offered.shape, flawed)
        return jsontext.digest([self.name, essentials])

    def finding(self, flaw: Flaw) -> Finding:
        """Word one of this call's flaws as a finding."""
        path = path_text(flaw.path)
        general_path = re.sub(r"\[\d+\]", "[]", path) or "arguments"
        if flaw.kind == FindingKind.WRONG_VALUE:
            cause = f"{self.name}: the wrong value for {general_path}"
        else:
            cause = f"{general_path}: expected {flaw.expected}, got {flaw.family or flaw.actual}"
        return Finding(
            kind=flaw.kind,
            message=str(flaw) if path else f"arguments: {flaw}",
            path=path,
            tool=self.name,
            expected=flaw.expected,
            actual=flaw.actual,
            cause=cause,
        )


def _invalid_json(text: str, error: ValueError) -> Flaw:
    return Flaw(
        kind=FindingKind.INVALID_JSON,
        path=(),
        expected="one JSON object",
        actual=f"{show(text)} ({error})",
        family="something else",
    )


def _overlaps(path: JsonPath, flaws: list[Flaw]) -> bool:
    """Say whether any of `flaws` is at `path`, inside it or around it."""
    return any(path[: len(flaw.path)] == flaw.path[: len(path)] for flaw in flaws)


def _is_expected_blank(flaw: Flaw, wanted: JsonObject, wrong: list[Flaw]) -> bool:
    """Say whether `flaw` objects to a blank that the case itself asks for."""
    if flaw.kind != FindingKind.EMPTY_ARGUMENT or _overlaps(flaw.path, wrong):
        return False
    path = tuple(written_key(part) if isinstance(part, str) else part for part in flaw.path)
    for depth in range(len(path) + 1):
        matcher = operator(value_at(wanted, path[:depth]))
        if matcher:
            return matcher not in _LOOSE_MATCHERS
    return is_blank(value_at(wanted, path))
