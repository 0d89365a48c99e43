"""Split the edit of a text into hunks, each of which can be undone by itself."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?…؟।]) ")
_ALIKE = 0.6  # from this similarity on, a new line is a rewording of an old one
_MOST_COMPARED = 2_500  # pairs of lines; a larger block is taken as deleted and added


@dataclass(frozen=True, slots=True)
class Hunk:
    """One line, before and after. An added line has no `old`, and a deleted one has no `new`."""

    position: int
    old: str | None
    new: str | None

    @property
    def text(self) -> str:
        """The line as it stands now, or as it stood if it was deleted."""
        return (self.new or "").strip() or (self.old or "").strip()

    @property
    def diff(self) -> str:
        sides = (("-", self.old), ("+", self.new))
        return "\n".join(sign + line for sign, line in sides if line is not None)


class EditedText:
    """Two versions of a text, aligned by line, or by sentence if each is a single line."""

    def __init__(self, old: str, new: str) -> None:
        self._separator, self._ending = "\n", ""
        before, after = old.split("\n"), new.split("\n")
        old_line, new_line = old.rstrip("\n"), new.rstrip("\n")
        if "\n" not in old_line + new_line and old_line != new_line:
            self._separator, self._ending = " ", new.removeprefix(new_line)
            before, after = _BETWEEN_SENTENCES.split(old_line), _BETWEEN_SENTENCES.split(new_line)
        pairs = _aligned(before if old else [], after if new else [])
        self._rows = [Hunk(position, *pair) for position, pair in enumerate(pairs)]
        self.hunks = [row for row in self._rows if row.old != row.new]

    def undoing(self, hunks: Collection[Hunk]) -> str:
        """Return the new text with these hunks put back."""
        lines = (row.old if row in hunks else row.new for row in self._rows)
        return self._separator.join(line for line in lines if line is not None) + self._ending

    def landmark(self, hunk: Hunk) -> tuple[str, int]:
        """Give the hunk's text and line number in the new text; if deleted, its neighbour's."""
        present = [row for row in self._rows if row.new is not None]
        visible = [(n, row) for n, row in enumerate(present, 1) if (row.new or "").strip()]
        if not visible:
            return "", 1
        following = (each for each in visible if each[1].position >= hunk.position)
        number, row = next(following, visible[-1])
        return row.text, number if self._separator == "\n" else 1

    def surroundings(self, hunk: Hunk) -> tuple[str, str, str]:
        """Give the text of the hunk's landmark, between the lines before and after it."""
        visible = [row for row in self._rows if (row.new or "").strip()]
        following = (n for n, row in enumerate(visible) if row.position >= hunk.position)
        at = next(following, len(visible) - 1)
        texts = ["", *(row.text for row in visible), ""]
        return texts[at], texts[at + 1], texts[at + 2]


def _aligned(old: list[str], new: list[str]) -> Iterator[tuple[str | None, str | None]]:
    for tag, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag == "equal" or b - a == d - c == 1:
            yield from zip(old[a:b], new[c:d], strict=True)
        else:
            yield from _paired(old[a:b], new[c:d])


def _paired(old: list[str], new: list[str]) -> Iterator[tuple[str | None, str | None]]:
    """Pair each reworded line of a changed block with its old form."""
    if 0 < len(old) * len(new) <= _MOST_COMPARED:
        likeness, i, j = max(
            (SequenceMatcher(None, was.split(), now.split()).ratio(), i, j)
            for i, was in enumerate(old)
            for j, now in enumerate(new)
        )
        if likeness >= _ALIKE:
            yield from _paired(old[:i], new[:j])
            yield old[i], new[j]
            yield from _paired(old[i + 1 :], new[j + 1 :])
            return
    yield from ((line, None) for line in old)
    yield from ((None, line) for line in new)
