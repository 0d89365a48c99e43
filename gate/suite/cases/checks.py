"""Sum up what a case asks and requires, in a form that a baseline can keep.

A check is a token of three words: its place, its subject, and what it demands there.

    case mandatory set              case forbid:delete_* set
    1.2 call:find#1 set             1.2 argument:find#1/a56145270ce6 is:3f0c5a7be1d2

`1.2` is the second alternative of the first step. Texts, values and keys are hashed. Only the
ends of a `$range` are kept, since a wider range cannot be told from a narrower one without them.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import quote

from gate.core.chat import Json
from gate.core.jsontext import digest
from gate.schema.matchers.comparing import operator
from gate.schema.matchers.dates import read_date
from gate.suite.cases.expectations import called_name
from gate.suite.model import Case, Expectation, ExpectedCall

WHOLE_CASE = "case"
SET, ANY, OPTIONAL, ONE_OF, RANGE = "set", "any", "optional:", "is:", "range:"


class Subject(StrEnum):
    MANDATORY = "mandatory"
    CRITICAL = "critical"
    FORBID = "forbid"
    ALLOW = "allow"
    COERCE = "coerce"
    ALLOW_EXTRA = "allow_extra"
    TAG = "tag"
    CAPABILITY = "capability"
    SKIP = "skip"
    GIVEN = "given"  # what the model is told or allowed, besides the opening question
    RESULT = "result"  # what a tool is scripted to return, if a step follows
    CALL = "call"
    NO_CALL = "no_call"
    ARGUMENT = "argument"
    EXACT = "exact"
    ORDERED = "ordered"
    PARALLEL = "parallel"
    TEXT = "text"
    MAX_CALLS = "max_calls"
    SELECTION_ONLY = "selection_only"
    OPTIONAL_CALL = "optional_call"
    ANY_CALL = "any_call"
    JUDGE = "judge"
    WAITS = "waits"  # the call has `runs: false`
    TIME = "time"  # an argument's `$date` has a time of day


class Check(NamedTuple):
    place: str
    subject: str
    name: str = ""
    demand: str = SET

    @classmethod
    def parse(cls, token: str) -> "Check":
        place, _, rest = token.partition(" ")
        about, _, demand = rest.partition(" ")
        subject, _, name = about.partition(":")
        return cls(place, subject, name, demand)

    def __str__(self) -> str:
        about = f"{self.subject}:{self.name}" if self.name else self.subject
        return f"{self.place} {about} {self.demand}"


MANDATORY = str(Check(WHOLE_CASE, Subject.MANDATORY))
CRITICAL = str(Check(WHOLE_CASE, Subject.CRITICAL))
SKIPPED = str(Check(WHOLE_CASE, Subject.SKIP))


def asked_digest(case: Case) -> str:
    """Digest how the case opens. Its id, its expectations and the setup play no part."""
    history = [
        [message.role, message.text, [[call.name, call.arguments] for call in message.calls]]
        for message in case.history
    ]
    return digest([case.steps[0].user if case.steps else None, history, case.instruction])


def checks_of(case: Case) -> tuple[str, ...]:
    checks = list(_whole_case(case))
    for number, step in enumerate(case.steps, 1):
        if number > 1 and step.user is not None:
            checks.append(Check(str(number), Subject.GIVEN, "user", _hash(step.user)))
        if step.adds:
            checks.append(Check(str(number), Subject.GIVEN, "tools", _hash(list(step.adds))))
        for index, way in enumerate(step.alternatives, 1):
            checks += _expectation(f"{number}.{index}", way, is_last=number == len(case.steps))
    return tuple(sorted({str(check) for check in checks}))


def forbid_check(glob: str) -> Check:
    return Check(WHOLE_CASE, Subject.FORBID, _word(glob))


def without_range(demand: str) -> str:
    """Hash the ends of a range too. It can then be seen to change, but not to widen."""
    opening, found, ends = demand.partition(RANGE)
    return f"{opening}{ONE_OF}{_hash(ends)}" if found else demand


def admits_null(demand: str) -> bool:
    """Say whether one of a demand's values is `{$literal: null}`, which `$any` may refuse."""
    return _hash({"$literal": None}) in demand.removeprefix(ONE_OF).split(",")


def _hash(value: Json) -> str:
    return digest(value)[:12]


def _word(name: str) -> str:
    return quote(name, safe="*?[]!")


def _whole_case(case: Case) -> Iterator[Check]:
    if case.mandatory:
        yield Check(WHOLE_CASE, Subject.MANDATORY)
    if case.critical:
        yield Check(WHOLE_CASE, Subject.CRITICAL)
    if case.capability:
        yield Check(WHOLE_CASE, Subject.CAPABILITY, _hash(case.capability))
    if case.tool_choice != "auto":
        yield Check(WHOLE_CASE, Subject.GIVEN, "tool_choice", _hash(case.tool_choice))
    if case.max_calls is not None:
        yield Check(WHOLE_CASE, Subject.MAX_CALLS, demand=f"{RANGE},{case.max_calls}")
    if case.selection_only:
        yield Check(WHOLE_CASE, Subject.SELECTION_ONLY)
    # With a prompt of its own or fewer tools, a case could pass what production fails.
    if case.system.label:
        owner = "case" if case.system.label == case.id else "file"
        yield Check(WHOLE_CASE, Subject.GIVEN, "system", owner)
    if case.tool_sources:
        yield Check(WHOLE_CASE, Subject.GIVEN, "tools", _hash(list(case.tool_sources)))
    if case.params:
        yield Check(WHOLE_CASE, Subject.GIVEN, "params", _hash(case.params))
    yield from (Check(WHOLE_CASE, Subject.TAG, _hash(tag)) for tag in case.tags)
    yield from map(forbid_check, case.forbid)
    yield from (Check(WHOLE_CASE, Subject.ALLOW, _word(glob)) for glob in case.allow)
    for tool in {call.tool for call in case.expected_calls} & case.tools.keys():
        settings = case.tools[tool].settings
        for field in settings.coerce:
            yield Check(WHOLE_CASE, Subject.COERCE, f"{_word(tool)}/{_word(field)}")
        for field in settings.allow_extra:
            yield Check(WHOLE_CASE, Subject.ALLOW_EXTRA, f"{_word(tool)}/{_word(field)}")


def _expectation(place: str, way: Expectation, *, is_last: bool) -> Iterator[Check]:
    if way.judge:
        yield Check(place, Subject.JUDGE, demand=_hash(way.judge))
    if way.is_open:
        yield Check(place, Subject.ANY_CALL)
    elif not way.calls:
        yield Check(place, Subject.NO_CALL)
    if way.ordered and len(way.calls) > 1:
        yield Check(place, Subject.ORDERED, demand=_hash(list(map(called_name, way.calls))))
    if way.parallel and len(way.calls) > 1:
        yield Check(place, Subject.PARALLEL)
    seen: Counter[str] = Counter()
    # Optional calls are numbered last, so that adding one renames no other.
    for call in sorted(way.calls, key=lambda call: call.optional):
        tool = called_name(call)
        seen[tool] += 1
        name = f"{_word(tool)}#{seen[tool]}"
        yield from _call(place, name, call)
        if not is_last:
            yield Check(
                place, Subject.RESULT, name, _hash([call.result.text, call.result.is_error])
            )
    written = way.text.model_dump(exclude_defaults=True) if way.text else {}
    for key, value in written.items():
        if isinstance(value, list):
            yield from (Check(place, Subject.TEXT, f"{key}/{_hash(item)}") for item in value)
        else:
            yield Check(place, Subject.TEXT, key, _hash(value))


def _call(place: str, name: str, call: ExpectedCall) -> Iterator[Check]:
    yield Check(place, Subject.CALL, name)
    if call.optional:
        yield Check(place, Subject.OPTIONAL_CALL, name)
    if not call.runs:
        yield Check(place, Subject.WAITS, name)
    if call.name_only:
        return
    if call.exact:
        yield Check(place, Subject.EXACT, name)
    arguments = call.arguments or {}
    if operator(arguments):
        yield Check(place, Subject.ARGUMENT, name, _demand(arguments))
    else:
        yield from _arguments(place, name, arguments)


def _arguments(place: str, parent: str, expected: Json) -> Iterator[Check]:
    is_list = isinstance(expected, list)
    for key, value in enumerate(expected) if is_list else expected.items():
        name = f"{parent}/{key if is_list else _hash(key)}"
        if isinstance(value, list):
            yield Check(place, Subject.ARGUMENT, name, f"{ONE_OF}list{len(value)}")
            yield from _arguments(place, name, value)
        elif isinstance(value, dict) and not operator(value):
            yield Check(place, Subject.ARGUMENT, name, f"{ONE_OF}object")
            yield from _arguments(place, name, value)
        elif operator(value) == "$json":
            yield Check(place, Subject.ARGUMENT, name, f"{ONE_OF}json")
            yield from _arguments(place, name, [value["$json"]])
        else:
            yield Check(place, Subject.ARGUMENT, name, _demand(value))
            if _fixes_a_time(value):
                yield Check(place, Subject.TIME, name)


def _fixes_a_time(expected: Json) -> bool:
    op = operator(expected)
    if op == "$optional":
        return _fixes_a_time(expected[op])
    if op == "$one_of" and isinstance(expected[op], list):
        return all(map(_fixes_a_time, expected[op]))
    return op == "$date" and isinstance(read_date(str(expected[op])), datetime)


def _demand(expected: Json) -> str:
    op = operator(expected)
    if op == "$any":
        return ANY
    if op == "$absent":
        return OPTIONAL + ONE_OF  # nothing, or one of no values
    if op == "$optional":
        return OPTIONAL + _demand(expected[op]).removeprefix(OPTIONAL)
    if op == "$range" and isinstance(expected[op], list):
        return RANGE + ",".join("" if end is None else str(end) for end in expected[op])
    options = [expected]
    if op == "$one_of" and isinstance(expected[op], list):
        options = expected[op]
    demand = ONE_OF + ",".join(sorted({_hash(option) for option in options}))
    return OPTIONAL + demand if any(map(_may_be_left_out, options)) else demand


def _may_be_left_out(expected: Json) -> bool:
    op = operator(expected)
    if op == "$one_of" and isinstance(expected[op], list):
        return any(map(_may_be_left_out, expected[op]))
    return expected is None or op in ("$absent", "$optional", "$not")
