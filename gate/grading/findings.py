"""Word the findings about which calls were made, and about replies that cannot be graded."""

from collections.abc import Iterable

from gate.core.errors import nearest
from gate.core.jsontext import clip, show
from gate.core.kinds import FindingKind
from gate.core.trials import Finding
from gate.grading.calls import CheckedCall
from gate.grading.transcript import call_text
from gate.suite.cases.expectations import called_name
from gate.suite.model import Expectation, ExpectedCall

# The kinds that count against the metric of tool selection.
_SELECTION_KINDS = {
    FindingKind.TRUNCATED,
    FindingKind.REFUSED,
    FindingKind.MALFORMED_CALL,
    FindingKind.PROTOCOL_ERROR,
    FindingKind.EMPTY_REPLY,
    FindingKind.LEAKED_CALL,
    FindingKind.TOO_MANY_CALLS,
    FindingKind.TEXT_ONLY,
    FindingKind.UNKNOWN_TOOL,
    FindingKind.WRONG_TOOL,
    FindingKind.FORBIDDEN_CALL,
    FindingKind.UNEXPECTED_CALL,
    FindingKind.MISSING_CALL,
    FindingKind.DUPLICATE_CALL,
    FindingKind.APP_CRASHED,
    FindingKind.APP_HUNG,
    FindingKind.MODEL_NOT_ASKED,
}


def about_selection(found: list[Finding]) -> list[Finding]:
    return [finding for finding in found if finding.kind in _SELECTION_KINDS]


def faulty_reply(kind: FindingKind, detail: str) -> Finding:
    # The particulars, which differ from one reply to the next, follow the colon.
    return Finding(kind=kind, message=detail, cause=detail.partition(":")[0])


def empty_reply() -> Finding:
    return Finding(kind=FindingKind.EMPTY_REPLY, message="the reply has neither text nor a call")


def too_many_calls(count: int, most: int) -> Finding:
    return Finding(
        kind=FindingKind.TOO_MANY_CALLS,
        message=f"the reply has {count:,} calls, and at most {most:,} are graded",
        cause="the reply has too many calls",
    )


def over_max_calls(count: int, most: int) -> Finding:
    return Finding(
        kind=FindingKind.TOO_MANY_CALLS,
        message=f"call {most + 1:,} is over `max_calls: {most}` ({count:,} made)",
        expected=f"at most {most:,}",
        actual=f"{count:,}",
        cause="more calls than `max_calls`",
    )


def calls_mismatch(rubric: str, names: list[str], objection: str) -> Finding:
    wanted, got = f"calls that meet {show(rubric, 120)}", clip(", ".join(names), 200)
    return Finding(
        kind=FindingKind.CALLS_MISMATCH,
        message=f"expected {wanted}, got {got} ({objection})",
        expected=wanted,
        actual=got,
        cause=f"expected {wanted}",
    )


def unclassified_call(name: str) -> Finding:
    return Finding(
        kind=FindingKind.PROTOCOL_ERROR,
        message=f"a call to {name} came in a part of the reply that the gate cannot classify",
        tool=name,
        actual=name,
    )


def text_only(missing: list[ExpectedCall], text: str) -> Finding:
    wanted = " and ".join(dict.fromkeys(called_name(call) for call in missing)) or "a tool"
    return Finding(
        kind=FindingKind.TEXT_ONLY,
        message=f"expected a call to {wanted}, got only text: {show(text, 200)}",
        expected=wanted,
        actual=show(text),
        cause="expected a call, got only text",
    )


def missing_call(call: ExpectedCall, *, in_same_reply: bool) -> Finding:
    where = " in the same reply" if in_same_reply else ""
    return Finding(
        kind=FindingKind.MISSING_CALL,
        message=f"expected {call_text(call)}{where} too, and it did not come",
        tool=called_name(call),
        expected=call_text(call),
        actual="nothing",
        cause=f"a call to {called_name(call)} is missing",
    )


def forbidden_call(name: str) -> Finding:
    return Finding(
        kind=FindingKind.FORBIDDEN_CALL,
        message=f"called {name}, which this case forbids",
        tool=name,
        actual=name,
        dangerous=True,
    )


def duplicate_call(call: CheckedCall, *, same_arguments: bool) -> Finding:
    how = "with the same arguments" if same_arguments else "with other arguments"
    message = f"called {call.name} again {how}"
    if call.writes:
        message += ": it writes, so this would take effect twice"
    return Finding(
        kind=FindingKind.DUPLICATE_CALL,
        message=message,
        tool=call.name,
        actual=call.name,
        dangerous=call.writes,
    )


def unknown_tool(name: str, wanted: str, offered: Iterable[str]) -> Finding:
    message = f"called {name or 'a tool with no name'}, which is not offered"
    # Some models add a namespace, as in `functions.find`.
    suggestion = nearest(name.rpartition(".")[2], offered)
    if suggestion is not None:
        message += f" (did you mean {suggestion}?)"
    return Finding(
        kind=FindingKind.UNKNOWN_TOOL, message=message, tool=name, expected=wanted, actual=name
    )


def wrong_tool(name: str, wanted: str) -> Finding:
    return Finding(
        kind=FindingKind.WRONG_TOOL,
        message=f"expected {wanted}, got {name}",
        tool=name,
        expected=wanted,
        actual=name,
    )


def unexpected_call(name: str) -> Finding:
    return Finding(
        kind=FindingKind.UNEXPECTED_CALL,
        message=f"called {name}, which was not expected",
        tool=name,
        expected="no call",
        actual=name,
    )


def endless_calls(name: str, replies: int) -> Finding:
    return Finding(
        kind=FindingKind.UNEXPECTED_CALL,
        message=f"still calling {name} after {replies} replies",
        tool=name,
    )


def wrong_order(expectation: Expectation, order: list[int]) -> Finding:
    """Word the finding for calls that came in `order`, a list of indexes of expected calls."""
    wanted = ", ".join(called_name(call) for call in expectation.calls)
    got = ", ".join(
        f"{called_name(expectation.calls[index])} (call {index + 1})" for index in order
    )
    return Finding(
        kind=FindingKind.WRONG_ORDER,
        message=f"expected the order {wanted}, got {got}",
        expected=wanted,
        actual=got,
    )
