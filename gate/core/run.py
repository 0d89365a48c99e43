"""A run: what was asked of each target, and the trials that it gave. It holds no opinion."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from gate.core.baseline import BaselineTarget, Sampling
from gate.core.chat import JsonObject
from gate.core.errors import Problem
from gate.core.limits import Rules
from gate.core.snapshot import Snapshot
from gate.core.trials import FORMAT_VERSION, Trial


@dataclass(slots=True)
class ExpectedTools:
    """The tools, as names or globs, that one alternative of a step expects."""

    step: int
    required: list[str] = field(default_factory=list)
    optional: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class SourceLine:
    """A line in one of the user's files."""

    file: str
    line: int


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


@dataclass(frozen=True, slots=True)
class CaseRun:
    id: str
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
    misfit: bool = False  # it expects of a tool what that no longer offers
    # By tool: the required arguments that the case says nothing of.
    unmentioned: dict[str, list[str]] = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)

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


@dataclass(frozen=True, slots=True)
class TargetRun:
    name: str
    sampling: Sampling = "sent"
    notes: list[str] = field(default_factory=list)
    stopped: str = ""  # why no more requests were sent
    blame: Blame | None = None
    cases: Sequence[CaseRun] = field(default_factory=list)
    not_selected: list[str] = field(default_factory=list)  # in the dataset, but filtered out
    setup: Snapshot = field(default_factory=Snapshot)
    baseline: BaselineTarget | None = None
    follows_a_merge: bool = False  # that has the setup of the default branch, and not its own

    def trials(self) -> Iterator[Trial]:
        return (trial for case in self.cases for trial in case.trials)


@dataclass(frozen=True, slots=True)
class PlacedTrial:
    """A trial, planned or played, with its place in a run."""

    target: str
    case: str
    number: int  # among the case's trials, from 1
    trial: Trial


@dataclass(frozen=True, slots=True)
class Run:
    version: int = FORMAT_VERSION
    command: str = "run"
    notices: list[Problem] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)  # what a reviewer must read first
    aborted: str = ""  # why the run ended early
    rules: Rules = field(default_factory=Rules)
    is_held_to_base: bool = False  # its rules are the base branch's, so a merge may not loosen them
    has_baseline: bool = False  # there is one, even if it lists none of these targets
    shard: Shard | None = None
    vary: bool = False  # the trials that `confirm` adds each get a variation
    recording: bool = False  # it was run to make a baseline
    flags: list[str] = field(default_factory=list)  # what a command needs to repeat this run
    seconds: float = 0
    started: str = ""  # in ISO 8601, in UTC
    commit: str = ""
    targets: Sequence[TargetRun] = field(default_factory=list)

    def with_trials(self, placed: Iterable[PlacedTrial]) -> "Run":
        """Give the run with these trials after those that each case has."""
        added: dict[tuple[str, str], list[Trial]] = defaultdict(list)
        for each in placed:
            added[each.target, each.case].append(each.trial)

        def grown(target: TargetRun, case: CaseRun) -> CaseRun:
            more = added.get((target.name, case.id))
            return replace(case, trials=case.trials + more) if more else case

        targets = [replace(t, cases=[grown(t, case) for case in t.cases]) for t in self.targets]
        return replace(self, targets=targets)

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
