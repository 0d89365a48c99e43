"""Plan changes to the user's files, and show them."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from gate.core.errors import InvalidInput, Problem
from gate.suite.editing.edits import Edit
from gate.suite.editing.files import edited
from gate.system.files import decode, display, encoded_like, exact_text
from gate.system.user_files import FileChange


@dataclass(frozen=True, slots=True)
class Rewrite(FileChange):
    """A change to a text file that is there."""

    before: bytes

    @property
    def diff(self) -> str:
        """The change as a unified diff, which is empty if nothing changes."""
        name = display(self.path)
        old, new = (_lines(decode(raw, name)) for raw in (self.before, self.after))
        return "".join(difflib.unified_diff(old, new, name, name, n=2))


def plan_rewrite(path: Path, edits: Iterable[Edit]) -> Rewrite:
    """Read a file and work out its new bytes, in its own encoding. Nothing is written."""
    name, before = display(path), read_bytes(path)
    text = edited(exact_text(before, name), name, edits)
    return Rewrite(path, before, encoded_like(before, text, name))


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        message = f"cannot read this file: {error.strerror}"
        raise InvalidInput(Problem(message, "check the path", display(path))) from None


def _lines(text: str) -> list[str]:
    return [line.removesuffix("\n") + "\n" for line in re.findall(r".*\n|.+", text)]
