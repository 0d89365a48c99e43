"""A user's application: how to start it for a case, and how that can end."""

from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from gate.core.chat import Json


@dataclass(frozen=True, slots=True)
class App:
    """Exactly one of `command`, `entry` and `start` is set. Its texts may hold `{{slots}}`."""

    folder: Path
    command: tuple[str, ...] = ()
    entry: str = ""
    python: str = ""
    start: tuple[str, ...] = ()
    url: str = ""
    body: Json = None
    env: dict[str, str] = field(default_factory=dict, repr=False)
    volatile: tuple[str, ...] = ()  # patterns that comparisons and cache keys ignore
    first_prompt: str | None = None
    run_tools: tuple[str, ...] = ()
    protocol: str = ""  # if the target names one
    sets_stream: bool = False  # the target's `stream` overrides the application's


class EndingKind(Enum):
    ANSWERED = auto()
    CRASHED = auto()
    HUNG = auto()


@dataclass(frozen=True, slots=True)
class Ending:
    """How an application's work on one case ended."""

    kind: EndingKind
    words: str = ""  # what it answered
    reason: str = ""  # as in "exited with status 1"
    output: str = ""  # the end of what it printed
