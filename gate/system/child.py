"""Start a program, read what it prints, and end it together with all that it started."""

import os
import re
import subprocess
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from gate.core.errors import NoAnswer
from gate.core.response import text_of
from gate.system.network import MAX_REPLY
from gate.system.reaper import Family

_MOST_OUTPUT = 6000
_MOST_TO_DRAIN = 2  # seconds; it runs out only if a daemon that we cannot find holds the pipe


@dataclass(frozen=True, slots=True)
class Finished:
    """What a program came to."""

    status: int | None  # None if it was still running, and had to be ended
    stdout: bytes
    is_cut: bool  # it printed more than `MAX_REPLY` bytes, and `stdout` is only the end


class Tail:
    """A pipe for a program's log, of which only the end is kept. Its owner must close it."""

    def __init__(self) -> None:
        reading, writing = os.pipe()
        self.file = open(writing, "w")  # noqa: SIM115
        self._marker = os.urandom(16).hex().encode()
        self._taking, self._caught_up = threading.Lock(), threading.Event()
        self._taken = b""
        _in_background(lambda: self._read(reading))

    def take(self) -> bytes:
        """Give the end of what was written since the last look."""
        with self._taking:
            self._catch_up()
            taken, self._taken = self._taken, b""
            return taken

    def close(self) -> None:
        with self._taking:
            self._catch_up()
            self.file.close()

    def _catch_up(self) -> None:
        """Once a marker has come through the pipe, so has all that was written before it."""
        if not self.file.closed:
            self._caught_up.clear()
            with suppress(BlockingIOError):  # Node makes the pipe non-blocking, and it may be full
                os.write(self.file.fileno(), self._marker)
            self._caught_up.wait(_MOST_TO_DRAIN)

    def _read(self, reading: int) -> None:
        kept = b""
        while chunk := os.read(reading, 65_536):
            before, marker, after = (kept + chunk).rpartition(self._marker)
            kept = after[-2 * _MOST_OUTPUT :]
            if marker:
                self._taken = (self._taken + before)[-_MOST_OUTPUT - 1 :]
                self._caught_up.set()
        os.close(reading)


class Child:
    """A running program. Any thread may wait for it or end it, and its owner must end it."""

    def __init__(self, words: list[str], folder: Path, variables: Mapping[str, str | None]) -> None:
        """It gets our environment with `variables` laid over it, where None removes one."""
        self._stderr, self._family = Tail(), Family()
        environment = {**os.environ, **variables, **self._family.variables}
        try:
            self._process = subprocess.Popen(
                words,
                cwd=folder,
                env={name: value for name, value in environment.items() if value is not None},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr.file,
                start_new_session=True,
            )
        except OSError as error:
            self._stderr.close()
            raise NoAnswer(f"cannot start {words[0]}: {error.strerror}", "stop") from None
        assert self._process.stdin and self._process.stdout
        self._stdin, stdout = self._process.stdin, self._process.stdout
        self._family.led_by(self._process.pid)
        self._ending = threading.Lock()
        self._is_ended = False
        self._changed = threading.Condition()  # guards the three values below
        self._printed = bytearray()
        self._is_cut = False
        self._status: int | None = None
        self._reader = _in_background(lambda: self._read(stdout))
        _in_background(self._reap)

    def send(self, message: bytes, *, last: bool = False) -> None:
        """Write to its standard input without waiting, and close that if this is the `last`."""

        def write() -> None:
            with suppress(OSError, ValueError):
                self._stdin.write(message)
                if last:
                    self._stdin.close()
                else:
                    self._stdin.flush()

        _in_background(write)

    def wait(self, seconds: float | None = None) -> int | None:
        """Give its exit status, or None if it is still running after `seconds`."""
        self._wait_for(lambda: self._status is not None, seconds)
        return self._status

    def read_line(self, seconds: float) -> bytes | None:
        """Take the next line of its stdout. If none comes, `finish(0)` tells why."""
        with self._changed:
            self._wait_for(lambda: b"\n" in self._printed or self._is_over(), seconds)
            length = self._printed.find(b"\n") + 1
            if self._is_cut or not length:
                return None
            line = bytes(self._printed[:length])
            del self._printed[:length]
            return line

    def finish(self, seconds: float) -> Finished:
        """Wait until it exits, prints too much or runs out of time. Then end what is left."""
        self._wait_for(self._is_over, seconds)
        status = self._status
        self.end()
        with self._changed:
            return Finished(status, bytes(self._printed), self._is_cut)

    def output(self) -> str:
        """Give the end of its unread stdout, and of its stderr since the last look."""
        with self._changed:
            stdout = bytes(self._printed[-_MOST_OUTPUT - 1 :])
        return f"{readable_end(stdout)}\n{readable_end(self._stderr.take())}".strip()

    def end(self) -> None:
        """Kill it and all that it started, and read the rest of its stdout."""
        with self._ending:
            if self._is_ended:
                return
            self._family.end()
            self._process.kill()
            self.wait()
            self._reader.join(_MOST_TO_DRAIN)
            self._stderr.close()
            self._is_ended = True

    def _is_over(self) -> bool:
        return self._status is not None or self._is_cut

    def _wait_for(self, condition: Callable[[], bool], seconds: float | None) -> None:
        with self._changed:
            self._changed.wait_for(condition, seconds)

    def _read(self, stdout: IO[bytes]) -> None:
        with stdout, suppress(OSError):
            while chunk := os.read(stdout.fileno(), 65_536):
                with self._changed:
                    self._printed += chunk
                    if len(self._printed) > MAX_REPLY:
                        del self._printed[:-MAX_REPLY]
                        self._is_cut = True
                    self._changed.notify_all()

    def _reap(self) -> None:
        status = self._process.wait()
        with self._changed:
            self._status = status
            self._changed.notify_all()


def _in_background(task: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=task, daemon=True)
    thread.start()
    return thread


def readable_end(printed: bytes) -> str:
    text = text_of(printed)
    if len(printed) > _MOST_OUTPUT:
        text = re.sub(r"^.*\n|^\S*", "", text, count=1)  # half a key would pass the mask
    return text.strip()
