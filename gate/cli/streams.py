"""Keep a full or closed stdout or stderr from changing how a command ends."""

import io
import os
import select
import sys
from typing import Any, TextIO


class _ForgivingOutput(io.RawIOBase):
    """Passes bytes on until a write fails, and drops them from then on."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream  # it would close the file if it were collected
        self._raw: Any = getattr(stream.buffer, "raw", stream.buffer)
        self._has_failed = False

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._stream.fileno()

    def isatty(self) -> bool:
        return self._stream.isatty()

    def write(self, data: Any) -> int:
        if self._has_failed:
            return len(data)
        try:
            written: int | None = self._raw.write(data)
            while written is None:  # a pipe that does not block is full until its reader catches up
                select.select([], [self._raw], [])
                written = self._raw.write(data)
        except OSError as error:
            self._has_failed = True
            # A broken pipe is the reader's own choice, as under `| head`.
            if self._stream is sys.__stdout__ and not isinstance(error, BrokenPipeError):
                print(f"warning: cannot write to stdout: {error.strerror}", file=sys.stderr)
            return len(data)
        return written


def protect_streams() -> None:
    """Replace stdout and stderr with streams on which no write fails."""
    for descriptor in (0, 1, 2):
        try:
            os.fstat(descriptor)
        except OSError:
            os.open(os.devnull, os.O_RDWR)  # or else the next file to be opened gets this number
    sys.stdout, sys.stderr = _forgiving(sys.stdout), _forgiving(sys.stderr)


def _forgiving(stream: TextIO | None) -> TextIO:
    if stream is None:
        stream = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    buffer = io.BufferedWriter(_ForgivingOutput(stream))
    return io.TextIOWrapper(buffer, stream.encoding, "backslashreplace", line_buffering=True)
