"""Find a text in files, however it is wrapped, quoted or escaped there."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from gate.core.run import SourceLine
from gate.system.files import display

_SLOT = re.compile(r"\{\{[^{}]*\}\}")
_WRAP = r"(?:\s|\\(?=\s))+"  # YAML may end or begin a wrapped line with a backslash
_LARGEST_FILE = 16 * 2**20
_LEAST_FIXED = 4  # characters outside its slots, without which a template would fit any text


def find_text(text: str, files: Iterable[Path], first_line: int = 1) -> SourceLine | None:
    """Return the place of `text`, or None. Files that cannot be read are passed over.

    A match from `first_line` on is preferred, then a line that holds nothing else, then the
    earlier file.
    """
    text = text.strip()
    if not text:
        return None
    found = []
    for path in files:
        with suppress(OSError):
            if path.is_file() and path.stat().st_size <= _LARGEST_FILE:
                content = path.read_text("utf-8-sig", "replace")
                for line, is_whole in _matches(text, content):
                    rank = (line < first_line, not is_whole)
                    found.append((rank, SourceLine(display(path), line)))
    return min(found, key=lambda each: each[0])[1] if found else None


def _matches(text: str, content: str) -> Iterator[tuple[int, bool]]:
    """Yield the number of each line on which the text begins, and whether it is all of the line."""
    lines = content.split("\n")
    escaped = [json.dumps(text, ensure_ascii=ascii_only)[1:-1] for ascii_only in (False, True)]
    spellings = dict.fromkeys([text, *escaped, text.replace("'", "''")])
    pattern = "|".join(_WRAP.join(map(re.escape, each.split())) for each in spellings)
    number, position = 1, 0
    for match in re.finditer(pattern, content):
        number += content.count("\n", position, match.start())
        position = match.start()
        yield number, _is_all_of(lines[number - 1], match[0])
    for number, line in enumerate(lines, 1):
        if "{{" in line and _fills(_value_on(line), text):
            yield number, False


def _value_on(line: str) -> str:
    """Strip the key and quotes that YAML or JSON may have put around a prompt."""
    return re.sub(r"""^\s*(?:"?system"?:\s*["']?)?|["']?,?\s*$""", "", line)


def _is_all_of(line: str, matched: str) -> bool:
    before, _, after = line.partition(matched)
    return re.fullmatch(r"""\s*("?\w+"?:\s*)?["']?""", before) is not None and not after.strip(
        " \r\"',"
    )


def _fills(template: str, text: str) -> bool:
    """Whether `text` is the template, or one of its sentences, with each `{{slot}}` filled."""
    for part in (template, *re.split(r"(?<=[.!?]) ", template)):
        fixed = _SLOT.split(part)
        if len(fixed) > 1 and len("".join(fixed)) >= _LEAST_FIXED and _holds_in_order(text, fixed):
            return True
    return False


def _holds_in_order(text: str, fixed: list[str]) -> bool:
    if not text.startswith(fixed[0]):
        return False
    rest = text.removeprefix(fixed[0])
    for part in filter(None, fixed[1:-1]):
        _, found, rest = rest.partition(part)
        if not found:
            return False
    return rest.endswith(fixed[-1])


_HOLE = "\0"
_SEED = 5  # characters at the edit, by which a template is first looked for
_LEAST_OF_A_PART = 12  # characters, without which a part of a template would fit many texts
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
    if sum(end - start for start, end in spans) < _LEAST_OF_A_PART:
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
        parts = [flat(_SLOTS.sub(_HOLE, line) if slots else line) for line in self.lines]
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
                opens = left == start or before[left : left + 1] == _HOLE
                closes = start + right == len(text) or after[right : right + 1] == _HOLE
                if opens and closes and left + right >= _LEAST_OF_A_PART:
                    yield at + focus - start
