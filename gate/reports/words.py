"""The phrases that several reports share."""

from gate.core.figures import counted
from gate.core.judgement import CaseResult, Judgement, TargetResult
from gate.reports.evidence import fails_at_times


def noun(results: Judgement) -> str:
    return results.command if results.is_checklist else "case"


def failures_title(results: Judgement, target: TargetResult, cases: list[CaseResult]) -> str:
    """Say how many cases fail, and how that stands to the baseline."""
    verb = "fails" if len(cases) == 1 else "fail"
    changes = {case.change for case in cases}
    if changes == {"worsened"}:
        return f"{counted(len(cases), 'case')} now {verb} in a worse way"
    if target.baseline and changes.isdisjoint({"flaky", "worsened"}):
        verb = f"newly {verb}"
    if all(map(fails_at_times, cases)):
        verb += " at times"
    return f"{counted(len(cases), noun(results))} {verb}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def on(results: Judgement, target: str) -> str:
    """Name the target, as in ` on gpt`, if the run has several."""
    return f" on `{target}`" if len(results.targets) > 1 else ""
