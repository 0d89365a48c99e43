"""Resolve a user's function or command."""

import os
import re
import shlex
import shutil
from pathlib import Path

from gate.suite.checking import Loading
from gate.suite.document import Spot
from gate.suite.model import Program


def read_function(entry: str | None, python: str | None, spot: Spot, loading: Loading) -> Program:
    if not re.fullmatch(r"[\w.]+:[\w.]+", entry or ""):
        advice = "write it as module:function, such as myapp.agent:run"
        loading.error(spot, "the agent's function is missing or miswritten", advice)
    found = python and _find(python, spot, loading)
    return Program(_folder(spot), entry=entry or "", python=found or "")


def read_command(written: str | list[str] | None, spot: Spot, loading: Loading) -> Program:
    try:
        words = shlex.split(written) if isinstance(written, str) else list(written or ())
    except ValueError:
        words = []
    if not words or any("\0" in word for word in words):
        loading.error(spot, "`command` is missing or miswritten", "write it as [node, agent.js]")
        return Program(_folder(spot))
    return Program(_folder(spot), command=(_find(words[0], spot, loading), *words[1:]))


def _folder(spot: Spot) -> Path:
    return spot.document.folder.absolute()


def _find(name: str, spot: Spot, loading: Loading) -> str:
    found = shutil.which(_folder(spot) / name if re.search(r"[/\\]", name) else name)
    if not found:
        advice = "install it, or make it executable"
        if os.environ.get("TOOLCALL_GATE_IN_CONTAINER"):
            advice = "the Action's container has only Python: use the CLI, or `protocol: http`"
        loading.error(spot, f"there is no program `{name}` to run", advice)
    return str(found or name)
