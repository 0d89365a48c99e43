"""Say how each test ends, from the results of the run."""

from gate.core.jsontext import clip
from gate.core.judgement import CaseResult, Judgement
from gate.pytest_suite.plan import Ending, Status
from gate.reports import evidence
from gate.reports.report import Failure, Report, TargetReport
from gate.reports.text import for_log, one_line


def verdict_ending(report: Report) -> Ending:
    results = report.judgement
    if results.verdict == "pass":
        return Ending(Status.PASSED)
    status = Status.FAILED if results.verdict == "fail" else Status.ERROR
    headline = f"{results.verdict}: {one_line(report.headline)}"
    return _ending(status, headline, *report.reasons)


def case_ending(results: Judgement, report: TargetReport, case: CaseResult) -> Ending:
    """A case's test is red only if its target's rules are broken or undecided."""
    target, failure = report.result, report.failures.get(case.id)
    broken = [rule for rule in results.broken_rules if rule.target == target.name]
    is_tolerated = not (broken or target.inconclusive or results.aborted)
    if case.status == "skipped":
        return _ending(Status.SKIPPED, case.skip)
    if failure and evidence.is_new_failure(case) and not is_tolerated:
        notes = (failure.worsening, " · ".join(failure.notes), f"repeat: {failure.repeat}")
        return _ending(Status.FAILED, _first_finding(failure), failure.diff, *map(one_line, notes))
    if case.breaks:  # by what it expects, whatever the model did
        messages = [one_line(rule.message) for rule in broken if rule.rule in case.breaks]
        return _ending(Status.FAILED, *messages)
    if case.status == "error":
        error = next((each.error for each in case.trials if each.error), "too few trials")
        if is_tolerated:
            return _ending(Status.SKIPPED, f"no answer, which max_errors allows: {one_line(error)}")
        return _ending(Status.ERROR, f"no answer: {error}")
    if case.status == "pass":
        return Ending(Status.PASSED)
    finding = _first_finding(failure) if failure else "it fails"
    return _ending(Status.XFAILED, f"{_excuse(case)}: {finding}")


def _excuse(case: CaseResult) -> str:
    if evidence.is_new_failure(case):
        return "a new failure that breaks no rule"
    if evidence.is_flaky(case):
        return "flaky"
    return "no worse than in the baseline"


def _first_finding(failure: Failure) -> str:
    return one_line(clip(failure.finding.message, 600))


def _ending(status: Status, *lines: str) -> Ending:
    return Ending(status, for_log("\n".join(line for line in lines if line)))
