"""Estimate tokens without a tokenizer. Every model counts them in its own way."""

from collections.abc import Iterable

from gate.core import jsontext
from gate.core.chat import Tool

CHARACTERS_A_TOKEN = 4  # stored baselines rely on this figure
SHORTEST_CACHED_PREFIX = 1024  # providers cache no prompt with fewer tokens


def tokens_in(text: str) -> int:
    return len(text) // CHARACTERS_A_TOKEN


def prefix_tokens(system: str, tools: Iterable[Tool]) -> int:
    """Estimate what every request repeats: the tools and the system prompt."""
    return tokens_in(jsontext.dumps([tool.sent_definition() for tool in tools]) + system)
