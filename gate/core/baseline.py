"""What a baseline remembers of a run."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from gate.core.kinds import FindingKind
from gate.core.limits import Rules
from gate.core.snapshot import Snapshot
from gate.core.trials import Tally

Sampling = Literal["sent", "rejected", "ignored"]


@dataclass(slots=True)
class Spending:
    """For one trial: mean tokens, and median latency."""

    input_tokens: int = 0
    output_tokens: int = 0
    latency_ms: int = 0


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
    varied: bool = False  # some of its trials had variations, so fresh ones get them too
    app_did: list[str] | None = None  # what an application did in every trial, if recorded

    @property
    def exact_score(self) -> Fraction:
        return Fraction(self.passes, self.trials)


@dataclass(slots=True)
class BaselineTarget:
    cases: dict[str, BaselineCase]
    setup: Snapshot = field(default_factory=Snapshot)
    sampling: Sampling = "sent"
    spending: Spending | None = None
    rules: Rules | None = None  # those in force when it was recorded


@dataclass(slots=True)
class Baseline:
    version: int
    targets: dict[str, BaselineTarget]


Entries = dict[str, BaselineCase]  # by the id of the case
