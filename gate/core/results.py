"""What a run found, and what a baseline remembers. These classes are the stored formats."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from gate.core.chat import Json, JsonObject, Usage
from gate.core.errors import Problem
from gate.core.kinds import ChangeKind, FindingKind, Rule

FORMAT_VERSION = 1
OWN_FILES_LABEL = "toolcall-baseline"  # lets a pull request be judged by its own baseline and rules
Verdict = Literal["pass", "fail", "invalid", "inconclusive"]
Status = Literal["pass", "fail", "error", "skipped"]
Sampling = Literal["sent", "rejected", "ignored"]
EXIT_CODES: dict[Verdict, int] = {"pass": 0, "fail": 1, "invalid": 2, "inconclusive": 3}


@dataclass(frozen=True, slots=True)
class Rules:
    max_drop: float = 0.05
    min_accuracy: float | None = None
    max_unstable: float | None = None
    max_regressions: int | None = None
    max_errors: int = 0
    confirm: int | Literal["auto"] = 0  # the most fresh trials that a case may get
    capabilities: dict[str, float] = field(default_factory=dict)  # the min_accuracy of each
    metric_drops: dict[str, float] = field(default_factory=dict)  # max_drop, for other metrics
    breaking_changes: Literal["warn", "fail"] = "warn"
    max_token_growth: float | None = None

    @property
    def drops(self) -> dict[str, float]:
        """The largest fall that passes, for each metric that has one."""
        return {"accuracy": self.max_drop, **self.metric_drops}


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
class Trial:
    temperature: float | None
    scored: bool
    status: Status = "error"
    stream: bool = False
    confirming: bool = False  # a fresh trial, run because the first ones left a doubt
    round: int = 0  # 0 for a case's first trials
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
class ExpectedTools:
    """The tools, as names or globs, that one alternative of a step expects."""

    step: int
    required: list[str] = field(default_factory=list)
    optional: list[str] = field(default_factory=list)


@dataclass(slots=True)
class CaseResult:
    id: str
    status: Status = "error"
    score: float | None = None
    stability: Literal["stable", "unstable", "temperature_sensitive"] | None = None
    change: Literal["regressed", "worsened", "flaky", "improved", "unchanged", "new"] = "new"
    scored_by: Literal["first", "fresh"] | None = "first"  # None if too few trials were answered
    baseline_score: float | None = None
    first_score: float | None = None  # before it was confirmed
    only_when: Literal["streamed", "not streamed"] | None = None  # it fails one way alone
    edited: bool = False
    breaks: list[Rule] = field(default_factory=list)  # the rules that this case breaks by itself
    new_warnings: list[str] = field(default_factory=list)
    file: str = ""
    line: int = 0
    position: int = 0  # in the dataset
    mandatory: bool = False
    critical: bool = False
    expected_tools: list[ExpectedTools] = field(default_factory=list)  # older results have none
    forbid: list[str] = field(default_factory=list)
    idle_forbid: list[str] = field(default_factory=list)  # only in stored results
    own_tools: list[str] = field(default_factory=list)  # the labels of those that it overrides
    capability: str = ""
    tags: list[str] = field(default_factory=list)
    owner: str = ""
    description: str = ""
    metadata: JsonObject = field(default_factory=dict)
    skip: str = ""
    digest: str = ""
    asked: str = ""  # a digest of what it asks, by which it is known after a rename
    checks: list[str] = field(default_factory=list)  # what it requires, to notice a loosening
    renamed_from: str = ""
    # By tool: the required arguments that the case says nothing of.
    unmentioned: dict[str, list[str]] = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)

    @property
    def usual_score(self) -> float:
        """The baseline's, or a full score for a case that it lacks."""
        return 1 if self.baseline_score is None else self.baseline_score

    @property
    def counted(self) -> list[Trial]:
        """The answered trials that give its score."""
        return self.trials_of(self.scored_by)

    def trials_of(self, source: Literal["first", "fresh"] | None) -> list[Trial]:
        if source == "fresh":
            return [trial for trial in self.trials if trial.confirming and trial.answered]
        if source == "first":
            return [trial for trial in self.trials if trial.is_scored_first and trial.answered]
        return []

    @property
    def is_guarded(self) -> bool:
        """Whether one trial of it can break a rule."""
        return self.mandatory or self.critical or bool(self.forbid)

    @property
    def exact_score(self) -> Fraction:
        counted = self.counted
        return Fraction(sum(trial.status == "pass" for trial in counted), len(counted))


@dataclass(slots=True)
class Metrics:
    accuracy: float | None = None
    tool_selection: float | None = None
    argument_fidelity: float | None = None
    completeness: float | None = None


@dataclass(slots=True)
class Spending:
    """For one trial: mean tokens, and median latency."""

    input_tokens: int = 0
    output_tokens: int = 0
    latency_ms: int = 0


@dataclass(slots=True)
class Setup:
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


@dataclass(slots=True)
class BaselineCase:
    passes: int
    trials: int
    kinds: list[FindingKind] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    digest: str = ""
    tally: Tally = field(default_factory=Tally)
    asked: str = ""
    checks: list[str] = field(default_factory=list)
    wrong_tools: list[str] | None = None  # those that it called by mistake; None if not recorded
    failed_step: int = 0  # the earliest at which a trial failed; 0 if none did, or if not recorded
    spending: Spending | None = None

    @property
    def exact_score(self) -> Fraction:
        return Fraction(self.passes, self.trials)


@dataclass(slots=True)
class BaselineTarget:
    cases: dict[str, BaselineCase]
    setup: Setup = field(default_factory=Setup)
    sampling: Sampling = "sent"
    spending: Spending | None = None
    rules: Rules | None = None  # those in force when it was recorded


@dataclass(slots=True)
class Baseline:
    version: int
    targets: dict[str, BaselineTarget]


@dataclass(frozen=True, slots=True)
class SourceLine:
    """A line in one of the user's files."""

    file: str
    line: int


@dataclass(slots=True)
class Change:
    piece: str  # model, params, system, tool:NAME, served_model, sampling or temperatures
    summary: str
    diff: str = ""
    place: SourceLine | None = None  # of its first edit that was found in the user's files


@dataclass(slots=True)
class ToolChange:
    tool: str
    kind: ChangeKind
    path: str  # of the argument, as in `filters[].state`; empty for the tool as a whole
    summary: str
    renamed_to: str = ""  # the tool's new name


@dataclass(slots=True)
class ToolTokens:
    """An estimate of what the target's own tools add to every request."""

    tools: int  # how many there are
    total: int
    before: int | None = None  # in the baseline, on the same scale
    heaviest: dict[str, int] = field(default_factory=dict)  # a few tools, the heaviest first
    grown: dict[str, int] = field(default_factory=dict)  # a few that grew most, and by how much
    is_calibrated: bool = False  # by the usage that this run measured


@dataclass(slots=True)
class Compared:
    """Before and now, over every case. One that the baseline lacks counts as passing before."""

    cases: int
    before: Metrics
    now: Metrics
    drop: float
    interval: list[float] = field(default_factory=lambda: [0, 0])  # of the change, at 95%
    spending_before: Spending | None = None
    spending_now: Spending | None = None


@dataclass(slots=True)
class Blame:
    cause: Literal["edit", "drift", "unknown"]
    edits: list[str]  # tool:NAME, system, model, params or case
    summary: str = ""
    cases: list[str] = field(default_factory=list)  # those that were run again
    diff: str = ""
    requests: int = 0
    budget: int = 0
    cost: float | None = None
    lines: list[str] = field(default_factory=list)  # the text of the guilty lines
    places: list[SourceLine] = field(default_factory=list)  # where those that were found stand


@dataclass(slots=True)
class Shard:
    index: int
    count: int
    suite: str  # a digest that the shards of one run share


@dataclass(slots=True)
class TargetResult:
    name: str
    sampling: Sampling = "sent"
    metrics: Metrics = field(default_factory=Metrics)
    capabilities: dict[str, Metrics] = field(default_factory=dict)
    compared: Compared | None = None
    changes: list[Change] = field(default_factory=list)
    tool_changes: list[ToolChange] = field(default_factory=list)
    tool_tokens: ToolTokens | None = None
    removed: list[str] = field(default_factory=list)
    untested_tools: list[str] = field(default_factory=list)  # changed, and no passing case calls
    notes: list[str] = field(default_factory=list)
    stopped: str = ""  # why no more requests were sent
    inconclusive: str = ""
    rules_in_force: list[str] = field(default_factory=list)
    spending: Spending | None = None
    cost: float | None = None
    blame: Blame | None = None
    cases: list[CaseResult] = field(default_factory=list)
    not_selected: list[str] = field(default_factory=list)  # in the dataset, but filtered out
    setup: Setup = field(default_factory=Setup)
    baseline: BaselineTarget | None = None

    def trials(self) -> Iterator[Trial]:
        return (trial for case in self.cases for trial in case.trials)


@dataclass(slots=True)
class BrokenRule:
    rule: Rule
    target: str
    message: str
    cases: list[str] = field(default_factory=list)
    capability: str = ""  # if the rule is that capability's own

    @property
    def label(self) -> str:
        return f"{self.rule}[{self.capability}]" if self.capability else self.rule


@dataclass(slots=True)
class Results:
    version: int = FORMAT_VERSION
    verdict: Verdict = "inconclusive"
    command: str = "run"
    broken_rules: list[BrokenRule] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notices: list[Problem] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)  # what a reviewer must read first
    aborted: str = ""  # why the run ended early
    rules: Rules = field(default_factory=Rules)
    is_held_to_base: bool = False  # its rules are the base branch's, so a merge may not loosen them
    has_baseline: bool = False  # there is one, even if it lists none of these targets
    shard: Shard | None = None
    recording: bool = False  # it was run to make a baseline
    flags: list[str] = field(default_factory=list)  # what a command needs to repeat this run
    seconds: float = 0
    started: str = ""  # in ISO 8601, in UTC
    commit: str = ""
    targets: list[TargetResult] = field(default_factory=list)

    @property
    def expects_passes(self) -> bool:
        """Whether a case that the baseline does not list is expected to pass."""
        has_baseline = self.has_baseline or any(target.baseline for target in self.targets)
        floor_decides = self.rules.min_accuracy is not None and not has_baseline
        return not self.recording and not floor_decides

    @property
    def is_checklist(self) -> bool:
        """Probes and drills have no baseline and no metrics: each must simply pass."""
        return self.command in ("probe", "drill")

    @property
    def is_diff(self) -> bool:
        """A `diff` compares definitions: it has no cases, and asks no model."""
        return self.command == "diff"

    @property
    def is_diff_of_files(self) -> bool:
        """Whether it is `diff OLD NEW`, whose flags are the two paths."""
        return self.is_diff and len(self.flags) == 2 and not self.flags[0].startswith("-")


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
