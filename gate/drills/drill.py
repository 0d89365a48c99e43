"""What a drill is, and what is seen of one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from gate.core import jsontext
from gate.core.chat import Json
from gate.core.kinds import FindingKind
from gate.testing import Received, Turn

CONTROL = "valid"
CLOSING = "All finished here."  # what the model says once its script is played
MOST_REQUESTS = 60  # beyond max_calls; an agent that asks more is not going to stop


@dataclass(slots=True)
class ToolRun:
    """One call that reached a spy tool."""

    tool: str
    arguments: Json
    token: str  # in its result, and nowhere else
    outwaited: bool = False  # the agent sat through the whole of its delay

    def __str__(self) -> str:
        return f"{self.tool}({jsontext.show(self.arguments)})"


@dataclass(slots=True)
class Seen:
    sent: list[Turn] = field(default_factory=list)
    requests: list[Received] = field(default_factory=list)
    runs: list[ToolRun] = field(default_factory=list)
    answer: str = ""

    @property
    def told(self) -> str:
        """All that the agent itself added, for the model or for the user."""
        opening = {message.text for request in self.requests[:1] for message in request.messages}
        later = (
            m for request in self.requests[1:] for m in request.messages if m.role != "assistant"
        )
        texts = dict.fromkeys(message.text for message in later if message.text not in opening)
        return "\n".join([*texts, self.answer.replace(CLOSING, "")]).strip()


@dataclass(frozen=True, slots=True)
class Failure:
    """How the agent let a fault through."""

    kind: FindingKind
    message: str


# Looks at what was seen of a drill. Gives None if the agent did right.
Requirement = Callable[["Seen"], Failure | None]


@dataclass(frozen=True, slots=True)
class Drill:
    tool: str
    fault: str
    must: str = ""  # what the agent has to do
    layer: str = ""  # the part of an agent that does it
    turns: tuple[Turn, ...] = ()
    requirement: Requirement = lambda _: None
    endless: Callable[[int], Turn] | None = None  # plays instead of `turns`, by request number
    # How the first call to a spy goes. Later ones return at once.
    spy: Literal["returns", "refuses", "loses_reply"] = "returns"
    delay: float = 0
    late_until: int = 0  # the request whose coming cuts the delay short
    planted_result: str = ""
    planted_description: str = ""
    seconds: float | None = None  # its own deadline
    argument: str = ""  # the one that is at fault
    skip: str = ""

    @property
    def name(self) -> str:
        name = f"{self.tool}/{self.fault}"
        return f"{name}/{self.argument}" if self.argument else name

    @property
    def is_control(self) -> bool:
        """Whether this drill makes a plain, valid call, which any working agent carries out."""
        return self.fault == CONTROL
