"""The kinds of case that each tool deserves, as briefs for a model to write."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from gate.core.chat import JsonObject
from gate.core.contradictions import contradiction_at
from gate.core.jsontext import dumps
from gate.suite.model import OfferedTool

_MOST_OF_AN_ENUM = 12


@dataclass(frozen=True, slots=True)
class Brief:
    """Describes one case for a model to draft, and what the draft must look like."""

    tool: OfferedTool
    name: str
    task: str
    calls: bool = True
    values: JsonObject = field(default_factory=dict)  # arguments that the draft must have
    without: tuple[str, ...] = ()  # arguments that it must not have

    @property
    def id(self) -> str:
        return f"{self.tool.tool.name}/{self.name}"


def briefs(offered: OfferedTool, others: list[OfferedTool]) -> Iterator[Brief]:
    form = offered.shape.forms[0]
    yield Brief(offered, "plain", "It plainly needs this tool, and gives every detail.")
    if optional := tuple(key for key in form.declared if key not in form.required):
        task = f"It gives the required details, and says nothing of: {', '.join(optional)}."
        yield Brief(offered, "omitted-options", task, without=optional)
    if form.required:
        key = form.required[0]
        task = f"It needs this tool but leaves out {key}, so that the assistant must ask."
        yield Brief(offered, f"missing-{key}", task, calls=False)
    for key in form.declared:
        if contradiction_at(offered.shape, key):
            continue
        shape = form.child(key)
        members = [
            value for values in shape.keyword("enum") for value in values if value is not None
        ]
        for value in members[:_MOST_OF_AN_ENUM]:
            yield Brief(
                offered,
                f"{key}-{value}",
                f"It makes clear that {key} is {dumps(value)}.",
                values={key: value},
            )
        types = {kind for each in shape.forms if each.keyword("type") for kind in each.types}
        if {"date", "date-time"} & {*shape.keyword("format")} or "date" in key.lower().split("_"):
            yield Brief(
                offered,
                f"odd-{key}",
                f"It writes {key} in an unusual but clear way, with the year.",
            )
        elif "integer" in types and not members:
            yield Brief(offered, f"odd-{key}", f"It writes {key} in words, or with separators.")
    if neighbour := max(others, key=lambda other: _likeness(offered, other), default=None):
        near = f"{neighbour.tool.name} ({neighbour.tool.description})"
        yield Brief(
            offered,
            f"not-{neighbour.tool.name}",
            f"It needs this tool, though it sounds a little like a job for {near}.",
        )
    yield Brief(
        offered,
        "no-tool",
        "It is on this tool's subject, but is small talk that needs no tool.",
        calls=False,
    )


def _likeness(one: OfferedTool, other: OfferedTool) -> float:
    first, second = (
        f"{t.tool.name} {t.tool.description} {t.shape.forms[0].declared}".lower().split()
        for t in (one, other)
    )
    return SequenceMatcher(None, first, second).ratio()
