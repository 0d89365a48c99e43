"""An expectation in the words that a report shows."""

from gate.core.jsontext import show
from gate.core.matchers import operator, render
from gate.suite.model import Expectation, ExpectedCall, Step


def expected_lines(step: Step) -> list[str]:
    return [
        f"{'or ' * bool(number and not index)}{line}"
        for number, way in enumerate(step.alternatives)
        for index, line in enumerate(_lines(way))
    ]


def call_text(call: ExpectedCall) -> str:
    if call.arguments is None:
        return f"{call.tool}(…)"
    if operator(call.arguments):
        return f"{call.tool}({render(call.arguments)})"
    return f"{call.tool}({', '.join(f'{k}={render(v)}' for k, v in call.arguments.items())})"


def _lines(way: Expectation) -> list[str]:
    lines = [call_text(call) for call in way.calls] or ["text, and no call"]
    if way.text:
        checks = way.text.model_dump(exclude_defaults=True)
        lines[-1] += f" ({'; '.join(f'{key} {show(v, 120)}' for key, v in checks.items())})"
    return lines
