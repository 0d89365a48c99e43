"""Estimate what a tool list costs in every request, and how that has grown."""

from statistics import median

from gate.core import jsontext
from gate.core.pieces import Piece, PieceKind
from gate.core.results import Setup, TargetResult, ToolTokens
from gate.core.tokens import CHARACTERS_A_TOKEN

_MOST_NAMED = 5
# Outside these, the usage is not that of the tools: they are deferred, or it is not reported.
_LEAST_SCALE, _MOST_SCALE = 0.4, 2.5


def tool_tokens(target: TargetResult, old: Setup | None) -> ToolTokens | None:
    now = sizes_of(target.setup)
    if not now:
        return None
    measured = _measured_scale(target, sum(now.values()))

    def tokens(characters: int) -> int:
        return round(characters / CHARACTERS_A_TOKEN * (measured or 1))

    def largest(sizes: dict[str, int]) -> dict[str, int]:
        names = sorted(sizes, key=lambda name: -sizes[name])[:_MOST_NAMED]
        return {name: tokens(sizes[name]) for name in names if tokens(sizes[name]) > 0}

    found = ToolTokens(len(now), tokens(sum(now.values())), heaviest=largest(now))
    found.is_calibrated = measured is not None
    if old and (before := sizes_of(old)):
        found.before = tokens(sum(before.values()))
        for change in target.tool_changes:
            if change.renamed_to:
                before[change.renamed_to] = before.get(change.tool, 0)
        found.grown = largest({name: size - before.get(name, 0) for name, size in now.items()})
    return found


def sizes_of(setup: Setup) -> dict[str, int]:
    """Count the characters that each of the target's own tools sends."""
    return {
        label: len(jsontext.dumps({k: v for k, v in definition.items() if k != "annotations"}))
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
