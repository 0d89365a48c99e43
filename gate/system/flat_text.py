"""Compare text with source code, whatever its quotes, wrapping, escapes and concatenation."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

_SLOT = "\0"
_SEED = 5  # characters at the edit, by which a template is first looked for
_LEAST_FIXED = 12  # characters, without which a part of a template would fit many texts
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")
_HIDDEN = re.compile(r"\[\w+:\w+\]|\[key\]|…")  # in place of masked or volatile text
_STRING_PREFIX = re.compile(r"""^\s*(?:[fru]|rf|fr)(?=["'])""", re.MULTILINE)
_GLUE = str.maketrans("", "", " \t\r\n\"'`\\+,*")
_SLOTS = re.compile(
    r"\{\{[^{}]{1,80}\}\}"
    r"|[$#]?\{\w[^{}:]{0,80}(?::[^\s{}][^{}]{0,30})?\}"
    r"|%(?:\(\w+\))?[sd]"
    r"""|(?<=["'`])\s*\+\s*(?![fr]["'])\w[\w.()\[\]]*"""
    r"""|(?<![\w.])\w[\w.()\[\]]{0,80}\s*\+\s*(?=["'`])"""
)
_COMMENT_MARKS = {
    **dict.fromkeys((".py", ".rb", ".sh"), "#"),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx", ".go", ".java"), "//"),
}


def flat(text: str) -> str:
    """Drop all that may differ between a text and the way in which code spells it."""
    text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else "", text)
    return _STRING_PREFIX.sub("", text).translate(_GLUE)


def shared_start(one: str, other: str) -> int:
    """Count the characters with which both texts begin."""
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def visible_parts(text: str, focus: int) -> tuple[list[str], int, int]:
    """Split a flat text where something was hidden, and give the focus as a part and an offset."""
    edges = [0, *(edge for match in _HIDDEN.finditer(text) for edge in match.span()), len(text)]
    spans = [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]
    if sum(end - start for start, end in spans) < _LEAST_FIXED:
        return [text], 0, focus
    index = max((n for n, (start, _) in enumerate(spans) if start <= focus), default=0)
    start, end = spans[index]
    return [text[a:b] for a, b in spans], index, max(0, min(focus, end - 1) - start)


def seeds(text: str, focus: int) -> list[tuple[int, str]]:
    """Give the short runs that begin and end at the focus of a flat text, with their offsets."""
    starts = {max(0, min(focus, len(text) - _SEED)), max(0, focus + 1 - _SEED)}
    return [(start, text[start : start + _SEED]) for start in sorted(starts)]


class FlatFile:
    """A file's flat text, which still knows its lines. With `slots`, each is one marker."""

    def __init__(self, path: Path, content: str, *, slots: bool = False) -> None:
        self.path, self.lines = path, content.split("\n")
        parts = [flat(_SLOTS.sub(_SLOT, line) if slots else line) for line in self.lines]
        self.text, self._ends = "".join(parts), list(accumulate(map(len, parts)))

    def line_at(self, offset: int) -> int:
        return bisect_right(self._ends, offset) + 1

    def is_comment(self, line: int) -> bool:
        """Whether a line is commented out. A heading in a long string is not."""
        mark = _COMMENT_MARKS.get(self.path.suffix)
        if not mark or not self.lines[line - 1].lstrip().startswith(mark):
            return False
        return "\n".join(self.lines[: line - 1]).count('"""') % 2 == 0

    def offsets_of(self, text: str) -> Iterator[int]:
        return (match.start() for match in re.finditer(re.escape(text), self.text))

    def template_offsets(self, text: str, focus: int) -> Iterator[int]:
        """Yield where the focus stands in each template whose fixed part around it fits."""
        for start, seed in seeds(text, focus):
            for at in self.offsets_of(seed):
                before = self.text[max(0, at - start - 1) : at][::-1]
                after = self.text[at : at + len(text) - start + 1]
                left = shared_start(before, text[:start][::-1])
                right = shared_start(after, text[start:])
                opens = left == start or before[left : left + 1] == _SLOT
                closes = start + right == len(text) or after[right : right + 1] == _SLOT
                if opens and closes and left + right >= _LEAST_FIXED:
                    yield at + focus - start
