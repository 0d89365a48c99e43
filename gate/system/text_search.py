"""Find where a line of text stands in some files, however they quote, wrap or fill it."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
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
