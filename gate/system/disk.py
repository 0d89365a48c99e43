"""Write files whole or not at all, and for the right owner."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gate.core import jsontext
from gate.core.errors import InvalidInput, Problem
from gate.system.files import display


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


def require_writable(path: Path) -> None:
    """Fail early, so that a run that cannot be saved is not paid for."""
    with explained(path):
        make_folder(path.parent, 0o755)
        tempfile.TemporaryFile(dir=path.parent).close()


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
