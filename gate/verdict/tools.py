"""Compare a target's tools with the baseline's: how each changed, and what they cost in tokens."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from gate.core import jsontext
from gate.core.chat import OUTPUT_SCHEMA, JsonObject, Tool
from gate.core.figures import CHARACTERS_A_TOKEN
from gate.core.judgement import TargetResult, ToolChange, ToolTokens
from gate.core.snapshot import Piece, PieceKind, Snapshot
from gate.protocols.vendors import PROTOCOLS
from gate.verdict.baseline.snapshots import comparable_setup, unrecorded_outputs
from gate.verdict.compatibility.differences import additive, breaking
from gate.verdict.compatibility.providers import refusals
from gate.verdict.compatibility.tools import Definitions, tool_change, tool_changes

_MOST_NAMED = 5
_UNSENT = ("annotations", OUTPUT_SCHEMA)
# Outside these, the usage is not that of the tools: they are deferred, or it is not reported.
_LEAST_SCALE, _MOST_SCALE = 0.4, 2.5


def tool_tokens(target: TargetResult, old: Snapshot | None) -> ToolTokens | None:
    now = sizes_of(target.setup)
    if not now:
        return None
    measured = _measured_scale(target, sum(now.values()))

    def tokens(characters: int) -> int:
        return round(characters / CHARACTERS_A_TOKEN * (measured or 1))

    def largest(sizes: dict[str, int]) -> dict[str, int]:
        names = sorted(sizes, key=lambda name: -sizes[name])[:_MOST_NAMED]
        return {name: tokens(sizes[name]) for name in names if tokens(sizes[name]) > 0}

    total, is_calibrated = tokens(sum(now.values())), measured is not None
    found = ToolTokens(len(now), total, heaviest=largest(now), is_calibrated=is_calibrated)
    before = sizes_of(old) if old else {}
    if not before:
        return found
    renamed = {c.renamed_to: before.get(c.tool, 0) for c in target.tool_changes if not c.path}
    earlier = before | renamed
    grown = largest({name: size - earlier.get(name, 0) for name, size in now.items()})
    return replace(found, before=tokens(sum(before.values())), grown=grown)


def sizes_of(setup: Snapshot) -> dict[str, int]:
    """Count the characters that each of the target's own tools sends."""
    return {
        label: len(jsontext.dumps({k: v for k, v in definition.items() if k not in _UNSENT}))
        for label, definition in setup.tools.items()
        if not Piece.of_tool(label).owner
    }


def _measured_scale(target: TargetResult, characters: int) -> float | None:
    """Compare the estimate with the input of a usual trial that took one request."""
    single = (trial for trial in target.trials() if trial.requests + trial.replayed == 1)
    inputs = [trial.usage.input_tokens for trial in single if trial.usage.input_tokens]
    if not inputs:
        return None
    prompt = "\n".join(target.setup.system.get(PieceKind.SYSTEM, []))
    scale = median(inputs) * CHARACTERS_A_TOKEN / (characters + len(prompt))
    return scale if _LEAST_SCALE <= scale <= _MOST_SCALE else None


def with_tools_compared(target: TargetResult, old: Snapshot | None) -> TargetResult:
    if old and target.baseline:
        before, now = _changed_tools(target, old)
        changes = [*_newly_refused(old, now, target.setup.protocol), *tool_changes(before, now)]
        gain = additive("has an output schema that was not on record")
        described = unrecorded_outputs(target.baseline.setup, target.setup)
        changes += [tool_change(label, gain) for label in described]
        target = replace(target, tool_changes=changes)
    return replace(target, tool_tokens=tool_tokens(target, old))


def _newly_refused(old: Snapshot, changed: Definitions, protocol: str) -> Iterator[ToolChange]:
    """What the baseline's tools had already is no news, since someone puts up with it."""
    if protocol not in PROTOCOLS:
        return
    found = [
        (label, refusal)
        for label, each in changed.items()
        for refusal in refusals(Tool.from_definition(each), protocol)
    ]
    tools = map(Tool.from_definition, old.tools.values() if found else ())
    known = {refusal for tool in tools for refusal in refusals(tool, protocol)}
    for label, refusal in found:
        if refusal not in known:
            yield tool_change(label, breaking(f"has {refusal.what}, which `{protocol}` refuses"))


def comparable_tools(target: TargetResult) -> Snapshot | None:
    """Give the baseline's setup, unless one side has no tools on record to compare."""
    if not target.baseline or not target.baseline.setup.digests:
        return None
    if target.setup.is_apps and not target.setup.system:
        return None
    return comparable_setup(target.baseline, target.setup)


def _changed_tools(
    target: TargetResult, old: Snapshot
) -> tuple[dict[str, JsonObject], dict[str, JsonObject]]:
    """Give the old and the new definitions of the tools that are listed as changed."""
    changed = {change.piece for change in target.changes}
    before, now = (
        {label: each for label, each in tools.items() if str(Piece.of_tool(label)) in changed}
        for tools in (old.tools, target.setup.tools)
    )
    return before, now
