"""Call a user's command or function under a deadline."""

import json
import sys
import time
from contextlib import suppress
from pathlib import Path

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.errors import AgentFailed, InvalidInput, NoAnswer, Problem
from gate.core.programs import Program
from gate.core.response import text_of
from gate.system.child import Child, Finished

_LEAST_TO_START = 60  # seconds; a framework can be slow to import
_READY = 0  # the id of the line with which a worker says that it has imported the function


class ProgramFailed(AgentFailed):
    """A user's program gave no answer. `output` is the end of what it printed."""

    def __init__(self, reason: str, output: str) -> None:
        super().__init__(f"{reason}. Its output:\n{output}" if output else reason)
        self.reason, self.output = reason, output


class Hung(ProgramFailed):
    """It was still running at its deadline."""


class Crashed(ProgramFailed):
    """It raised an exception, or exited with an error."""


class FunctionCalls:
    """The gate's side of `worker.py`, which keeps a user's function imported in a process."""

    def __init__(self, child: Child) -> None:
        self.child, self._id = child, _READY

    @staticmethod
    def command(entry: str, python: str) -> list[str]:
        return [python or sys.executable, "-u", str(Path(__file__).with_name("worker.py")), entry]

    def call(self, request: Json, seconds: float) -> JsonObject | None:
        self._id += 1
        self.child.send(_line({"id": self._id, "request": request}))
        return self.answer(seconds)

    def answer(self, seconds: float) -> JsonObject | None:
        """Wait for the answer to the last call, or for the import. None if it ends or overruns."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0 and (line := self.child.read_line(left)):
            try:
                answer = jsontext.loads_verbatim(line.decode())
            except ValueError as error:
                self.child.end()
                raise NoAnswer(f"the agent's answer cannot be read: {error}") from None
            if isinstance(answer, dict) and answer.get("id") == self._id:
                return answer
        return None


class Programs:
    """Runs one program from many threads. A function keeps its process between calls."""

    def __init__(self, program: Program, variables: dict[str, str] | None = None) -> None:
        self._program, self._variables = program, variables or {}
        self._idle: list[FunctionCalls] = []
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
        """Give the program's answer to `request`, or raise `NoAnswer`."""
        if self._program.entry:
            return self._call_function(request, seconds)
        output = self._run_command(request, seconds)
        return output if as_text else _printed(output)

    def close(self) -> None:
        self._is_closed = True
        for child in list(self._alive):
            child.end()

    def _run_command(self, request: Json, seconds: float) -> str:
        child = self._start(list(self._program.command))
        child.send(_line(request), last=True)
        finished = child.finish(seconds)
        self._alive.discard(child)
        if finished.status != 0 or finished.is_cut:
            raise _failure(finished, seconds, child.output())
        return text_of(finished.stdout).strip()

    def _call_function(self, request: Json, seconds: float) -> Json:
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = self._start_worker()
        answer = worker.call(request, seconds)
        if answer is None:
            raise self._lost(worker.child, seconds)
        output = worker.child.output()
        if answer.get("spent"):
            worker.child.end()
            self._alive.discard(worker.child)
        else:
            self._idle.append(worker)
        if "raised" in answer:
            raise Crashed(f"the agent raised {jsontext.clip(answer['raised'], 300)}", output)
        return answer["result"]

    def _lost(self, child: Child, seconds: float) -> NoAnswer:
        finished = child.finish(0)
        self._alive.discard(child)
        return _failure(finished, seconds, child.output())

    def _start(self, words: list[str]) -> Child:
        self._alive.add(child := Child(words, self._program.folder, self._variables))
        if self._is_closed:
            child.end()
        return child

    def _start_worker(self) -> FunctionCalls:
        words = FunctionCalls.command(self._program.entry, self._program.python)
        worker = FunctionCalls(self._start(words))
        if worker.answer(_LEAST_TO_START) is None:
            raise self._lost(worker.child, _LEAST_TO_START)
        return worker


def _line(message: Json) -> bytes:
    return json.dumps(message).encode() + b"\n"


def _failure(finished: Finished, seconds: float, output: str) -> NoAnswer:
    if finished.is_cut:
        return NoAnswer("the agent's answer is larger than 16 MB")
    if finished.status is None:
        return Hung(f"the agent was ended after {seconds:g} s with no answer", output)
    return Crashed(f"the agent exited with status {finished.status}", output)


def _printed(text: str) -> Json:
    """The JSON that a command printed: all its output, or else its last line. Else its text."""
    for candidate in (text, text.rpartition("\n")[2]):
        with suppress(ValueError):
            return jsontext.loads_verbatim(candidate)
    return Unparsed(text)


class Unparsed(str):
    """Output that is not JSON."""
