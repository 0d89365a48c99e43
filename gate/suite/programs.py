"""Resolve a user's function or command."""

import os
import re
import shlex
import shutil
from pathlib import Path

from gate.core.program import Program
from gate.suite.checking import Loading
from gate.suite.formats.document import Location


def read_function(
    entry: str | None, python: str | None, location: Location, loading: Loading
) -> Program:
    if not re.fullmatch(r"[\w.]+:[\w.]+", entry or ""):
        advice = "write it as module:function, such as myapp.agent:run"
        loading.error(location, "the agent's function is missing or miswritten", advice)
    found = _find(python, location, loading) if python else _default_python(location, loading)
    return Program(_folder(location), entry=entry or "", python=found)


def read_command(written: str | list[str] | None, location: Location, loading: Loading) -> Program:
    try:
        words = shlex.split(written) if isinstance(written, str) else list(written or ())
    except ValueError:
        words = []
    if not words or any("\0" in word for word in words):
        loading.error(
            location, "`command` is missing or miswritten", "write it as [node, agent.js]"
        )
        return Program(_folder(location))
    return Program(_folder(location), command=(_find(words[0], location, loading), *words[1:]))


def _default_python(location: Location, loading: Loading) -> str:
    """Return nothing for the gate's own Python, unless that is the host Action's private one."""
    if not os.environ.get("TOOLCALL_GATE_ON_HOST"):
        return ""
    found = shutil.which("python") or shutil.which("python3")
    if not found:
        advice = "run actions/setup-python before this step, or name an interpreter in `python`"
        loading.error(location, "there is no `python` on the job's PATH", advice)
    return found or ""


def _folder(location: Location) -> Path:
    return location.document.folder.absolute()


def _find(name: str, location: Location, loading: Loading) -> str:
    found = shutil.which(_folder(location) / name if re.search(r"[/\\]", name) else name)
    if not found:
        advice = "install it, or make it executable"
        if os.environ.get("TOOLCALL_GATE_IN_CONTAINER"):
            advice = "the Action's container has only Python: use `org/toolcall-gate/host@v1`"
        loading.error(location, f"there is no program `{name}` to run", advice)
    return str(found or name)
