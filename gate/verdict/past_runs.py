"""What a history keeps of a run. These classes are the stored format, and hold no reply."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import MAXYEAR, MINYEAR, UTC, datetime

from gate.core import jsontext
from gate.core.judgement import CaseResult, Judgement, TargetResult, Verdict
from gate.core.trials import Status


@dataclass(slots=True)
class PastTarget:
    name: str
    is_conclusive: bool
    served_models: list[str] = field(default_factory=list)
    accuracy: float | None = None
    cost: float | None = None
    latency_ms: int | None = None
    # Each maps a case's id to a digest of what it asks, by which it is known after a rename.
    passed: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    unanswered: dict[str, str] = field(default_factory=dict)
    mixed: list[str] = field(default_factory=list)  # some of their trials passed and some failed
    not_selected: list[str] = field(default_factory=list)
    renamed_from: dict[str, str] = field(default_factory=dict)
    replayed: list[str] = field(default_factory=list)  # they passed on cached replies alone
    # For the cases that failed or were replayed: a digest of the case, prompt, tools and settings.
    tested: dict[str, str] = field(default_factory=dict)

    @property
    def is_whole(self) -> bool:
        """Whether it speaks for the whole suite, and so can be compared with other runs."""
        return self.is_conclusive and not self.not_selected

    @property
    def cases(self) -> dict[str, str]:
        return self.passed | self.failed | self.unanswered


@dataclass(slots=True)
class PastRun:
    id: str  # the same wherever the run is stored
    started: datetime | None  # older results have no time
    commit: str
    command: str
    verdict: Verdict
    targets: list[PastTarget]

    def __post_init__(self) -> None:
        if self.started and not self.started.tzinfo:
            self.started = self.started.replace(tzinfo=UTC)
        if self.started and not MINYEAR < self.started.year < MAXYEAR:
            raise ValueError("`started` is too far from today")  # to be shown in another zone

    @property
    def is_filtered(self) -> bool:
        return any(target.not_selected for target in self.targets)


def past_run(results: Judgement) -> PastRun:
    """Sum a run up. It raises `ValueError` if the results hold a time that cannot be read."""
    started = datetime.fromisoformat(results.started) if results.started else None
    # Only what deciding again leaves alone, so that `report` does not make a second run of one.
    measured = [
        [target.name, case.id, [[trial.status, trial.latency_ms] for trial in case.trials]]
        for target in results.targets
        for case in target.cases
    ]
    identity = jsontext.digest([results.started, results.seconds, results.command, measured])
    targets = [_past_target(target, results) for target in results.targets if target.cases]
    return PastRun(identity, started, results.commit, results.command, results.verdict, targets)


def in_order(runs: Iterable[PastRun]) -> list[PastRun]:
    """Keep each run once, oldest first. Those with no time come first, as they were given."""
    unique = {run.id: run for run in runs}
    long_ago = datetime.min.replace(tzinfo=UTC)
    return sorted(unique.values(), key=lambda run: run.started or long_ago)


def _past_target(target: TargetResult, results: Judgement) -> PastTarget:
    def cases_with(status: Status) -> dict[str, str]:
        return {c.id: (c.asked or c.digest)[:8] for c in target.cases if c.status == status}

    past = PastTarget(
        target.name,
        is_conclusive=not (target.inconclusive or results.aborted),
        served_models=target.setup.served_models,
        accuracy=target.metrics.accuracy,
        passed=cases_with("pass"),
        failed=cases_with("fail"),
        unanswered=cases_with("error"),
        mixed=[case.id for case in target.cases if _is_mixed(case)],
        not_selected=target.not_selected,
        renamed_from={case.id: case.renamed_from for case in target.cases if case.renamed_from},
    )
    setup = jsontext.digest(target.setup.digests)
    for case in target.cases:
        is_replayed = case.status == "pass" and all(trial.replayed for trial in case.trials)
        if is_replayed:
            past.replayed.append(case.id)
        if is_replayed or case.status == "fail":
            past.tested[case.id] = jsontext.digest([setup, case.digest])[:8]
    # A replayed reply says nothing of which model answers today, or of its cost or speed.
    if not any(trial.replayed for trial in target.trials()):
        past.cost = target.cost
        past.latency_ms = target.spending.latency_ms if target.spending else None
    else:
        live = {trial.served_model for trial in target.trials() if not trial.replayed}
        past.served_models = [name for name in past.served_models if name in live]
    return past


def _is_mixed(case: CaseResult) -> bool:
    """Say whether trials disagree. A case that fails only when streamed does so steadily."""
    answers = {(trial.stream, trial.status) for trial in case.trials if trial.answered}
    return len(answers) > len({stream for stream, _ in answers})
