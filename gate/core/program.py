"""How to start a user's own code."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Program:
    """A user's own code: a Python function, or else a command."""

    folder: Path
    entry: str = ""
    python: str = ""
    command: tuple[str, ...] = ()
