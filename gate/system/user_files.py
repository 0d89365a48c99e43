"""Change the user's files: all of them or none, even if the gate is killed half way."""

import hashlib
import json
import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gate.core import jsontext
from gate.core.errors import InvalidInput, Problem
from gate.system.disk import explained, hand_over, locked, make_folder
from gate.system.files import display


@dataclass(frozen=True, slots=True)
class FileChange:
    """A file's bytes as they were read, or None if it is new, and as they are to be."""

    path: Path
    before: bytes | None
    after: bytes


def create(path: Path, pieces: Iterable[str]) -> None:
    """Write a new file for the user. One that has appeared meanwhile is never replaced."""
    write_all([FileChange(path, None, b"".join(map(jsontext.encode, pieces)))], path)


def write_all(changes: Iterable[FileChange], anchor: Path, job: str = "") -> None:
    """Make every change or none. A file keeps its mode and links, and must be as it was read.

    Those with the same `anchor` take turns. A journal beside it lets `mend` undo a killed `job`.
    """
    by_file = [(_real(each.path), each) for each in changes if each.before != each.after]
    if not by_file:
        return
    with locked(anchor):
        _require_as_read([change for _, change in by_file])
        journal = _Journal(_hidden(_real(anchor), "journal"), job, [])
        with explained(anchor):
            if abandoned := _Journal.read(journal.path):
                abandoned.clear()
        journal.entries += [_Entry(real, _hash(c.after), c.before is None) for real, c in by_file]
        try:
            with explained(anchor):
                journal.write()
            for real, change in by_file:
                with explained(change.path):
                    # Both versions, so that neither going on nor going back needs room.
                    _stage(real, "old", change.before or b"")
                    _stage(real, "new", change.after)
            for real, change in by_file:
                with explained(change.path):
                    _put(_hidden(real, "new"), real)
        except BaseException:
            with explained(anchor):
                journal.undo()
            raise
        with explained(anchor):
            journal.clear()


def mend(anchor: Path, job: str = "") -> None:
    """If this job was killed as it wrote, put back what it changed, so that it can start again."""
    path = _hidden(_real(anchor), "journal")
    if os.path.lexists(path):
        with locked(anchor), explained(anchor):
            journal = _Journal.read(path)
            if journal and (journal.job == job or not journal.entries):
                journal.undo()


@dataclass(frozen=True, slots=True)
class _Entry:
    path: Path
    new_hash: str
    is_new: bool

    def is_written(self) -> bool:
        return os.path.isfile(self.path) and _hash(self.path.read_bytes()) == self.new_hash

    def is_half_written(self) -> bool:
        """Only a file with hard links is written in place, and so can be cut short."""
        new = _hidden(self.path, "new")
        if not os.path.isfile(new) or not _has_hard_links(self.path):
            return False
        return new.read_bytes().startswith(self.path.read_bytes())


@dataclass(slots=True)
class _Journal:
    """Names the files that a job is changing, from before its first copy until after its last."""

    path: Path
    job: str
    entries: list[_Entry]

    @classmethod
    def read(cls, path: Path) -> "_Journal | None":
        if not os.path.lexists(path):
            return None
        try:
            job, rows = json.loads(path.read_bytes())
            return cls(path, job, [_Entry(path.parent / name, *rest) for name, *rest in rows])
        except (ValueError, TypeError):  # it was cut short, so no file was touched yet
            return cls(path, "", [])

    def write(self) -> None:
        folder, rows = self.path.parent, []
        for entry in self.entries:
            is_near = entry.path.drive == folder.drive
            name = os.path.relpath(entry.path, folder) if is_near else str(entry.path)
            rows.append([name, entry.new_hash, entry.is_new])
        _write_durably(self.path, json.dumps([self.job, rows]).encode())

    def undo(self) -> None:
        """Put the old files back, unless all are written. One that was edited since is left."""
        written = [entry for entry in self.entries if entry.is_written()]
        if len(written) < len(self.entries):
            for entry in (*written, *filter(_Entry.is_half_written, self.entries)):
                old = _hidden(entry.path, "old")
                if not os.path.isfile(old):
                    continue
                if entry.is_new:
                    entry.path.unlink()
                else:
                    _put(old, entry.path)
        self.clear()

    def clear(self) -> None:
        copies = [_hidden(entry.path, role) for entry in self.entries for role in ("new", "old")]
        for path in (*copies, self.path):
            if os.path.lexists(path):
                path.unlink()


def _require_as_read(changes: list[FileChange]) -> None:
    seen = set()
    for change in changes:
        path, name = change.path, display(change.path)
        if change.before is None:
            if os.path.lexists(path):
                message = f"{name} has appeared meanwhile, so nothing was written"
                raise InvalidInput(Problem(message, "move it away, or write to another file"))
            continue
        with explained(path), path.open("r+b") as file:  # a read-only file is refused
            status, content = os.fstat(file.fileno()), file.read()
        if (status.st_dev, status.st_ino) in seen:
            message = f"{name} is named twice, so nothing was written"
            raise InvalidInput(Problem(message, "name it once, without a link"))
        seen.add((status.st_dev, status.st_ino))
        if content != change.before:
            message = f"{name} changed since it was read, so nothing was written"
            raise InvalidInput(Problem(message, "run the command again"))


def _stage(path: Path, role: str, content: bytes) -> None:
    """Write a hidden copy beside the file, with its mode and owner."""
    copy = _hidden(path, role)
    _write_durably(copy, content)
    if not path.exists():
        copy.chmod(0o644)
        return
    status = path.stat()
    if sys.platform != "win32":
        with suppress(PermissionError):
            os.chown(copy, status.st_uid, status.st_gid)
    copy.chmod(stat.S_IMODE(status.st_mode))


def _write_durably(path: Path, content: bytes) -> None:
    make_folder(path.parent, 0o755)
    path.unlink(missing_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    hand_over(path)


def _put(copy: Path, path: Path) -> None:
    if _has_hard_links(path):  # moving a file here would cut them
        path.write_bytes(copy.read_bytes())
    else:
        os.replace(copy, path)


def _has_hard_links(path: Path) -> bool:
    return path.exists() and path.stat().st_nlink > 1


def _hidden(path: Path, role: str) -> Path:
    return path.with_name(f".{path.name}.toolcall-{role}")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
