"""The parts of a setup that can change, and their stored names such as `tool:refund@cases.yaml`."""

from dataclasses import dataclass
from enum import StrEnum, auto


class PieceKind(StrEnum):
    MODEL = auto()
    PARAMS = auto()
    SYSTEM = auto()
    INSTRUCTIONS = auto()  # an MCP server's
    TOOL = auto()
    SERVED_MODEL = auto()
    TEMPERATURES = auto()
    STREAM = auto()
    SAMPLING = auto()


@dataclass(frozen=True, slots=True)
class Piece:
    kind: PieceKind
    name: str = ""  # of a tool, or of a server
    owner: str = ""  # the file or case that overrides the target's own prompt or tool

    @classmethod
    def parse(cls, stored: str) -> "Piece":
        head, _, owner = stored.partition("@")
        kind, _, name = head.partition(":")
        return cls(PieceKind(kind), name, owner)

    @classmethod
    def of_tool(cls, label: str) -> "Piece":
        return cls.parse(f"{PieceKind.TOOL}:{label}")

    @property
    def label(self) -> str:
        """A tool's key in a setup's `tools`."""
        return f"{self.name}@{self.owner}" if self.owner else self.name

    def __str__(self) -> str:
        if self.kind in (PieceKind.TOOL, PieceKind.INSTRUCTIONS):
            return f"{self.kind}:{self.label}"
        return f"{self.kind}@{self.owner}" if self.owner else str(self.kind)
