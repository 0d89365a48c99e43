"""The user's own programs that the gate starts: an application, an agent and an MCP server."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from gate.core.chat import Json, JsonObject
from gate.core.snapshot import Piece, PieceKind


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
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    before: list[JsonObject] = field(default_factory=list)  # each a method, a url and a body
    env: dict[str, str] = field(default_factory=dict, repr=False)
    volatile: tuple[str, ...] = ()  # patterns that comparisons and cache keys ignore
    first_prompt: str | None = None
    run_tools: tuple[str, ...] = ()
    # The functions that the user names, by tool. None if no tool is to get a stand-in.
    stand_ins: dict[str, str] | None = field(default_factory=dict)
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


@dataclass(frozen=True, slots=True)
class Program:
    """A user's own code: a Python function, or else a command."""

    folder: Path
    entry: str = ""
    python: str = ""
    command: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ToolServer:
    """How to reach the server, and what it said of itself when it listed its tools."""

    instructions: str = ""
    name: str = ""  # unique in a suite
    command: tuple[str, ...] = ()  # empty if it is reached over HTTP
    folder: Path = Path()
    address: str = field(default="", repr=False)
    variables: tuple[str, ...] = ()  # those that its command may see
    key_variable: str = ""
    timeout: float = 60  # seconds to start, and for each call
    is_older: bool = False  # it must be greeted with `initialize`, and over HTTP it speaks only SSE
    stray_line: str = ""  # the first on its standard output that was no message
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @property
    def piece(self) -> Piece:
        return Piece(PieceKind.INSTRUCTIONS, self.name)


def instructions_of(servers: Iterable[ToolServer | None]) -> dict[Piece, str]:
    """Give each server's instructions once, in order. They may be empty."""
    return {server.piece: server.instructions for server in servers if server}
