"""What a trial keeps of its conversation, and of what it expected."""

from gate.core.chat import Call, Message
from gate.core.jsontext import clip, show
from gate.core.trials import MadeCall, TranscriptEntry
from gate.schema.matchers.comparing import data_key, operator, render
from gate.suite.cases.expectations import called_name
from gate.suite.model import Expectation, ExpectedCall, Step

MAX_STORED_TEXT = 4000
MAX_STORED_ARGUMENTS = 32_000


def stored_text(text: str) -> str:
    return clip(text, MAX_STORED_TEXT)


def stored_call(call: Call, step_number: int) -> MadeCall:
    return MadeCall(call.name, clip(call.arguments, MAX_STORED_ARGUMENTS), step_number)


def stored_messages(messages: list[Message], calls: list[MadeCall]) -> list[TranscriptEntry]:
    """Turn `messages` into their stored form. `calls` are all of their calls, in order."""
    unplaced = iter(calls)
    return [
        TranscriptEntry(
            role="tool error" if message.is_error else message.role,
            text=stored_text(message.text),
            calls=[next(unplaced) for _ in message.calls],
        )
        for message in messages
    ]


def whole_entry(message: Message) -> TranscriptEntry:
    role = "tool error" if message.is_error else message.role
    calls = [MadeCall(call.name, call.arguments) for call in message.calls]
    return TranscriptEntry(role, message.text, calls)


def expected_lines(step: Step) -> list[str]:
    """Describe what `step` expects, one call a line, with "or" before each later alternative."""
    lines: list[str] = []
    for expectation in step.alternatives:
        first, *rest = _lines(expectation)
        if lines:
            first = f"or {first}"
        lines += [first, *rest]
    return lines


def call_text(call: ExpectedCall) -> str:
    """Write an expected call as code, such as `find(id="A")`."""
    tool = called_name(call)
    if call.arguments is None or call.name_only:
        return f"{tool}(…)"
    if operator(call.arguments):
        return f"{tool}({render(call.arguments)})"
    arguments = ", ".join(
        f"{data_key(name)}={render(value)}" for name, value in call.arguments.items()
    )
    return f"{tool}({arguments})"


def _line(call: ExpectedCall) -> str:
    return f"{call_text(call)} (optional)" if call.optional else call_text(call)


def _lines(expectation: Expectation) -> list[str]:
    lines = [_line(call) for call in expectation.calls]
    if expectation.judge:
        lines.append(f"calls that meet {show(expectation.judge, 120)}")
    elif expectation.is_open:
        lines.append("any calls that are not forbidden, then text")
    elif not lines:
        lines.append("text, and no call")
    if expectation.text:
        checks = expectation.text.model_dump(exclude_defaults=True)
        described = "; ".join(f"{name} {show(value, 120)}" for name, value in checks.items())
        lines[-1] += f" ({described})"
    return lines
