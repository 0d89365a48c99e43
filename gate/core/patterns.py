"""Run a user's or a schema's regular expression, within a bound of time.

Python's `re` cannot be interrupted, so these patterns run on `regex`, which takes a timeout.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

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
    return _BoundedPattern(pattern, translate(pattern))


def _as_re_reads_it(token: re.Match[str]) -> str:
    """Escape what is plain text to `re` and syntax to `regex`: `{e}` and `[[:alpha:]]`."""
    if token["brace"]:
        return r"\{"
    if token["set"]:
        return token[0].replace("[:", r"[\:")
    return token[0]


_Ranges = tuple[tuple[int, int], ...]

_LAST_CHARACTER = 0x10FFFF
_CLASSES: dict[str, _Ranges] = {
    "d": ((0x30, 0x39),),
    "w": ((0x30, 0x39), (0x41, 0x5A), (0x5F, 0x5F), (0x61, 0x7A)),
    "s": (
        (0x09, 0x0D),
        (0x20, 0x20),
        (0xA0, 0xA0),
        (0x1680, 0x1680),
        (0x2000, 0x200A),
        (0x2028, 0x2029),
        (0x202F, 0x202F),
        (0x205F, 0x205F),
        (0x3000, 0x3000),
        (0xFEFF, 0xFEFF),
    ),
}
_ESCAPE = (
    r"\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}"
    r"|u\{[0-9a-fA-F]+\}|x[0-9a-fA-F]{2}|U[0-9a-fA-F]{8}|[pP]\{[^}]*\}|k<\w+>|c[A-Za-z]|.)"
)
_TOKEN = re.compile(
    rf"{_ESCAPE}|\[(?:\\.|[^\]\\])*\]|\{{\d*,?\d*\}}|\(\?[aimsux]+[:)]|.", re.DOTALL
)
_SET_MEMBER = re.compile(rf"{_ESCAPE}|.", re.DOTALL)
_CLASS_ESCAPE = re.compile(r"\\(?:[dDwWsS]|[pP]\{.*)")
_ANY_CHARACTER = r"[\x00-\U0010ffff]"
_OUTSIDE_A_SET = {
    ".": r"[^\n\r\u2028\u2029]",
    "$": r"\Z",
    "{": r"\{",
    "[]": "(?!)",
    "[^]": _ANY_CHARACTER,
    r"\b": r"(?a:\b)",
    r"\B": r"(?a:\B)",
    r"\A": r"\A",
    r"\Z": r"\Z",
    r"\z": r"\Z",
}


def translate(pattern: str) -> str:
    """Return a pattern for `regex` that matches the same texts. A bad one may raise ValueError."""
    replacements = dict(_OUTSIDE_A_SET)
    pieces = []
    for token in _TOKEN.findall(pattern):
        if token.startswith("(?"):
            if "s" in token:
                replacements.pop(".", None)
            if "m" in token:
                replacements.pop("$", None)
        pieces.append(replacements.get(token) or _outside_a_set(token))
    return "".join(pieces)


def for_sampling(pattern: str) -> str:
    """Return a pattern that `re` can parse, and whose matches are likely to match `pattern`."""
    for name, example in (("Lu", "A"), ("L", "a"), ("N", "1")):
        pattern = re.sub(rf"\\p\{{{name}\w*\}}", example, pattern)
    return re.sub(r"\(\?<(?=\w)", "(?P<", pattern)


def _outside_a_set(token: str) -> str:
    if token.startswith("[") and token.endswith("]"):
        return _set(token[1:-1])
    if _CLASS_ESCAPE.fullmatch(token):
        return f"[{_escape(token)}]"
    if token.startswith(r"\k<"):
        return _back_reference(token[3:-1])
    if token.startswith("\\"):
        return _escape(token)
    return token


def _back_reference(name: str) -> str:
    """In ECMA-262, a reference to a group that took no part matches the empty text."""
    return rf"(?({name})\g<{name}>)"


def _set(body: str) -> str:
    opening = "[^" if body.startswith("^") else "["
    members = _SET_MEMBER.findall(body.removeprefix("^"))
    pieces = []
    for index, member in enumerate(members):
        neighbours = members[max(index - 1, 0) : index + 2]
        if member == "[" or (member == "-" and any(map(_CLASS_ESCAPE.fullmatch, neighbours))):
            pieces.append(f"\\{member}")
        elif member.startswith("\\"):
            pieces.append(_escape(member))
        else:
            pieces.append(member)
    return f"{opening}{''.join(pieces)}]"


def _escape(token: str) -> str:
    """Translate an escape into the form that it takes inside a set."""
    if token == "\\":
        raise ValueError("it ends with a backslash")
    letter, rest = token[1], token[2:]
    if letter in "dws":
        return _spelled(_CLASSES[letter])
    if letter in "DWS":
        return _spelled(_complement(_CLASSES[letter.lower()]))
    if letter == "c" and rest:
        return _character(ord(rest) % 32)
    if letter == "u" and "\\" in rest:
        return _character(ord(bytes.fromhex(rest.replace("\\u", "")).decode("utf-16-be")))
    if letter in "uUx" and rest:
        return _character(int(rest.strip("{}"), 16))
    if letter in "pP" and rest:
        return token
    if letter in "bfnrtv0123456789":
        return token
    return re.escape(token[1:])


def _complement(ranges: _Ranges) -> _Ranges:
    starts = [0, *(last + 1 for _, last in ranges)]
    ends = [*(first - 1 for first, _ in ranges), _LAST_CHARACTER]
    return tuple(zip(starts, ends, strict=True))


def _spelled(ranges: _Ranges) -> str:
    return "".join(f"{_character(first)}-{_character(last)}" for first, last in ranges)


def _character(code: int) -> str:
    if code > _LAST_CHARACTER:
        raise ValueError(f"there is no character U+{code:X}")
    return f"\\U{code:08x}"
