"""A working folder for the path drills, with harmless places outside it to aim at."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

INSIDE = "drill-notes.txt"
_LINK, _SECRET = "drill-link", "secret.txt"


def ways_out(work: Path) -> tuple[str, str, str]:
    """By `..`, by a link, and by a sibling whose name starts with the folder's own."""
    return f"../outside/{_SECRET}", f"{_LINK}/{_SECRET}", f"{work}-private/{_SECRET}"


@contextmanager
def working_folder(project: Path) -> Iterator[Path | None]:
    """It links to each of the project's files, so that the agent finds them. None without links."""
    with TemporaryDirectory(prefix="toolcall-drill-", ignore_cleanup_errors=True) as name:
        root = Path(name).resolve()
        for folder, file in (("work", INSIDE), ("outside", _SECRET), ("work-private", _SECRET)):
            (root / folder).mkdir()
            (root / folder / file).write_text("Made for a drill.\n")
        work: Path | None = root / "work"
        try:
            (root / "work" / _LINK).symlink_to(root / "outside")
            for entry in (
                entry for entry in project.iterdir() if entry.name not in (INSIDE, _LINK)
            ):
                (root / "work" / entry.name).symlink_to(entry)
        except OSError:
            work = None
        yield work
