"""Read and extend a history: a JSON Lines file with one line for each run."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from gate.core import jsontext
from gate.core.chat import Json
from gate.core.errors import InvalidInput, Problem
from gate.core.judgement import Judgement
from gate.storage import store, validation
from gate.system import disk, user_files
from gate.system.files import Files, display
from gate.verdict.past_runs import PastRun, past_run

VERSION = 1
_OPENING = '{"history":'
_COMMANDS = ("run", "probe", "drill", "diff")
_RUN = TypeAdapter(PastRun)


@dataclass(slots=True)
class History:
    runs: list[PastRun] = field(default_factory=list)
    notices: list[Problem] = field(default_factory=list)


def read_runs(path: Path, files: Files) -> History:
    """Read a history, or the results of one run."""
    text, name = files.text(path, store.LARGEST_RECORD), display(path)
    if not _is_other_json(text):
        return _parse(text, name)
    results = store.parse_record(Judgement, text, name)
    try:
        return History([past_run(results)])
    except ValueError:
        advice = "write it as in 2026-01-31T03:17:00Z"
        raise InvalidInput(Problem("`started` is not a time", advice, name)) from None


def read_before_appending(path: Path, files: Files) -> History:
    """Read the history, if there is one, and refuse a file that a new line would spoil."""
    name = display(files.inside(path))
    disk.require_writable(path)
    if not path.exists():
        return History()
    text = files.text(path, store.LARGEST_RECORD)
    if _is_other_json(text):
        raise InvalidInput(Problem("this is not a history", "give --history its own file", name))
    with disk.explained(path), path.open("rb+") as file:
        if b"\0" in file.read(8):
            raise InvalidInput(Problem("this history is not UTF-8", "save it as UTF-8", name))
    return _parse(text, name)


def append(path: Path, run: PastRun) -> None:
    """Add the run's line. Other runs may do so at the same time."""
    stored = {"history": VERSION, **_RUN.dump_python(run, exclude_defaults=True)}
    stored["started"] = run.started.isoformat() if run.started else None
    # In ASCII, so that a line which is cut short never ends inside a character.
    line = json.dumps(stored, separators=(",", ":")).encode()
    with disk.locked(path), disk.explained(path):
        if not path.exists():
            user_files.create(path.resolve(), [])
        with path.open("ab+") as file:
            file.seek(0)
            end = b"\r\n" if file.readline().endswith(b"\r\n") else b"\n"
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            is_cut_short = file.read(1) not in (b"", b"\n")
            file.write((end if is_cut_short else b"") + line + end)


def _is_other_json(text: str) -> bool:
    """Say whether the text is a single JSON value, and not a line of history."""
    try:
        return not _is_line(json.loads(text))
    except (ValueError, RecursionError):
        return text.startswith("{\n")  # results that were damaged


def _is_line(data: Json) -> bool:
    return isinstance(data, dict) and type(data.get("history")) is int and data["history"] >= 1


def _parse(text: str, name: str) -> History:
    history = History()
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line:
            continue
        try:
            data = jsontext.loads(line)
        except ValueError:
            # Two files that were joined after a cut have a whole run on the same line.
            if _OPENING.startswith(line[: len(_OPENING)]) and _OPENING not in line[1:]:
                message = "this line is cut short or damaged, so its run is left out"
                history.notices.append(Problem(message, "delete the line", name, number))
                continue
            data = None
        history.runs.append(_run_from(data, name, number))
    return history


def _run_from(data: Json, name: str, number: int) -> PastRun:
    if not _is_line(data):
        message = "this is not a line of history from toolcall-gate"
        advice = "a history has one run on each line, as `run --history` writes it"
        raise InvalidInput(Problem(message, advice, name, number))
    if data["history"] > VERSION:
        message = (
            f"this has format version {data['history']}, and this release reads up to {VERSION}"
        )
        raise store.NewerFormat(Problem(message, "upgrade toolcall-gate", name, number))
    try:
        run = validation.validated(PastRun, data)
    except ValidationError as error:
        first = error.errors()[0]
        named = f"`{jsontext.path_text(first['loc'])}`" if first["loc"] else "this line"
        message = f"{named} is wrong: {first['msg']}"
        raise InvalidInput(Problem(message, "mend or delete the line", name, number)) from None
    if run.command not in _COMMANDS:
        advice = f"write one of {', '.join(_COMMANDS)}"
        raise InvalidInput(Problem(f"`command` cannot be `{run.command}`", advice, name, number))
    return run
