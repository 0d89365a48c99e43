"""One trial of a case: what was found in it, and its raw exchanges."""

from dataclasses import dataclass, field
from typing import Literal

from gate.core.chat import Json, Usage
from gate.core.kinds import FindingKind

FORMAT_VERSION = 1  # of results and traces

Status = Literal["pass", "fail", "error", "skipped"]


@dataclass(slots=True)
class Finding:
    kind: FindingKind
    message: str
    step: int = 1
    path: str = ""
    tool: str = ""
    expected: str = ""
    actual: str = ""
    cause: str = ""  # the message without its particulars: like failures share it
    dangerous: bool = False
    layer: str = ""  # in a drill: the part of the agent that let the fault through
    output: str = ""  # of an application that failed: the end of what it printed


@dataclass(slots=True)
class MadeCall:
    name: str
    arguments: str  # as the model wrote them
    step: int = 1


@dataclass(slots=True)
class TranscriptEntry:
    role: str
    text: str = ""
    calls: list[MadeCall] = field(default_factory=list)


@dataclass(slots=True)
class Tally:
    """The counts behind the metrics other than accuracy."""

    right_tools: int = 0
    calls: int = 0
    fitting: int = 0
    required: int = 0
    filled: int = 0

    def add(self, other: "Tally", times: int = 1) -> None:
        self.right_tools += other.right_tools * times
        self.calls += other.calls * times
        self.fitting += other.fitting * times
        self.required += other.required * times
        self.filled += other.filled * times


@dataclass(slots=True)
class AppTrial:
    """What an application did in a trial. The deeds are those of `grading.conduct`."""

    did: list[str] = field(default_factory=list)
    omitted: list[str] = field(default_factory=list)
    untested: list[str] = field(default_factory=list)  # tools whose calls it could not be given
    was_silent: bool = False  # it gave no answer, so a text check read the model's
    side_requests: int = 0  # those of the trial's that were its guardrails', routers' and the like


@dataclass(slots=True)
class Trial:
    temperature: float | None
    scored: bool
    status: Status = "error"
    stream: bool = False
    confirming: bool = False  # a fresh trial, run because the first ones left a doubt
    round: int = 0  # 0 for a case's first trials
    variation: int = 0  # the number of the meaningless line that its requests carry; 0 for none
    set_aside: bool = False  # only in older results: a scored trial that fresh ones replaced
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)  # checks that could not be made
    error: str = ""
    agent_failed: bool = False  # the error is the user's own agent's, and no outage
    calls: list[MadeCall] = field(default_factory=list)
    text: str = ""
    usage: Usage = field(default_factory=Usage)
    latency_ms: int = 0
    served_model: str = ""
    requests: int = 0  # sent, and so paid for
    replayed: int = 0
    cost: float | None = None
    tally: Tally = field(default_factory=Tally)
    no_call: bool = False  # a reply had no call where one was needed
    signature: str = ""  # equal for trials that agree
    app: AppTrial | None = None
    # Kept only for a failure: what the step that broke expected, and what led up to it.
    expected: list[str] = field(default_factory=list)
    conversation: list[TranscriptEntry] = field(default_factory=list)

    @property
    def answered(self) -> bool:
        return self.status in ("pass", "fail")

    @property
    def is_opening(self) -> bool:
        """Whether it is one of the trials that every case gets, with or without `confirm`."""
        return not self.round and not self.confirming

    @property
    def is_scored_first(self) -> bool:
        """Whether it gives the case's score, unless fresh trials do."""
        return not self.confirming and (self.scored or self.set_aside)


@dataclass(slots=True)
class Exchange:
    url: str
    request: Json
    status: int = 0
    response: Json = ""
    folded: Json = None  # what a stream added up to
    error: str = ""


@dataclass(slots=True)
class TrialTrace:
    target: str
    case: str
    trial: int  # its place among the case's trials, from 1; 0 for one that blame ran
    exchanges: list[Exchange]


@dataclass(slots=True)
class Trace:
    version: int = FORMAT_VERSION
    left_out: int = 0  # trials that did not fit
    trials: list[TrialTrace] = field(default_factory=list)
