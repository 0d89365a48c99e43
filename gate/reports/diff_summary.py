"""What every report says of a `diff`, which asks no model and so may claim little."""

from collections.abc import Iterator

from gate.core.figures import listed
from gate.core.judgement import Change, Judgement, TargetResult
from gate.core.kinds import ChangeKind
from gate.core.limits import Rules
from gate.core.snapshot import Piece, PieceKind
from gate.reports import tool_changes
from gate.verdict.baseline.holding import loosened_rules
from gate.verdict.rules import BreakingChange


def passing_headline(results: Judgement) -> str:
    listings = tool_changes.listings(results)
    counts = ", ".join(listing.title for listing in listings)
    if tool_changes.sentences(results, ChangeKind.BREAKING):
        return f"No rule is broken, but the tools have {counts}"
    unchecked = [target.name for target in results.targets if not was_compared(target)]
    if len(unchecked) == len(results.targets):
        return "No rule is broken, and there is nothing to compare"
    headline = f"No breaking change: {counts}" if listings else "No tool changed"
    return f"{headline} (not compared: {listed(unchecked)})" if unchecked else headline


def passing_advice(results: Judgement) -> str:
    if any(to_read(results)):
        return "No rule is broken, but read on before you merge"
    return "Only the definitions were compared: no model was asked"


def to_read(results: Judgement) -> Iterator[str]:
    for target in results.targets:
        if not was_compared(target):
            yield f"Nothing was compared for `{target.name}`: no baseline has its tools."
        yield from tool_changes.broken_callers(results, target)
    yield from dict.fromkeys(_loosened_limits(results))


def _loosened_limits(results: Judgement) -> Iterator[str]:
    """Of the rules that a `diff` applies, only the one on tokens can be loosened."""
    now = Rules(max_token_growth=results.rules.max_token_growth)
    for target in results.targets:
        if target.baseline and target.baseline.rules:
            before = Rules(max_token_growth=target.baseline.rules.max_token_growth)
            for rule in loosened_rules(before, now):
                yield f"Against the baseline, this loosens {rule}."


def limits(results: Judgement) -> Iterator[str]:
    """Say what a `diff` that passed leaves open."""
    if results.verdict != "pass":
        return
    if any(to_read(results)) or results.cautions:  # otherwise the advice says so
        yield "No model was asked."
    if tool_changes.sentences(results, ChangeKind.WORDING):
        yield "Only `toolcall-gate run` shows what the new wording does to a model's calls."
    elif any(target.changes or target.tool_changes for target in results.targets):
        yield "Only `toolcall-gate run` shows what these changes do to a model's calls."


def was_compared(target: TargetResult) -> bool:
    return BreakingChange.name in target.rules_in_force or bool(target.tool_changes)


def other_changes(target: TargetResult) -> list[Change]:
    """List the changes to anything but a tool, such as the system prompt."""
    return [c for c in target.changes if Piece.parse(c.piece).kind != PieceKind.TOOL]
