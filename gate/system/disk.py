"""Write files whole or not at all, and for the right owner."""

import os
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from gate.core import jsontext
from gate.core.errors import InvalidInput, Problem
from gate.system.files import display

_LOCK_PATIENCE_SECONDS = 600


def write_file(path: Path, pieces: Iterable[str | bytes], mode: int = 0o644) -> None:
    """All or nothing: the old file stays until the new one is whole."""
    with explained(path):
        make_folder(path.parent, 0o755)
        handle, temporary = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
        try:
            with open(handle, "wb") as file:
                file.writelines(p if isinstance(p, bytes) else jsontext.encode(p) for p in pieces)
            os.chmod(temporary, mode)
            _hand_over(Path(temporary))
            os.replace(temporary, path)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(temporary)


def replace_files(changes: list[tuple[Path, bytes, bytes]]) -> None:
    """Give each path its new bytes in place of its old ones, or leave every file as it was.

    A file keeps its mode and its links. It is refused if it no longer holds the old bytes.
    """
    with ExitStack() as cleanup:
        staged = []
        for path, before, after in changes:
            with explained(path):
                real = Path(os.path.realpath(path))
                staged.append((path, real, _stage(real, before, after, cleanup)))
        seen = set()
        for path, before, _ in changes:
            with explained(path):
                status = path.stat()
                if (status.st_dev, status.st_ino) in seen:
                    message = f"{display(path)} is named twice, so nothing was written"
                    raise InvalidInput(Problem(message, "name it once, without a link"))
                seen.add((status.st_dev, status.st_ino))
                if path.read_bytes() != before:
                    message = f"{display(path)} changed since it was read, so nothing was written"
                    raise InvalidInput(Problem(message, "run the command again"))
        with ExitStack() as undo:
            for path, real, (old, new) in staged:
                with explained(path):
                    if real.stat().st_nlink > 1:
                        # Moving a file here would cut its hard links.
                        undo.callback(real.write_bytes, old.read_bytes())
                        real.write_bytes(new.read_bytes())
                    else:
                        os.replace(new, real)
                        undo.callback(os.replace, old, real)
            undo.pop_all()


def _stage(path: Path, before: bytes, after: bytes, cleanup: ExitStack) -> tuple[Path, Path]:
    """Write both versions beside the file, so that neither going on nor going back needs room."""
    status = path.stat()
    path.open("r+b").close()  # a read-only file is refused
    copies = []
    for content in (before, after):
        handle, name = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
        cleanup.callback(Path(name).unlink, missing_ok=True)
        with open(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(handle)
        if sys.platform != "win32":
            with suppress(PermissionError):
                os.chown(name, status.st_uid, status.st_gid)
        os.chmod(name, stat.S_IMODE(status.st_mode))
        copies.append(Path(name))
    return copies[0], copies[1]


def require_writable(path: Path) -> None:
    """Fail early, so that a run that cannot be saved is not paid for."""
    with explained(path):
        make_folder(path.parent, 0o755)
        tempfile.TemporaryFile(dir=path.parent).close()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other process is changing `path`, and keep the others waiting meanwhile.

    Nothing is left beside the file, and the system frees the lock if the process dies.
    """
    real = Path(os.path.realpath(path))
    with ExitStack() as held:
        with explained(path):
            make_folder(real.parent, 0o755)
            if not _lock_folder(real.parent, held):
                _lock_stand_in(real, held)
        yield


def _lock_folder(folder: Path, held: ExitStack) -> bool:
    """Lock the folder itself, and say whether that worked. Windows and some mounts cannot."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        handle = os.open(folder, os.O_RDONLY)
        held.callback(os.close, handle)
        fcntl.flock(handle, fcntl.LOCK_EX)
    except OSError:
        return False
    return True


def _lock_stand_in(path: Path, held: ExitStack) -> None:
    """Lock an empty file in the temporary folder. SQLite knows how to on every system."""
    import sqlite3

    name = f"toolcall-gate-{jsontext.digest(os.path.normcase(path))}.lock"
    try:
        database = sqlite3.connect(Path(tempfile.gettempdir(), name), _LOCK_PATIENCE_SECONDS)
        held.enter_context(closing(database)).execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        advice = "let the other recording finish, and check that the temporary folder is writable"
        raise InvalidInput(Problem(f"cannot lock {display(path)}: {error}", advice)) from None


def make_folder(folder: Path, mode: int) -> None:
    if not folder.is_dir():
        make_folder(folder.parent, 0o755)
        folder.mkdir(mode, exist_ok=True)
        _hand_over(folder)


def _hand_over(path: Path) -> None:
    """Give a file that root wrote to its folder's owner, or the next checkout would fail."""
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        owner = path.parent.stat()
        with suppress(PermissionError):
            os.chown(path, owner.st_uid, owner.st_gid)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = "choose a path that can be written to, with room on its disk"
        raise InvalidInput(
            Problem(f"cannot write {display(path)}: {error.strerror}", advice)
        ) from None
