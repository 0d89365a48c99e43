"""Write the gate's own files whole and for the right owner, and lock any file."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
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
            hand_over(Path(temporary))
            os.replace(temporary, path)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(temporary)


def require_writable(path: Path) -> None:
    """Fail early, so that a run that cannot be saved is not paid for."""
    with explained(path):
        make_folder(path.parent, 0o755)
        tempfile.TemporaryFile(dir=path.parent).close()
        if path.is_file():
            path.open("r+b").close()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other process is changing `path`, and keep the others waiting meanwhile.

    The lock is in the temporary folder. It may be nested, and is freed if the process dies.
    """
    from filelock import FileLock

    user = os.getuid() if hasattr(os, "getuid") else 0  # another's lock file could not be opened
    name = f"toolcall-gate-{jsontext.digest([user, os.path.normcase(os.path.realpath(path))])}.lock"
    with ExitStack() as held:
        try:
            lock = FileLock(Path(tempfile.gettempdir(), name), is_singleton=True)
            held.enter_context(lock.acquire(_LOCK_PATIENCE_SECONDS))
        except OSError as error:
            advice = "let the other command finish, and check that the temporary folder is writable"
            raise InvalidInput(Problem(f"cannot lock {display(path)}: {error}", advice)) from None
        yield


def make_folder(folder: Path, mode: int) -> None:
    if not folder.is_dir():
        make_folder(folder.parent, 0o755)
        folder.mkdir(mode, exist_ok=True)
        hand_over(folder)


def hand_over(path: Path) -> None:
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
