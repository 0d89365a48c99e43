"""Warn of an import that worked, but whose cases are probably not what the user wanted."""

import re
from collections.abc import Iterator

from gate.core.chat import Json, JsonObject
from gate.core.errors import Problem
from gate.core.figures import counted, listed
from gate.importing.sample import steps_of

_PLACEHOLDER = re.compile(r"\{\{ *[^\W\d][\w.]* *\}\}|\{[^\W\d][\w.]*\}")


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
    found = _PLACEHOLDER.search("\n".join(text for text in texts if isinstance(text, str)))
    return found[0] if found else None
