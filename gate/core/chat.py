"""A conversation with a model, in no provider's spelling."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from gate.core.kinds import FindingKind

Json = Any
JsonObject = dict[str, Any]
OUTPUT_SCHEMA = "outputSchema"


@dataclass(frozen=True, slots=True)
class Native:
    """Something as one protocol wrote it, kept so that it can go out again untouched."""

    protocol: str
    value: Json


@dataclass(frozen=True, slots=True)
class NativeTool:
    """What a tool's definition holds that only one protocol can carry."""

    protocol: str
    # For a function, the keys beyond its name, description and schema. For another kind, all.
    keys: JsonObject = field(default_factory=dict)
    kind: str = "function"
    namespace: JsonObject | None = None  # the entry that groups it with others, less its `tools`
    followed_by: list[JsonObject] = field(default_factory=list)  # entries that are not tools


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: JsonObject
    strict: bool | None = None
    native: NativeTool | None = None
    annotations: JsonObject = field(default_factory=dict)  # MCP's hints, which no model gets
    output_schema: JsonObject = field(default_factory=dict)  # of its results; no model gets it

    @property
    def is_function(self) -> bool:
        return self.native is None or self.native.kind == "function"

    def as_function(self, schema_key: str = "parameters", schema: Json = None) -> JsonObject:
        """Return what every protocol can carry of the tool. The default is OpenAI's spelling."""
        written: JsonObject = {"name": self.name}
        if self.description:
            written["description"] = self.description
        written[schema_key] = schema or self.parameters
        if self.strict is not None:
            written["strict"] = self.strict
        return written

    def definition(self) -> JsonObject:
        """Return the whole tool, as a baseline stores it."""
        unsent = {"annotations": self.annotations, OUTPUT_SCHEMA: self.output_schema}
        return self.sent_definition() | {key: value for key, value in unsent.items() if value}

    def sent_definition(self) -> JsonObject:
        """Return the part of the definition that a model may get."""
        if self.native is None:
            return self.as_function()
        native = {key: value for key, value in asdict(self.native).items() if value}
        return self.as_function() | {"native": native}

    @classmethod
    def from_definition(cls, stored: JsonObject) -> "Tool":
        native = NativeTool(**stored["native"]) if "native" in stored else None
        description = stored.get("description", "")
        unsent = stored.get("annotations", {}), stored.get(OUTPUT_SCHEMA, {})
        strict = stored.get("strict")
        return cls(stored["name"], description, stored["parameters"], strict, native, *unsent)


@dataclass(frozen=True, slots=True)
class Call:
    name: str
    arguments: str  # the raw text, never repaired
    id: str = ""
    kind: str = "function"  # or the protocol's own word, for a call of another shape
    hosted: bool = False  # the provider has run it already, so it needs no result


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    calls: tuple[Call, ...] = ()
    answers: Call | None = None  # the call that a tool message is the result of
    is_error: bool = False
    native: Native | None = field(default=None, compare=False)
    reasoning: str | None = None
    unread: tuple[str, ...] = ()  # the types of its parts that are neither text nor calls
    is_filler: bool = field(default=False, compare=False)  # a result that no case has scripted
    is_echo: bool = field(default=False, compare=False)  # a reply that the gate itself sends back

    @property
    def flagged_text(self) -> str:
        """The text, prefixed if it is an error, for protocols that have no error flag."""
        return f"Error: {self.text}" if self.is_error else self.text

    def native_in(self, protocol: str) -> Json:
        """Return the message as that protocol wrote it, or None if it did not."""
        return self.native.value if self.native and self.native.protocol == protocol else None


@dataclass(frozen=True, slots=True)
class Envelope:
    """How an application sent a request, less its credentials."""

    method: str = "POST"
    path: str = ""  # with its query; empty if the gate wrote the request
    headers: tuple[tuple[str, str], ...] = ()
    route: str = ""  # the vendor that it was meant for
    has_bearer_key: bool = False  # where a vendor takes a key in two ways, a gateway may take one


@dataclass(frozen=True, slots=True)
class Request:
    system: str
    messages: tuple[Message, ...]
    tools: tuple[Tool, ...] = ()
    tool_choice: str = "auto"  # auto, none, required, or a tool's name
    temperature: float | None = None
    params: JsonObject = field(default_factory=dict)
    stream: bool = False
    model: str = ""
    max_tokens: int | None = None
    # The body that it was decoded from. Encoding changes only what differs from that.
    native: Native | None = field(default=None, compare=False)
    variation: int = 0  # as in its trial
    envelope: Envelope = field(default=Envelope(), compare=False)
    variables: JsonObject = field(default_factory=dict)  # the case's, which only an agent gets

    @property
    def texts(self) -> list[str]:
        return [self.system, *(message.text for message in self.messages)]

    @property
    def forced_tool(self) -> str | None:
        return None if self.tool_choice in ("auto", "none", "required") else self.tool_choice


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0  # those of the input that came from the provider's prompt cache
    written_tokens: int = 0  # those of the input that went into it

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.written_tokens + other.written_tokens,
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
    reasoning: str = ""
    # Calls that are no part of the turn, such as another candidate's. `forbid` still holds.
    stray_calls: list[Call] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)  # the types of parts that we cannot classify
    native: Native | None = field(default=None, compare=False)  # its turn, to be sent back
    body: Native | None = field(default=None, compare=False)  # all that it was decoded from
    # Not None if an agent ran the calls itself: what it says that they returned, by id.
    results: dict[str, str] | None = None
    answer: str = ""  # what an application has made of the text, and said to its user

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def fail(self, fault: Fault, detail: str) -> None:
        """Record a fault. The first one stands, since later ones tend to follow from it."""
        if self.fault is None:
            self.fault, self.fault_detail = fault, detail

    def as_message(self) -> Message:
        return Message("assistant", self.text, tuple(self.calls), native=self.native, is_echo=True)
