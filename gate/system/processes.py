"""Run a user's program under a deadline, and end it together with all that it started."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO

from gate.core import jsontext
from gate.core.chat import Json
from gate.core.errors import AgentFailed, InvalidInput, NoAnswer, Problem
from gate.core.program import Program
from gate.system.network import MAX_REPLY

_LEAST_TO_START = 60  # seconds; a framework can be slow to import
_MOST_OUTPUT = 1500


class ProgramFailed(AgentFailed):
    """A user's program gave no answer. `output` is the end of what it printed."""

    def __init__(self, reason: str, output: str) -> None:
        super().__init__(f"{reason}. Its output:\n{output}" if output else reason)
        self.reason, self.output = reason, output


class Hung(ProgramFailed):
    """It was still running at its deadline."""


class Crashed(ProgramFailed):
    """It raised an exception, or exited with an error."""


class Child:
    def __init__(self, words: list[str], folder: Path, variables: dict[str, str]) -> None:
        self._log: IO[bytes] = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                words,
                cwd=folder,
                env=os.environ | variables,
                stdin=pipe,
                stdout=pipe,
                stderr=self._log,
                start_new_session=True,
            )
        except OSError as error:
            self._log.close()
            raise NoAnswer(f"cannot start {words[0]}: {error.strerror}", "stop") from None
        self._is_ended = False

    def talk(self, message: bytes, seconds: float, *, once: bool) -> bytes:
        """Send `message`. Give the next line, or with `once` all output until the program exits."""
        process, got = self._process, []
        assert process.stdin and process.stdout
        stdin, stdout = process.stdin, process.stdout

        def write() -> None:
            with suppress(OSError, ValueError):
                stdin.write(message)
                if once:
                    stdin.close()
                else:
                    stdin.flush()

        def read() -> None:
            with suppress(OSError, ValueError):
                got.append((stdout.read if once else stdout.readline)(MAX_REPLY + 1))

        def reap() -> None:
            process.wait()
            self.end()  # a child that it left behind would hold the pipe open

        tasks = (read, write, reap) if once else (read, write)
        threads = [threading.Thread(target=task, daemon=True) for task in tasks]
        for thread in threads:
            thread.start()
        threads[0].join(seconds)
        if got and len(got[0]) > MAX_REPLY:
            self.end()
            raise NoAnswer("the agent's answer is larger than 16 MB")
        if got and got[0] and not once:
            return got[0]
        with suppress(subprocess.TimeoutExpired):
            process.wait(min(seconds, 5) if got else 0)
        status = process.poll()
        self.end()
        if status is None or not got:
            raise Hung(f"the agent was ended after {seconds:g} s with no answer", self.output())
        if status or not once:
            raise Crashed(f"the agent exited with status {status}", self.output(got[0]))
        return got[0]

    def output(self, printed: bytes = b"") -> str:
        """The end of what it has printed since the last look."""
        size = self._log.seek(0, os.SEEK_END)
        self._log.seek(max(0, size - _MOST_OUTPUT))
        text = (printed[-_MOST_OUTPUT:] + self._log.read()).decode("utf-8", "replace")
        self._log.truncate(0)
        if max(size, len(printed)) > _MOST_OUTPUT:
            text = re.sub(r"^.*\n|^\S*", "", text, count=1)  # half a key would pass the mask
        return text.strip()

    def end(self) -> None:
        if self._is_ended:
            return
        self._is_ended, pid = True, self._process.pid
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
        else:
            for each in (*_descendants(pid), -pid):
                with suppress(OSError):
                    os.kill(each, signal.SIGKILL)
        self._process.wait()


def _descendants(pid: int) -> list[int]:
    """On Linux, this also finds a child that left the process group."""
    found = []
    with suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            found += [int(word) for word in listing.read_text().split()]
    return [each for child in found for each in (*_descendants(child), child)]


class Programs:
    """Runs one program from many threads. A function keeps its process between calls."""

    def __init__(self, program: Program, variables: dict[str, str] | None = None) -> None:
        self._program, self._variables = program, variables or {}
        self._idle: list[Child] = []
        self._alive: set[Child] = set()
        self._is_closed = False

    def check(self) -> None:
        """Import the function now, so that a failure is bad input and not a run of crashes."""
        try:
            if self._program.entry:
                self._idle.append(self._start_worker())
        except NoAnswer as error:
            message = f"cannot load `{self._program.entry}`: {str(error).splitlines()[-1]}"
            advice = "it is imported from the config's folder, by the Python that `python` names"
            raise InvalidInput(Problem(message, advice)) from None

    def call(self, request: Json, seconds: float, *, as_text: bool = False) -> Json:
        message = json.dumps(request).encode() + b"\n"
        if not self._program.entry:
            child = self._start(list(self._program.command))
            try:
                output = (
                    child.talk(message, seconds, once=True).decode("utf-8-sig", "replace").strip()
                )
                return output if as_text else _printed(output)
            finally:
                self._alive.discard(child)
        try:
            child = self._idle.pop()
        except IndexError:
            child = self._start_worker()
        try:
            answer = jsontext.loads_verbatim(child.talk(message, seconds, once=False).decode())
        except ValueError as error:
            child.end()
            raise NoAnswer(f"the agent's answer cannot be read: {error}") from None
        output = child.output()
        if answer.get("spent"):
            child.end()
        else:
            self._idle.append(child)
        if "raised" in answer:
            raise Crashed(f"the agent raised {jsontext.clip(answer['raised'], 300)}", output)
        return answer["result"]

    def close(self) -> None:
        self._is_closed = True
        for child in list(self._alive):
            child.end()

    def _start(self, words: list[str]) -> Child:
        self._alive.add(child := Child(words, self._program.folder, self._variables))
        if self._is_closed:
            child.end()
        return child

    def _start_worker(self) -> Child:
        script = str(Path(__file__).with_name("worker.py"))
        child = self._start(
            [self._program.python or sys.executable, "-u", script, self._program.entry]
        )
        child.talk(b"", _LEAST_TO_START, once=False)
        return child


def _printed(text: str) -> Json:
    """The JSON that a command printed: all its output, or else its last line. Else its text."""
    for candidate in (text, text.rpartition("\n")[2]):
        with suppress(ValueError):
            return jsontext.loads_verbatim(candidate)
    return Unparsed(text)


class Unparsed(str):
    """Output that is not JSON."""
