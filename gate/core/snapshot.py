"""What a target sends, as pieces that can each change: its model, settings, prompts and tools."""

from dataclasses import dataclass, field, replace
from enum import StrEnum, auto

from gate.core.chat import Json, JsonObject
from gate.core.jsontext import digest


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
    OWN_SETTING = auto()  # an application's


@dataclass(frozen=True, slots=True)
class After:
    """An application sends the piece once it has run this tool, as after a hand-off."""

    tool: str

    def __str__(self) -> str:
        return self.tool


@dataclass(frozen=True, slots=True)
class WithTool:
    """An application sends the piece from the start, in the cases that get this tool."""

    tool: str

    def __str__(self) -> str:
        return f"with {self.tool}"


@dataclass(frozen=True, slots=True)
class SomeCases:
    """An application sends the piece from the start, but not for the greeting."""

    def __str__(self) -> str:
        return "some cases"


@dataclass(frozen=True, slots=True)
class Aside:
    """The piece is of an application's request without tools, such as a guardrail's."""

    number: int

    def __str__(self) -> str:
        return f"aside {self.number}"


Scope = After | WithTool | SomeCases | Aside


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
    def scope(self) -> Scope | None:
        """Say when an application sends the piece. None stands for always."""
        if self.owner == str(SomeCases()):
            return SomeCases()
        word, space, tool = self.owner.partition(" ")
        if space and word == "with":
            return WithTool(tool)
        if word == "aside" and tool.isdecimal():
            return Aside(int(tool))
        return After(self.owner) if self.owner else None

    @property
    def label(self) -> str:
        """A tool's key in a setup's `tools`."""
        return f"{self.name}@{self.owner}" if self.owner else self.name

    def __str__(self) -> str:
        if self.kind in (PieceKind.TOOL, PieceKind.INSTRUCTIONS):
            return f"{self.kind}:{self.label}"
        return f"{self.kind}@{self.owner}" if self.owner else str(self.kind)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """What produced the answers."""

    protocol: str = ""
    model: str = ""
    served_models: list[str] = field(default_factory=list)
    params: JsonObject = field(default_factory=dict)
    temperatures: list[float | None] = field(default_factory=list)
    streams: list[bool] = field(default_factory=lambda: [False])
    system: dict[str, list[str]] = field(default_factory=dict)  # in lines, so that it diffs well
    tools: dict[str, JsonObject] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)  # of each piece, before any masking
    is_apps: bool = False  # it was seen in an application's requests, and not read from files
    # The model and temperature that an application itself asks for, as `model` or `model@TOOL`.
    own: JsonObject = field(default_factory=dict)
    overrides_model: bool = False  # the target's `model` is sent in place of the application's

    def pieces(self) -> dict[Piece, Json]:
        return {
            Piece(PieceKind.MODEL): {"model": self.model, "protocol": self.protocol},
            Piece(PieceKind.PARAMS): self.params,
            **{Piece.parse(stored): lines for stored, lines in self.system.items()},
            **{Piece.of_tool(label): definition for label, definition in self.tools.items()},
        }

    def digested(self) -> "Snapshot":
        """Give the snapshot with the digests of its pieces as they now stand."""
        digests = {str(piece): digest(value) for piece, value in self.pieces().items()}
        return replace(self, digests=digests)
