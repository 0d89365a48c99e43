"""Find the user's files and read them as text."""

import codecs
import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path

from gate.core.errors import InvalidInput, Problem, did_you_mean

MAX_BYTES = 64 * 1024 * 1024
_CONFLICT = re.compile(r"^<{7} .*^={7}$.*^>{7} ", re.M | re.S)
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class MergeConflict(InvalidInput):
    """A file holds git's conflict markers."""

    def __init__(self, text: str, name: str) -> None:
        self.text = text
        self.line = text.count("\n", 0, text.index("<" * 7)) + 1
        super().__init__(Problem("the file has a merge conflict", "resolve it", name, self.line))


def display(path: Path) -> str:
    """A path as the user would type it from here."""
    absolute = Path(os.path.abspath(path))
    here = Path.cwd()
    return (absolute.relative_to(here) if absolute.is_relative_to(here) else path).as_posix()


@dataclass(frozen=True, slots=True)
class Files:
    """With a workspace, no path may leave it, by `..` or by a link."""

    workspace: Path | None = None

    def inside(self, path: Path) -> Path:
        if "\0" in str(path):
            raise InvalidInput(Problem("a path holds a NUL character", "remove it"))
        if self.workspace and not Path(os.path.realpath(path)).is_relative_to(self.workspace):
            advice = "in the Action, every file must be in the repository's checkout"
            raise InvalidInput(Problem(f"{display(path)} is outside the workspace", advice))
        return path

    def find(self, pattern: str, base: Path) -> list[Path]:
        """The files that a path or glob names. Finding none is an error."""
        direct = self.inside(base / pattern.replace("\\", "/"))
        if os.path.isdir(direct):
            advice = f"name the files in it, as in {pattern.rstrip('/')}/*.yaml"
            raise InvalidInput(Problem(f"{display(direct)} is a folder", advice))
        if os.path.exists(direct):
            return [direct]
        matches = sorted(glob.glob(pattern.replace("\\", "/"), root_dir=base, recursive=True))
        if found := [self.inside(base / name) for name in matches if (base / name).is_file()]:
            return found
        siblings = os.listdir(direct.parent) if os.path.isdir(direct.parent) else []
        near = did_you_mean(direct.name, siblings)
        advice = near if "?" in near else "a path in a file is relative to that file"
        raise InvalidInput(Problem(f"there is no file {display(direct)}", advice))

    def text(self, path: Path, limit: int = MAX_BYTES) -> str:
        return decode(self.raw(path, limit), display(path))

    def raw(self, path: Path, limit: int = MAX_BYTES) -> bytes:
        name = display(path)
        try:
            too_large = self.inside(path).stat().st_size > limit
            with path.open("rb") as file:
                raw = b"" if too_large else file.read(limit + 1)
        except OSError as error:
            message = f"cannot read this file: {error.strerror}"
            raise InvalidInput(Problem(message, "check the path", name)) from None
        if too_large or len(raw) > limit:
            message = f"the file is larger than {limit // 2**20} MB"
            raise InvalidInput(Problem(message, "split it into several files", name))
        return raw


def exact_encoding(raw: bytes) -> str:
    """Name the encoding with its byte order, so that a BOM is read and written as a character."""
    encoding = next((encoding for mark, encoding in _MARKS if raw.startswith(mark)), "utf-8")
    if encoding == "utf-8" and b"\0" in raw[:2]:
        encoding = "utf-16-be" if raw[0] == 0 else "utf-16-le"
    return encoding


def decode(raw: bytes, name: str) -> str:
    """Text from UTF-8, UTF-16 or UTF-32, with Unix line ends. Other encodings are not guessed."""
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        advice = "unpack it, or save the sheet as CSV UTF-8"
        raise InvalidInput(Problem("this is a workbook or an archive, not text", advice, name))
    encoding = exact_encoding(raw)
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        message = f"the byte 0x{raw[error.start]:02X} is not {encoding.upper()} text"
        raise InvalidInput(Problem(message, "save the file as UTF-8", name, line)) from None
    text = text.lstrip("\ufeff").rstrip("\x1a")
    if "\r" in text:
        text = re.sub(r"\r+\n?", "\n", text)
    if "<" * 7 in text and _CONFLICT.search(text):
        raise MergeConflict(text, name)
    return text
