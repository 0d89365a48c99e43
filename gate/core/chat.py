"""A conversation with a model, in no provider's spelling."""

from dataclasses import dataclass, field
from typing import Any, Literal

from gate.core.kinds import FindingKind

Json = Any
JsonObject = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: JsonObject
    strict: bool | None = None

    def definition(self, schema_key: str = "parameters", schema: Json = None) -> JsonObject:
        """Return the tool as JSON. The default is OpenAI's function object, which we also store."""
        written: JsonObject = {"name": self.name}
        if self.description:
            written["description"] = self.description
        written[schema_key] = schema or self.parameters
        if self.strict is not None:
            written["strict"] = self.strict
        return written


@dataclass(frozen=True, slots=True)
class Call:
    name: str
    arguments: str  # the raw text, never repaired
    id: str = ""


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    calls: tuple[Call, ...] = ()
    answers: Call | None = None  # the call that a tool message is the result of
    is_error: bool = False
    native: Json = None  # the provider's own form of its turn, sent back untouched

    @property
    def flagged_text(self) -> str:
        """The text, prefixed if it is an error, for protocols that have no error flag."""
        return f"Error: {self.text}" if self.is_error else self.text


@dataclass(frozen=True, slots=True)
class Request:
    system: str
    messages: tuple[Message, ...]
    tools: tuple[Tool, ...] = ()
    tool_choice: str = "auto"  # auto, none, required, or a tool's name
    temperature: float | None = None
    params: JsonObject = field(default_factory=dict)
    stream: bool = False

    @property
    def forced_tool(self) -> str | None:
        return None if self.tool_choice in ("auto", "none", "required") else self.tool_choice


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens
        )


# The kinds of finding that mean a reply cannot be graded as it stands.
Fault = Literal[
    FindingKind.TRUNCATED,
    FindingKind.REFUSED,
    FindingKind.MALFORMED_CALL,
    FindingKind.PROTOCOL_ERROR,
]


@dataclass(slots=True)
class Reply:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    finish_reason: str = ""
    fault: Fault | None = None
    fault_detail: str = ""
    warnings: list[str] = field(default_factory=list)
    usage: Usage = Usage()
    model: str = ""
    id: str = ""
    native: Json = None
    # Not None if an agent ran the calls itself: what it says that they returned, by id.
    results: dict[str, str] | None = None

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def fail(self, fault: Fault, detail: str) -> None:
        """Record a fault. The first one stands, since later ones tend to follow from it."""
        if self.fault is None:
            self.fault, self.fault_detail = fault, detail

    def as_message(self) -> Message:
        return Message("assistant", self.text, tuple(self.calls), native=self.native)
