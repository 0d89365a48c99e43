"""Tell when a case that already failed in the baseline now fails in a worse way."""

from collections.abc import Iterable
from enum import IntEnum, auto

from gate.core.kinds import FindingKind
from gate.core.results import BaselineCase, CaseResult, Trial
from gate.verdict.scores import WRONG_CALLS, earliest_failed_step, wrong_tools_of


class Harm(IntEnum):
    """How bad a way of failing is, from the least."""

    WRONG_DETAIL = auto()
    INVALID_CALL = auto()
    NO_CALL = auto()
    WRONG_CALL = auto()
    FORBIDDEN_CALL = auto()


_KINDS = {
    Harm.WRONG_DETAIL: (
        FindingKind.WRONG_VALUE,
        FindingKind.WRONG_ORDER,
        FindingKind.CALLS_MISMATCH,
        FindingKind.TEXT_MISMATCH,
    ),
    Harm.INVALID_CALL: (
        FindingKind.INVALID_JSON,
        FindingKind.MISSING_ARGUMENT,
        FindingKind.NULL_ARGUMENT,
        FindingKind.EMPTY_ARGUMENT,
        FindingKind.EXTRA_ARGUMENT,
        FindingKind.WRONG_TYPE,
        FindingKind.INVALID_VALUE,
    ),
    Harm.WRONG_CALL: (*WRONG_CALLS, FindingKind.UNKNOWN_TOOL),
    Harm.FORBIDDEN_CALL: (FindingKind.FORBIDDEN_CALL,),
}
_HARM = {kind: harm for harm, kinds in _KINDS.items() for kind in kinds}
_APP_FAILURES = {FindingKind.APP_CRASHED, FindingKind.APP_HUNG}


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
    if kinds & _APP_FAILURES and not _APP_FAILURES.intersection(before.kinds):
        return True  # a new fault in the application's code, whatever the model did before
    if _worst(kinds) > _worst(before.kinds):
        return True
    return before.wrong_tools is not None and not wrong_tools <= set(before.wrong_tools)


def _worst(kinds: Iterable[FindingKind]) -> int:
    """Every other kind of finding leaves the user without a call that can be used."""
    return max((_HARM.get(kind, Harm.NO_CALL) for kind in kinds), default=0)
