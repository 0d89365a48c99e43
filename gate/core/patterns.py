"""Run a user's or a schema's regular expression, within a bound of time.

Python's `re` cannot be interrupted, so these patterns run on `regex`, which takes a timeout.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from gate.core import ecma
from gate.core.errors import NoAnswer

if TYPE_CHECKING:
    from regex import Pattern

_SECONDS = 1.0
# A pattern that has once run out of time still decides easy texts, but gives up early on hard ones.
_SECONDS_ONCE_SLOW = 0.005
_SECONDS_A_CHARACTER = 1e-6  # so that a sound pattern gets through a very long text

_PYTHON_TOKEN = re.compile(
    r"\\N\{[^}]*\}|\\.|(?P<set>\[\^?\]?(?:\\.|[^\]\\])*\])|(?P<brace>\{(?!\d*,?\d*\}))", re.DOTALL
)
_LEAST_REPEATS = re.compile(r"\\.|\{(\d+)(?:,\d*)?\}", re.DOTALL)
_MOST_REPEATS = 100_000  # the engine unrolls them, at about 300 bytes each
_Result = TypeVar("_Result")


class SlowPattern(NoAnswer):
    """A pattern ran out of time, so nobody knows whether the text matches it."""

    def __init__(self, pattern: str) -> None:
        super().__init__(
            f"the pattern `{pattern}` backtracks too much and was stopped: "
            "rewrite it so that no text can match in many ways, as it can in `(a+)+` or `(a|aa)*`"
        )
        self.pattern = pattern


def search(pattern: str, text: str) -> bool:
    """Say whether a pattern in Python's syntax matches anywhere in `text`."""
    return _python(pattern).search(text)


def substitute(pattern: str, replace: str | Callable[[Any], str], text: str) -> str:
    """Replace each match of a pattern in Python's syntax, as `re.sub` does."""
    return _python(pattern).substitute(replace, text)


def syntax_error(pattern: str) -> str | None:
    """Say what is wrong with a pattern in Python's syntax, if anything is."""
    try:
        re.compile(pattern)
        _python(pattern)
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        return str(error)
    return None


def ecma_search(pattern: str, text: str) -> bool:
    """Say whether a schema's pattern, which is ECMA-262, matches anywhere in `text`."""
    return _ecma(pattern).search(text)


def ecma_syntax_error(pattern: str) -> str | None:
    """Say what is wrong with a schema's pattern, if anything is."""
    try:
        _ecma(pattern)
    except (ValueError, OverflowError, RecursionError) as error:
        return str(error)
    return None


class _BoundedPattern:
    """A compiled pattern that remembers whether it has run out of time."""

    def __init__(self, written: str, translated: str) -> None:
        import regex

        if any(int(count or 0) > _MOST_REPEATS for count in _LEAST_REPEATS.findall(translated)):
            raise ValueError(f"it asks for more than {_MOST_REPEATS:,} repeats")
        self._written = written
        self._seconds = _SECONDS
        try:
            self._compiled: Pattern[str] = regex.compile(translated, regex.VERSION0)
        except regex.error as error:
            # The position in the message would be one in the translated pattern.
            raise ValueError(str(error).partition(" at position")[0]) from None

    # The timeout counts the CPU time of the whole process, so other threads wait meanwhile.
    def search(self, text: str) -> bool:
        match = self._run(
            lambda seconds: self._compiled.search(text, concurrent=False, timeout=seconds), text
        )
        return match is not None

    def substitute(self, replace: str | Callable[[Any], str], text: str) -> str:
        return self._run(
            lambda seconds: self._compiled.sub(replace, text, concurrent=False, timeout=seconds),
            text,
        )

    def _run(self, work: Callable[[float], _Result], text: str) -> _Result:
        try:
            return work(self._seconds + len(text) * _SECONDS_A_CHARACTER)
        except (TimeoutError, MemoryError):
            self._seconds = _SECONDS_ONCE_SLOW
            raise SlowPattern(self._written) from None


@lru_cache(maxsize=4096)
def _python(pattern: str) -> _BoundedPattern:
    return _BoundedPattern(pattern, _PYTHON_TOKEN.sub(_as_re_reads_it, pattern))


@lru_cache(maxsize=4096)
def _ecma(pattern: str) -> _BoundedPattern:
    return _BoundedPattern(pattern, ecma.translate(pattern))


def _as_re_reads_it(token: re.Match[str]) -> str:
    """Escape what is plain text to `re` and syntax to `regex`: `{e}` and `[[:alpha:]]`."""
    if token["brace"]:
        return r"\{"
    if token["set"]:
        return token[0].replace("[:", r"[\:")
    return token[0]
