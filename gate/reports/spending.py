"""What a run and its tool list cost, in sentences."""

from collections.abc import Iterator

from gate.core.baseline import Spending
from gate.core.figures import counted, listed, percent
from gate.core.judgement import Judgement, TargetResult, ToolTokens

# Smaller moves than these, as shares of the baseline's figure, come and go by chance.
_TOKEN_NOISE, _LATENCY_NOISE = 0.03, 0.25


def spent(target: TargetResult) -> str:
    """Say in one line what the run used, beside the baseline's figures where they differ."""
    if not target.spending:
        return ""
    tokens, latency = f"{_tokens(target.spending):,}", f"{target.spending.latency_ms:,}"
    compared = target.compared
    if compared and compared.spending_before and compared.spending_now:
        before, now = compared.spending_before, compared.spending_now
        tokens = _move(_tokens(before), _tokens(now), _TOKEN_NOISE) or tokens
        latency = _move(before.latency_ms, now.latency_ms, _LATENCY_NOISE) or latency
    parts = [_requests(target)]
    if _tokens(target.spending):
        parts.append(f"{tokens} tokens a trial")
    if cached := sum(trial.usage.cached_tokens for trial in target.trials() if trial.requests):
        parts.append(f"{cached:,} tokens in all from the prompt cache")
    parts.append(f"{latency} ms median")
    return " · ".join(parts)


def money(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 else f"${amount:.4f}"


def replay_remarks(target: TargetResult) -> Iterator[str]:
    if replayed := sum(trial.replayed for trial in target.trials()):
        total = replayed + sum(trial.requests for trial in target.trials())
        yield f"{replayed:,} of {total:,} replies were replayed from the cache."


def _requests(target: TargetResult) -> str:
    for_blame = target.blame.requests if target.blame else 0
    text = counted(sum(trial.requests for trial in target.trials()) + for_blame, "request")
    asides = sum(trial.app.side_requests for trial in target.trials() if trial.app)
    shares = {"for blame": for_blame, "for the app's own guardrails, routers and the like": asides}
    if parts := [f"{number:,} {purpose}" for purpose, number in shares.items() if number]:
        text += f" ({', '.join(parts)})"
    return f"{text}, {money(target.cost)}" if target.cost else text


def _tokens(spending: Spending) -> int:
    return spending.input_tokens + spending.output_tokens


def _move(before: int, now: int, noise: float) -> str:
    if not before or abs(now - before) / before < noise:
        return ""
    return f"{before:,} → {now:,}"


_MOST_IN_A_LINE = 3


def is_news(results: Judgement, target: TargetResult) -> bool:
    """Tell whether the size of the tool list earns a line in the comment."""
    tokens = target.tool_tokens
    return tokens is not None and (
        results.is_diff or tokens.total > (tokens.before or tokens.total)
    )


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
