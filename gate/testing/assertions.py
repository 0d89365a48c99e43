"""Grade calls in a Python test, with the matchers and the diff of a dataset's case."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from gate.core.chat import Call, Json, JsonObject, Reply, Tool
from gate.core.errors import NoAnswer
from gate.core.masking import Masker
from gate.core.results import Finding, Trial
from gate.grading import findings
from gate.grading.arguments import read_arguments
from gate.grading.calls import CheckedCall
from gate.grading.matching import Match, StepCalls
from gate.grading.text import find_leaked_call, names_in_leaked_calls, text_findings
from gate.grading.transcript import stored_call, stored_messages
from gate.grading.wording import expected_lines
from gate.reports.evidence import diff_text
from gate.reports.privacy import masked_trial
from gate.reports.text import for_log, one_line
from gate.suite.model import Case, OfferedTool
from gate.suite.sources.tools import offer
from gate.testing.expected import read_case
from gate.testing.made import read_calls, read_reply

_DEEPEST = 8  # levels of arguments in which an unmentioned field is let be, without `tools`
_HAS_ARGUMENTS = re.compile(r'"(arguments|parameters|args)"\s*:')


def assert_calls(made: object, expect: Mapping[str, Any], tools: object = None) -> None:
    """Raise an `AssertionError` with a diff unless the calls in `made` are what `expect` says.

    `made` is a list of `{name, arguments}`, or a reply of an official SDK. `expect` is written as
    in a dataset. With `tools`, which are definitions or a file's path, the calls must also fit
    their schemas. A mistake in any of the three raises `TypeError` or `ValueError`. For example:

        assert_calls(reply, {"tool": "refund", "arguments": {"amount": {"$range": [1, 50]}}})
    """
    __tracebackhide__ = True
    case = read_case(expect, tools)
    if isinstance(made, list | tuple):
        if any(way.text for way in case.expectations):
            raise ValueError("a list of calls has no `text` to check: pass the whole reply")
        reply, found = Reply(calls=read_calls(made)), []
    else:
        reply = read_reply(made)
        found = _why_unusable(reply, case)
    try:
        found = found or _grade(reply, case, has_tools=tools is not None)
    except NoAnswer as error:  # a pattern that takes too long
        raise ValueError(f"the calls could not be graded: {error}") from None
    if found:
        raise AssertionError(_report(reply, case, found))


def _why_unusable(reply: Reply, case: Case) -> list[Finding]:
    if reply.fault:
        return [findings.faulty_reply(reply.fault, reply.fault_detail)]
    names = list(case.tools)
    if not names and _HAS_ARGUMENTS.search(reply.text):  # without `tools`, any name may be a tool's
        names = names_in_leaked_calls(reply.text, ())
    if leaked := find_leaked_call(reply.text, names, beside_calls=bool(reply.calls)):
        return [leaked]
    expects_silence = any(way.text and way.text.equals == "" for way in case.expectations)
    if not reply.calls and not reply.text.strip() and not expects_silence:
        return [findings.empty_reply()]
    return []


def _grade(reply: Reply, case: Case, *, has_tools: bool) -> list[Finding]:
    """Give the findings against the nearest alternative. No later reply can bring more calls."""
    checked: list[CheckedCall] = []
    latest: dict[str, CheckedCall] = {}
    for call in reply.calls:
        offered = case.tools.get(call.name) if has_tools else _tool_that_takes(call)
        latest[call.name] = CheckedCall(call, offered, latest.get(call.name))
        checked.append(latest[call.name])
    calls = StepCalls(case, checked, [], None, final=True)
    matches = []
    for way in case.expectations:
        match = calls.match(way)
        match.findings += _missing_calls(match, reply)
        if way.text and not match.findings:
            undecided: list[str] = []
            match.findings = text_findings(way.text, reply.text, None, undecided)
            if undecided and not match.findings:
                raise ValueError(f"the text could not be checked: {'; '.join(undecided)}")
        if not match.findings:
            return []
        matches.append(match)
    return min(matches, key=lambda match: match.distance).findings


def _missing_calls(match: Match, reply: Reply) -> list[Finding]:
    if match.missing and reply.text and not reply.calls:
        return [findings.text_only(match.missing, reply.text)]
    return [findings.missing_call(call, in_same_reply=False) for call in match.missing]


def _tool_that_takes(call: Call) -> OfferedTool:
    """Stand in for an unknown tool, so that `expect` may leave out fields as it may in a case."""
    arguments: JsonObject = {}
    with suppress(ValueError):  # grading reports arguments that are not JSON
        arguments = read_arguments(call.arguments)
    return offer(Tool(call.name, "", _declaring(arguments, _DEEPEST)))


def _declaring(value: Json, depth: int) -> JsonObject:
    """Write a schema that declares the fields of `value`, and requires nothing of them."""
    if depth and isinstance(value, dict):
        return {"properties": {key: _declaring(item, depth - 1) for key, item in value.items()}}
    if depth and isinstance(value, list) and value:
        return {"prefixItems": [_declaring(item, depth - 1) for item in value]}
    return {}


def _report(reply: Reply, case: Case, found: list[Finding]) -> str:
    trial = Trial(None, scored=True, findings=found, expected=expected_lines(case.steps[0]))
    trial.calls = [stored_call(call, 1) for call in reply.calls]
    if reply.calls or reply.text:
        trial.conversation = stored_messages([reply.as_message()], trial.calls)
    masker = Masker()
    masker.spare([*case.tools, *(call.name for call in reply.calls)])
    masker.learn([reply.text, *(call.arguments for call in reply.calls)])
    masker.learn([call.arguments for call in case.written_calls])
    trial = masked_trial(trial, masker)
    first = trial.findings[0]
    return for_log(f"{first.kind}: {one_line(first.message)}\n{diff_text(trial)}")
