"""Find values that are known to be private wherever they are quoted, whole or in part."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import unquote

from gate.privacy.named_values import unescaped
from gate.privacy.personal_data import UNSPACED, Span

_SHORTEST_VALUE = 3
_SHORTEST_PART = 10  # in letters: anything shorter turns up in other text by chance
_LONGEST_RUN = 6  # in words: so many are telling even if each is one Chinese character
_ESCAPES = (
    r"\\{1,16}u[0-9a-fA-F]{4}|\\{1,16}[nrtbf]|%[0-7][0-9A-F]|%[C-F][0-9A-F](?:%[89AB][0-9A-F])+"
)
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")


class _Word(NamedTuple):
    start: int
    end: int
    letters: str


class KnownValues:
    """Compares words alone, so that escapes, case, spacing and punctuation hide nothing."""

    def __init__(self) -> None:
        self._values: set[str] = set()
        self._parts: set[str] = set()
        self._stumps: set[str] = set()  # what may be left of a value that was cut short
        self._symbolic: set[str] = set()  # values with too few letters to be known by them

    def add(self, value: str) -> bool:
        """Remember a value, and say whether it is new."""
        if len(value) < _SHORTEST_VALUE or value in self._values:
            return False
        self._values.add(value)
        words = _words(value)
        whole = "".join(word.letters for word in words)
        if len(whole) >= _SHORTEST_VALUE or not whole.isascii():
            self._parts.add(whole)
        elif not whole.isdecimal() and value.strip():
            self._symbolic.add(value)
        for first in range(len(words)):
            for last, letters in _runs(words, first):
                is_telling = _is_telling(letters, last - first + 1)
                if is_telling:
                    self._parts.add(letters)
                if is_telling or first == 0:
                    # Shortening a text also drops the digits at its end.
                    self._stumps |= {letters, letters.rstrip("0123456789")}
        return True

    def spans(self, text: str) -> Iterator[Span]:
        for value in self._symbolic:
            yield from (Span(*match.span()) for match in re.finditer(re.escape(value), text))
        if not self._parts:
            return
        words = _words(text)
        for first, word in enumerate(words):
            for last, letters in _runs(words, first):
                end = words[last].end
                is_cut_short = letters in self._stumps and "…" in text[end : end + 4]
                if is_cut_short or letters in self._parts:
                    yield Span(word.start, end)


def is_quoted(value: str, text: str) -> bool:
    """Say whether the text has all the value's words in a row, whatever stands between them."""
    wanted = _joined(value)[0]
    if not wanted:
        return value in text
    letters, edges = _joined(text)
    start = letters.find(wanted)
    while start >= 0 and not {start, start + len(wanted)} <= edges:
        start = letters.find(wanted, start + 1)
    return start >= 0


@lru_cache(maxsize=64)
def _joined(text: str) -> tuple[str, set[int]]:
    words = [word.letters for word in _words(text)]
    return "".join(words), set(accumulate(map(len, words), initial=0))


def _runs(words: list[_Word], first: int) -> Iterator[tuple[int, str]]:
    """Join ever more words from `first` on, and give each run with its last word's place."""
    letters = ""
    for last, word in enumerate(words[first : first + _LONGEST_RUN], first):
        letters += word.letters
        yield last, letters


def _is_telling(letters: str, words: int) -> bool:
    if words >= _LONGEST_RUN:
        return True
    return len(letters) >= _SHORTEST_PART and (words > 1 or not letters.isalpha())


def _words(text: str) -> list[_Word]:
    """Split the text into words as it would read unescaped, with their places as it is written."""
    if "\\" not in text and "%" not in text:
        return [_Word(*word.span(), word[0].casefold()) for word in _WORD.finditer(text)]
    plain, places, position = [], list[int](), 0
    for escape in re.finditer(_ESCAPES, text):
        meaning = unquote(escape[0]) if escape[0].startswith("%") else unescaped(escape[0])
        plain += [text[position : escape.start()], meaning]
        places += [*range(position, escape.start()), *[escape.start()] * len(meaning)]
        position = escape.end()
    plain.append(text[position:])
    places += range(position, len(text) + 1)
    return [
        _Word(places[word.start()], places[word.end()], word[0].casefold())
        for word in _WORD.finditer("".join(plain))
    ]
