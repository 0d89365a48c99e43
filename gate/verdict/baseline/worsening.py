"""Tell when a case that already failed in the baseline now fails in a worse way."""

from collections.abc import Iterable

from gate.core.baseline import BaselineCase
from gate.core.judgement import CaseResult
from gate.core.kinds import FindingKind, Trait
from gate.core.trials import Trial
from gate.verdict.scores import earliest_failed_step, wrong_tools_of


def fails_in_a_worse_way(case: CaseResult, before: BaselineCase) -> bool:
    """Whether at least half of the case's trials do more harm than any in the baseline did."""
    if not before.kinds:
        return False
    counted = case.counted
    return 2 * len([trial for trial in counted if is_worse(trial, before)]) >= len(counted)


def is_worse(trial: Trial, before: BaselineCase) -> bool:
    """Whether a trial fails in a more harmful way, at an earlier step, or with a new tool."""
    if not trial.findings:
        return False
    if earliest_failed_step([trial]) < before.failed_step:
        return True
    return _is_worse({finding.kind for finding in trial.findings}, wrong_tools_of(trial), before)


def records_a_worse_way(entry: BaselineCase, before: BaselineCase) -> bool:
    """Whether an entry has a failure that would be worse than those of the earlier entry."""
    if 0 < entry.failed_step < before.failed_step:
        return True
    return _is_worse(set(entry.kinds), set(entry.wrong_tools or ()), before)


def _is_worse(kinds: set[FindingKind], wrong_tools: set[str], before: BaselineCase) -> bool:
    if blames_the_app(kinds) and not blames_the_app(before.kinds):
        return True  # a new fault in the application's code, whatever the model did before
    if _worst(kinds) > _worst(before.kinds):
        return True
    return before.wrong_tools is not None and not wrong_tools <= set(before.wrong_tools)


def blames_the_app(kinds: Iterable[FindingKind]) -> bool:
    return any(Trait.APPS_FAULT in kind.traits for kind in kinds)


def _worst(kinds: Iterable[FindingKind]) -> int:
    return max((kind.harm for kind in kinds), default=0)
