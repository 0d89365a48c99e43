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


def encoding_of(raw: bytes) -> str:
    if raw.isascii() and b"\0" not in raw:
        return "utf-8"  # spares most runs a tenth of a second
    import chardet

    era = chardet.EncodingEra.MODERN_WEB  # without it, short sheets pass for DOS or old Mac text
    found = chardet.detect(raw, encoding_era=era, max_bytes=len(raw) or 1, compat_names=False)
    match found["encoding"]:
        case None | "ascii":  # an edit may add any character
            return "utf-8"
        case "utf-16" | "utf-32" as name:  # an edit keeps the byte order
            return f"{name}-le" if raw.startswith(codecs.BOM_LE) else f"{name}-be"
        case name:
            return name


def exact_text(raw: bytes, name: str) -> str:
    """Return a file's text with its own line ends, as an edit needs it."""
    try:
        return raw.decode(encoding_of(raw))
    except UnicodeDecodeError:
        advice = "unpack it if it is an archive, or save it as UTF-8"
        raise InvalidInput(Problem("this file is not text, or is damaged", advice, name)) from None


def encoded_like(before: bytes, text: str, name: str) -> bytes:
    """Encode an edited text as its file was. Raise if it would not be read back the same."""
    encoding = encoding_of(before)
    after = text.encode(encoding, "replace")
    if exact_text(after, name) != text:
        message = f"the file's encoding, {encoding}, cannot hold this change"
        raise InvalidInput(Problem(message, "save the file as UTF-8, and try again", name))
    return after


def decode(raw: bytes, name: str) -> str:
    """Return a file's text with Unix line ends, and no marks around it."""
    text = exact_text(raw, name).lstrip("\ufeff").rstrip("\x1a")
    if "\r" in text:
        text = re.sub(r"\r+\n?", "\n", text)
    if "<" * 7 in text and _CONFLICT.search(text):
        raise MergeConflict(text, name)
    return text
