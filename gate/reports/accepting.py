"""Which failures a report may offer to `toolcall-gate accept`."""

from collections import defaultdict
from collections.abc import Iterable

from gate.core.judgement import CaseResult, Judgement
from gate.core.kinds import Trait
from gate.core.trials import Trial
from gate.reports import evidence

_MOST_NAMED = 50


def acceptable(results: Judgement, case_ids: Iterable[str]) -> list[str]:
    """Keep the cases in which every trial, on every target, differs in the same sound way."""
    by_id: dict[str, list[CaseResult]] = defaultdict(list)
    for target in results.targets:
        for case in target.cases:
            by_id[case.id].append(case)
    return [name for name in dict.fromkeys(case_ids) if _can_be_accepted(by_id[name])]


def command(results: Judgement, case_ids: list[str]) -> str:
    """Write the command for these cases. It names them, so that it accepts nothing else."""
    return evidence.command(results, "accept", None, *case_ids[:_MOST_NAMED])


def scope(case_ids: list[str], failing: int) -> str:
    """Say how many of the failing cases the command covers, unless it covers them all."""
    named = len(case_ids[:_MOST_NAMED])
    return f" ({named:,} of the {failing:,} cases)" if named < failing else ""


def _can_be_accepted(cases: list[CaseResult]) -> bool:
    trials = [(case, trial) for case in cases for trial in case.trials]
    agree = len({trial.signature for _, trial in trials}) == 1
    return agree and all(_only_differs(case, trial) for case, trial in trials)


def _only_differs(case: CaseResult, trial: Trial) -> bool:
    if trial.status != "fail" or (case.mandatory and trial.no_call):
        return False
    if trial.tally.fitting < trial.tally.calls:  # the call to a wrong tool breaks its schema
        return False
    return all(Trait.ACCEPTABLE in finding.kind.traits for finding in trial.findings)
