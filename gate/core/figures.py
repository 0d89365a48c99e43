"""Numbers as the reports write them, and the estimate of a text's tokens."""

from collections.abc import Iterable
from fractions import Fraction

from gate.core import jsontext
from gate.core.chat import Tool


def percent(share: float | Fraction | None) -> str:
    if share is None:
        return "–"
    shown = float(share) * 100
    if share < 1:  # a suite with one failure in thousands must not read as perfect
        shown = min(shown, 99.9)
    return f"{shown:,.1f}%".replace(".0%", "%")


def points(share: float | Fraction) -> str:
    number = f"{round(float(share) * 100, 2):g}"
    return "1 point" if number == "1" else f"{number} points"


def signed_points(share: float) -> str:
    return f"{share * 100:+.1f}".replace("-", "−")


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def listed(words: list[str], most: int = 5) -> str:
    """Join the first words as code spans, and count the rest."""
    shown = [word.replace("`", "'") for word in words[:most]]
    text = ", ".join(f"`{word}`" for word in shown)
    if len(words) > most:
        text += f" and {len(words) - most:,} more"
    return text


CHARACTERS_A_TOKEN = 4  # stored baselines rely on this figure
SHORTEST_CACHED_PREFIX = 1024  # providers cache no prompt with fewer tokens


def tokens_in(text: str) -> int:
    return len(text) // CHARACTERS_A_TOKEN


def prefix_tokens(system: str, tools: Iterable[Tool]) -> int:
    """Estimate what every request repeats: the tools and the system prompt."""
    return tokens_in(jsontext.dumps([tool.sent_definition() for tool in tools]) + system)
