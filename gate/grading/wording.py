"""Describe an expectation in the words that a report shows."""

from gate.core.jsontext import show
from gate.core.matchers import data_key, operator, render
from gate.suite.expectations import called_name
from gate.suite.model import Expectation, ExpectedCall, Step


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
