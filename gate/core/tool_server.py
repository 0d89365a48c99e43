"""An MCP server that a suite takes tools from."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from gate.core.snapshot import Piece, PieceKind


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
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @property
    def piece(self) -> Piece:
        return Piece(PieceKind.INSTRUCTIONS, self.name)


def instructions_of(servers: Iterable[ToolServer | None]) -> dict[Piece, str]:
    """Give each server's instructions once, in order. They may be empty."""
    return {server.piece: server.instructions for server in servers if server}
