"""What `judge` makes of a run. Each class adds its conclusions to the one that it judges."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

from gate.core.baseline import Spending
from gate.core.errors import Problem
from gate.core.kinds import ChangeKind
from gate.core.run import CaseRun, Run, SourceLine, TargetRun
from gate.core.trials import Status, Trial

OWN_FILES_LABEL = "toolcall-baseline"  # lets a pull request be judged by its own baseline and rules
Verdict = Literal["pass", "fail", "invalid", "inconclusive"]
Stability = Literal["stable", "unstable", "temperature_sensitive"]
EXIT_CODES: dict[Verdict, int] = {"pass": 0, "fail": 1, "invalid": 2, "inconclusive": 3}


@dataclass(frozen=True, slots=True)
class Metrics:
    accuracy: float | None = None
    tool_selection: float | None = None
    argument_fidelity: float | None = None
    completeness: float | None = None


@dataclass(frozen=True, slots=True)
class Change:
    piece: str  # model, params, system, tool:NAME, served_model, sampling or temperatures
    summary: str
    diff: str = ""
    place: SourceLine | None = None  # of its first edit that was found in the user's files


@dataclass(frozen=True, slots=True)
class ToolChange:
    tool: str
    kind: ChangeKind
    path: str  # of the argument, as in `filters[].state`; empty for the tool as a whole
    summary: str
    renamed_to: str = ""  # the new name of the tool, or of the argument
    predicate: str = ""  # the summary without the tool's name, which like changes share


@dataclass(frozen=True, slots=True)
class ToolTokens:
    """An estimate of what the target's own tools add to every request."""

    tools: int  # how many there are
    total: int
    before: int | None = None  # in the baseline, on the same scale
    heaviest: dict[str, int] = field(default_factory=dict)  # a few tools, the heaviest first
    grown: dict[str, int] = field(default_factory=dict)  # a few that grew most, and by how much
    is_calibrated: bool = False  # by the usage that this run measured


@dataclass(frozen=True, slots=True)
class Compared:
    """Before and now, over every case. One that the baseline lacks counts as passing before."""

    cases: int
    before: Metrics
    now: Metrics
    drop: float
    interval: list[float] = field(default_factory=lambda: [0, 0])  # of the change, at 95%
    spending_before: Spending | None = None
    spending_now: Spending | None = None


@dataclass(frozen=True, slots=True)
class BrokenRule:
    rule: str
    target: str
    message: str
    cases: list[str] = field(default_factory=list)
    capability: str = ""  # if the rule is that capability's own

    @property
    def label(self) -> str:
        return f"{self.rule}[{self.capability}]" if self.capability else self.rule


@dataclass(frozen=True, slots=True)
class CaseResult(CaseRun):
    status: Status = "error"
    score: float | None = None
    stability: Stability | None = None
    change: Literal["regressed", "worsened", "flaky", "improved", "unchanged", "new"] = "new"
    scored_by: Literal["first", "fresh"] | None = "first"  # None if too few trials were answered
    baseline_score: float | None = None
    first_score: float | None = None  # before it was confirmed
    only_when: Literal["streamed", "not streamed"] | None = None  # it fails one way alone
    edited: bool = False
    breaks: list[str] = field(default_factory=list)  # the rules that this case breaks by itself
    new_warnings: list[str] = field(default_factory=list)

    @property
    def usual_score(self) -> float:
        """The baseline's, or a full score for a case that it lacks."""
        return 1 if self.baseline_score is None else self.baseline_score

    @property
    def has_fallen(self) -> bool:
        return self.score is not None and self.score < self.usual_score

    @property
    def counted(self) -> list[Trial]:
        """The answered trials that give its score."""
        return self.trials_of(self.scored_by)

    @property
    def exact_score(self) -> Fraction:
        counted = self.counted
        return Fraction(sum(trial.status == "pass" for trial in counted), len(counted))


@dataclass(frozen=True, slots=True)
class TargetResult(TargetRun):
    cases: Sequence[CaseResult] = field(default_factory=list)
    metrics: Metrics = field(default_factory=Metrics)
    capabilities: dict[str, Metrics] = field(default_factory=dict)
    compared: Compared | None = None
    changes: list[Change] = field(default_factory=list)
    tool_changes: list[ToolChange] = field(default_factory=list)
    tool_tokens: ToolTokens | None = None
    removed: list[str] = field(default_factory=list)
    untested_tools: list[str] = field(default_factory=list)  # changed, and no passing case calls
    inconclusive: str = ""
    rules_in_force: list[str] = field(default_factory=list)
    spending: Spending | None = None
    cost: float | None = None


@dataclass(frozen=True, slots=True)
class Judgement(Run):
    targets: Sequence[TargetResult] = field(default_factory=list)
    verdict: Verdict = "inconclusive"
    broken_rules: list[BrokenRule] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)  # why it is invalid


def values_of(value: object, kind: type[CaseRun | TargetRun | Run], **new: Any) -> dict[str, Any]:
    """Give the fields that `kind` has, and so none of an earlier judgement's conclusions."""
    return {name: getattr(value, name) for name in kind.__dataclass_fields__} | new
