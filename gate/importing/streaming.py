"""Read the records of a JSON log one at a time, however large the file is."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem
from gate.core.jsontext import RepeatedKey, without_repeats
from gate.importing.gathering import Gathering, entries
from gate.suite.formats.document import Document, Location
from gate.system.files import display

_WINDOW = 2**20  # how many characters are read ahead
_LARGEST_RECORD = 32 * 2**20
_SPACE = re.compile(r"[\s\ufeff\x1a\x1e]*")
_NEXT_RECORD = re.compile(r"\n\ufeff?[{\[]")
_BAD_BYTE = re.compile("[\udc80-\udcff]")
_OPENS_A_BLOCK = re.compile(r"\{[ \t]*\n")


def records(
    path: Path,
    gathering: Gathering,
    *list_keys: str,
    is_part: Callable[[Json], bool] = lambda item: False,
) -> Iterator[tuple[Json, Location]]:
    """Yield each record of JSON Lines, of objects that follow one another, or of an array.

    The array may stand under one of `list_keys`. If `is_part` holds for its first item, then the
    array is a part of one record, and is not split. A broken record is skipped and counted.
    """
    if path.suffix.lower() in (".yaml", ".yml"):
        top = gathering.read(path)
        found = entries(top, *list_keys)
        yield from [(top.document.data, top)] if found and is_part(found[0][0]) else found
        return
    try:
        with path.open("rb") as file:
            cursor = _Cursor(_as_text(file), display(path))
            yield from _Splitter(cursor, list_keys, is_part).all_records(gathering)
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        message = f"cannot read this file: {getattr(error, 'strerror', None) or error}"
        raise InvalidInput(Problem(message, "check that it is whole", display(path))) from None


def _as_text(file: io.BufferedReader) -> TextIO:
    stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    encoding = json.detect_encoding(stream.peek(4)[:4])
    return io.TextIOWrapper(stream, encoding, errors="surrogateescape")


class _Broken(Exception):
    """The text at the cursor is not a JSON value."""


class _Unfinished(_Broken):
    """The value goes on past the text that has been read ahead."""


_DECODER = json.JSONDecoder(object_pairs_hook=without_repeats)


class _Cursor:
    """A position in a text file, of which only a window is in memory."""

    def __init__(self, file: TextIO, name: str) -> None:
        self._file, self._name = file, name
        self._text, self._at, self._line, self._ended = "", 0, 1, False

    def location(self) -> Location:
        self.peek()
        return Location(Document(self._name, None, lines={(0,): self._line}), (0,))

    def peek(self) -> str:
        """Pass over white space, and return the next character, or "" at the end."""
        while True:
            self._read_ahead(_WINDOW)
            space = _SPACE.match(self._text, self._at)
            self.move_to(space.end() if space else self._at)
            if self._at < len(self._text) or self._ended:
                return self._text[self._at : self._at + 1]

    def take(self, mark: str) -> bool:
        if self.peek() != mark:
            return False
        self._at += 1
        return True

    def require(self, mark: str) -> None:
        if not self.take(mark):
            raise _Broken(f"`{mark}` is missing" if self.peek() else "it is cut short")

    def opens_a_block(self) -> bool:
        return bool(_OPENS_A_BLOCK.match(self._text, self._at))

    def begins_a_record(self) -> bool:
        """Say whether the cursor is on a bracket at the very start of a line."""
        return bool(_NEXT_RECORD.match(self._text, max(self._at - 1, 0)))

    def look(self) -> tuple[Json, int]:
        """Return the value here and where it ends, without moving."""
        try:
            value, end = _DECODER.raw_decode(self._text, self._at)
        except json.JSONDecodeError as error:
            if error.pos < len(self._text) - 12 and not error.msg.startswith("Unterminated"):
                raise _Broken(error.msg.removesuffix(" at").lower()) from None
            if self._ended:
                raise _Broken("it is cut short") from None
            raise _Unfinished(f"it is over {_LARGEST_RECORD // 2**20} MB long") from None
        except RepeatedKey:
            raise _Broken("an object in it has the same key twice") from None
        except (RecursionError, ValueError):
            raise _Broken("it is nested too deeply, or has a number that is too long") from None
        if not self._text.isascii() and _BAD_BYTE.search(self._text, self._at, end):
            raise _Broken("it has bytes that are not UTF-8")
        return value, end

    def value(self) -> Json:
        self.peek()
        while True:
            try:
                value, end = self.look()
            except _Unfinished:
                ahead = len(self._text) - self._at
                if ahead > _LARGEST_RECORD:
                    raise
                self._read_ahead(ahead + 1)
            else:
                self.move_to(end)
                return value

    def pass_broken_record(self, start: Location) -> None:
        """Move to the next line that begins a record."""
        if self._line > start.line and self.begins_a_record():
            return
        while not (found := _NEXT_RECORD.search(self._text, self._at)):
            if self._ended:
                self.move_to(len(self._text))
                return
            self.move_to(max(self._at, len(self._text) - 2))
            self._read_ahead(_WINDOW)
        self.move_to(found.start() + 1)

    def move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._at, position)
        self._at = position

    def _read_ahead(self, size: int) -> None:
        if not self._ended and len(self._text) - self._at < size:
            more = self._file.read(size)
            behind = min(self._at, 1)  # it shows whether the cursor is at the start of a line
            self._text, self._at = self._text[self._at - behind :] + more, behind
            self._ended = len(more) < size


@dataclass(frozen=True, slots=True)
class _Splitter:
    cursor: _Cursor
    list_keys: tuple[str, ...]
    is_part: Callable[[Json], bool]

    def all_records(self, gathering: Gathering) -> Iterator[tuple[Json, Location]]:
        while first := self.cursor.peek():
            start = self.cursor.location()
            try:
                if first == "[":
                    if parts := (yield from self._array()):
                        yield parts, start
                elif first == "{":
                    yield from self._object(start)
                else:
                    raise _Broken("it does not begin with `{` or `[`")
                self.cursor.take(",")
            except _Broken as error:
                where = self.cursor.location()
                why = f"it is not valid JSON: {error}"
                if first == "[" or where.line > start.line:
                    why += "; the rest of its list was not read"
                gathering.skip(where if self.cursor.peek() else start, why)
                self.cursor.pass_broken_record(start)

    def _array(self) -> Generator[tuple[Json, Location], None, list[Json]]:
        """Yield the items that are records. If they are the parts of one, return them instead."""
        self.cursor.require("[")
        parts: list[Json] = []
        is_first = True
        while not self.cursor.take("]"):
            if not is_first:
                self.cursor.require(",")
            location = self.cursor.location()
            item = self.cursor.value()
            if parts or (is_first and self.is_part(item)):
                parts.append(item)
            else:
                yield item, location
            is_first = False
        return parts

    def _object(self, start: Location) -> Iterator[tuple[Json, Location]]:
        try:
            value, end = self.cursor.look()
        except _Unfinished:
            pass  # it is large, so it is read member by member
        except _Broken:
            if not self.cursor.opens_a_block():
                raise
        else:
            if not any(isinstance(value.get(key), list) for key in self.list_keys):
                self.cursor.move_to(end)
                yield value, start
                return
        yield from self._members(start)

    def _members(self, start: Location) -> Iterator[tuple[Json, Location]]:
        is_block = self.cursor.opens_a_block()
        self.cursor.require("{")
        members: JsonObject = {}
        was_split = False
        while not self.cursor.take("}"):
            if members or was_split:
                self.cursor.require(",")
            if self.cursor.peek() != '"':
                raise _Broken("it is cut short, or a key is not in double quotes")
            key = self.cursor.value()
            self.cursor.require(":")
            if self.cursor.peek() and not is_block and self.cursor.begins_a_record():
                raise _Broken("it is cut short")
            if was_split or key not in self.list_keys or self.cursor.peek() != "[":
                members[key] = self.cursor.value()
            elif parts := (yield from self._array()):
                members[key] = parts
            else:
                was_split = True
        if not was_split:
            yield members, start
