"""Read the text files that a repository's authors wrote, within limits of time and size."""

import os
import re
import subprocess
import time
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

_SECONDS = 3.0
_LARGEST_FILE = 2**20
_MOST_BYTES = 48 * 2**20
_FOREIGN_FOLDERS = {"node_modules", "site-packages", "__pycache__", "dist", "build", "vendor"}
# A folder with one of these is a virtual environment, a cache or a folder of reports.
_FOREIGN_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "junit.xml")
_GENERATED_ENDINGS = (".min.js", ".map", ".lock", ".log", ".snap")
_GATES_OWN = re.compile(r'\A\s*\{.*?"(?:digests|exchanges)":', re.DOTALL)


class TooLarge(Exception):
    """The files could not all be read, so no match in them is known to be the only one."""


def repository_root(folder: Path) -> Path:
    """Return the top of the git checkout that holds the folder, or else the folder itself."""
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)


def read_sources(folder: Path, skipped: Collection[Path] = ()) -> dict[Path, str]:
    """Return the text of each file under the folder, but for those in or under `skipped`."""
    deadline, room, texts = time.monotonic() + _SECONDS, _MOST_BYTES, {}

    @cache
    def is_own(path: Path) -> bool:
        return path == folder or (is_own(path.parent) and not _is_foreign(path, skipped))

    paths: Iterable[Path] = _listed_by_git(folder) or _walked(folder, skipped, deadline)
    for path in paths:
        if time.monotonic() > deadline or room < 0:
            raise TooLarge
        if is_own(path.parent) and path not in skipped and (text := _text_of(path)):
            texts[path] = text
            room -= len(text)
    return texts


def _listed_by_git(folder: Path) -> list[Path]:
    # A checkout's own settings may name a program for `fsmonitor`, which must not be run.
    words = ["git", "-c", "core.fsmonitor=false", "ls-files", "-zco", "--exclude-standard"]
    try:
        listed = subprocess.run(
            words,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return [folder / os.fsdecode(name) for name in listed.stdout.split(b"\0") if name]


def _walked(folder: Path, skipped: Collection[Path], deadline: float) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        if time.monotonic() > deadline:
            raise TooLarge
        folders[:] = [name for name in folders if not _is_foreign(Path(parent, name), skipped)]
        yield from (Path(parent, name) for name in names)


def _is_foreign(folder: Path, skipped: Collection[Path]) -> bool:
    is_hidden = folder.name.startswith(".") and folder.name != ".github"
    if is_hidden or folder.name in _FOREIGN_FOLDERS or folder in skipped:
        return True
    return any(os.path.exists(folder / mark) for mark in _FOREIGN_MARKS)


def _text_of(path: Path) -> str:
    """Return nothing for a link, or for a file that is hidden, large, binary or generated."""
    if path.name.startswith(".") or path.name.endswith(_GENERATED_ENDINGS):
        return ""
    try:
        if path.is_symlink() or not path.is_file() or path.stat().st_size > _LARGEST_FILE:
            return ""
        text = path.read_bytes().decode("utf-8-sig")
    except (OSError, UnicodeDecodeError):
        return ""
    return "" if "\0" in text or _GATES_OWN.match(text) else text
