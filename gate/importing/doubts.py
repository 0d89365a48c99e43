"""Warn of an import that worked, but whose cases are probably not what the user wanted."""

import re
from collections.abc import Iterator

from gate.core.chat import Json, JsonObject
from gate.core.errors import Problem
from gate.core.figures import counted, listed
from gate.importing.sample import steps_of

_PLACEHOLDER = re.compile(r"\{\{ *[^\W\d][\w.]* *\}\}|\{[^\W\d][\w.]*\}")
_CODE = re.compile(
    r"```\w*(?P<block>.*?)```|`(?P<span>[^`\n]+)`"
    r"|\\[A-Za-z]+\*?(?:\[[^\]\n]*\]|\{[^{}\n]*\})+|\^\{\w+\}|\b[A-Za-z]_\{\w+\}"  # LaTeX
    r"|\$\{[A-Z_]+\}"  # a shell's variable
    r"""|\bf"[^"\n]*"|\bf'[^'\n]*'|\b(?:import|const|let|var) \{\w+\}""",
    re.DOTALL,
)


def doubts(cases: list[JsonObject], usable: int, skipped: int) -> Iterator[Problem]:
    if skipped > usable:
        yield Problem(
            f"under half of the entries could be kept: {usable:,} of {usable + skipped:,}",
            "read why the others were skipped, and check the format",
        )
    if not any(_names_a_tool(step.get("expect")) for case in cases for step in steps_of(case)):
        yield Problem(
            "none of the cases expects a call",
            "if the source has calls, they were not found; a model that never calls would pass",
        )
    unfilled = {case["id"]: found for case in cases if (found := _placeholder_in(case))}
    if unfilled:
        yield Problem(
            f"an unfilled placeholder, such as `{next(iter(unfilled.values()))}`, is in the "
            f"prompt of {counted(len(unfilled), 'case')}: {listed(list(unfilled))}",
            "the model will get it as it stands, so write the real value in its place",
        )


def _names_a_tool(expect: Json) -> bool:
    if not isinstance(expect, dict):
        return False
    if expect.get("tool") or expect.get("calls"):
        return True
    return any(_names_a_tool(way) for way in expect.get("any_of", ()))


def _placeholder_in(case: JsonObject) -> str | None:
    texts = [case.get("prompt"), *(step.get("user") for step in steps_of(case)), case.get("system")]
    prose = (_CODE.sub(_unless_code, text) for text in texts if isinstance(text, str))
    found = _PLACEHOLDER.search("\n".join(prose))
    return found[0] if found else None


def _unless_code(code: re.Match[str]) -> str:
    """Drop code, whose braces are its own, but keep a placeholder that stands for the code."""
    inside = (code["block"] or code["span"] or "").strip()
    return inside if _PLACEHOLDER.fullmatch(inside) else " "
