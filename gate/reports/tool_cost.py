"""What the tool list adds to every request, in words. Every figure here is an estimate."""

from gate.core.figures import counted, listed, percent
from gate.core.judgement import Judgement, TargetResult, ToolTokens

_MOST_IN_A_LINE = 3


def is_news(results: Judgement, target: TargetResult) -> bool:
    """Tell whether the size of the tool list earns a line in the comment."""
    tokens = target.tool_tokens
    return tokens is not None and (results.is_diff or tokens.before not in (None, tokens.total))


def line(target: TargetResult) -> str:
    """Give the size, its growth and the heaviest tools in one line."""
    tokens = target.tool_tokens
    if not tokens:
        return ""
    parts = [size(tokens)]
    if tokens.grown and tokens.tools > 1:
        parts.append(f"Grew most: {_named(tokens.grown, '+')}.")
    if tokens.heaviest and tokens.tools > 1:
        parts.append(f"Heaviest: {_named(tokens.heaviest, '')}.")
    return " ".join(parts)


def size(tokens: ToolTokens) -> str:
    return (
        f"Tool list: an estimated {counted(tokens.total, 'token')} a request "
        f"for {counted(tokens.tools, 'tool')}{_growth(tokens)}."
    )


def basis(tokens: ToolTokens) -> str:
    if tokens.is_calibrated:
        return "Estimated from the definitions, and scaled to the usage that this run measured."
    return "Estimated from the length of the definitions alone."


def _growth(tokens: ToolTokens) -> str:
    if not tokens.before:
        return ""
    moved = tokens.total - tokens.before
    if not moved:
        return ", as before"
    share = abs(moved) / tokens.before
    amount = percent(share)
    if share < 0.001:
        amount = "under 0.1%"
    return f", {'up' if moved > 0 else 'down'} {amount} from {tokens.before:,}"


def _named(sizes: dict[str, int], sign: str) -> str:
    first = list(sizes.items())[:_MOST_IN_A_LINE]
    return ", ".join(f"{listed([name])} ({sign}{tokens:,})" for name, tokens in first)
