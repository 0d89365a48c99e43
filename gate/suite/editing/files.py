"""Change values in a user's file, and leave every other byte as it is.

>>> edited("tool: 'a'  # why\\n", "cases.yaml", [SetValue(("tool",), "b")])
"tool: 'b'  # why\\n"
"""

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache

from gate.core.errors import InvalidInput, Problem
from gate.suite.editing.edits import (
    DeleteValue,
    Edit,
    NotEditable,
    RenameKey,
    SetValue,
    applied,
    gathered,
)
from gate.suite.editing.spans import Splice, spliced
from gate.suite.editing.tables import TableEditor
from gate.suite.editing.trees import TreeEditor
from gate.suite.formats.document import Location
from gate.suite.tables.text import is_text_table

__all__ = ["DeleteValue", "Edit", "RenameKey", "SetValue", "edited", "why_not_editable"]

_LINE_END = re.compile(r"\r+\n?|\n")
_BY_HAND = "make this change by hand"


def edited(text: str, name: str, edits: Iterable[Edit]) -> str:
    """Return the text with the edits made, or raise `InvalidInput`. `name` gives the format.

    The result is parsed again, and must hold the old data with the edits applied.
    """
    edits = list(edits)
    if not edits:
        return text
    editor = _editor(text, name)
    try:
        applied(editor.document.data, gathered(edits))
        result = spliced(text, _in_original(text, editor.splices(edits)))
    except NotEditable as error:
        place = Location(editor.document, error.path)
        raise InvalidInput(place.problem(f"cannot edit this: {error}", _BY_HAND)) from None
    try:
        if editor.holds(_as_parsed(result), edits):
            return result
    except (InvalidInput, UnicodeError):
        pass
    message = "the edited file would not read back as intended, so it is left as it is"
    raise InvalidInput(Problem(message, _BY_HAND, name))


def why_not_editable(text: str, name: str, edit: Edit) -> str:
    """Give the reason why an edit cannot be made, or "". A text is parsed once for many edits."""
    try:
        _editor(text, name).check(edit)
    except NotEditable as error:
        return str(error)
    return ""


@lru_cache(maxsize=8)
def _editor(text: str, name: str) -> TableEditor | TreeEditor:
    if is_text_table(name):
        return TableEditor(_as_parsed(text), name)
    return TreeEditor(_as_parsed(text), name)


def _as_parsed(text: str) -> str:
    """Return the text as every reader gets it: with Unix line ends, and no marks around it."""
    return _LINE_END.sub("\n", text.lstrip("\ufeff").rstrip("\x1a"))


def _in_original(text: str, splices: list[Splice]) -> list[Splice]:
    """Move splices from the parsed text to the original, and give them its line ends."""
    shifts = [len(text) - len(text.lstrip("\ufeff"))]
    positions, line_ends = [], []
    for match in _LINE_END.finditer(text):
        positions.append(match.start() - shifts[-1])
        line_ends.append(match[0])
        shifts.append(shifts[-1] + len(match[0]) - 1)
    moved = []
    for splice in splices:
        first, last = bisect_left(positions, splice.start), bisect_left(positions, splice.end)
        line_end = line_ends[min(first, len(line_ends) - 1)] if line_ends else "\n"
        new = splice.text.replace("\n", line_end)
        moved.append(Splice(splice.start + shifts[first], splice.end + shifts[last], new))
    return moved
