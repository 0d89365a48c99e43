"""Keep the report folder out of git."""

import codecs
import os
from pathlib import Path

from gate.core.errors import InvalidInput, Problem
from gate.system import disk, user_files

GITIGNORE = Path(".gitignore")


def ignore(folder: str) -> bool:
    """Add `folder` to .gitignore unless a line names it already, and say whether it was added."""
    if not os.path.lexists(GITIGNORE):
        user_files.create(GITIGNORE, [f"{folder}/\n"])
        return True
    if GITIGNORE.is_symlink():
        raise InvalidInput(Problem(".gitignore is a link, which git does not follow"))
    with disk.explained(GITIGNORE):
        before = GITIGNORE.read_bytes()
        if before.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise InvalidInput(Problem(".gitignore is in UTF-16, which git cannot read"))
        lines = before.removeprefix(codecs.BOM_UTF8).splitlines()
        # A line that starts with `!` counts too: someone chose to commit the reports.
        if any(line.rstrip().strip(b"!*/") == folder.encode() for line in lines):
            return False
        line_end = b"\r\n" if b"\r\n" in before else b"\n"
        addition = f"{folder}/".encode() + line_end
        if before and not before.endswith(b"\n"):
            addition = line_end + addition
    user_files.write_all([user_files.FileChange(GITIGNORE, before, before + addition)], GITIGNORE)
    return True
