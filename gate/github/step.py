"""What a step tells its runner, with no token: outputs, annotations and the summary."""

import os
from collections.abc import Iterator
from pathlib import Path

from gate.core.jsontext import clip, encode
from gate.core.judgement import Judgement, TargetResult
from gate.reports import evidence, words
from gate.reports.report import Report
from gate.reports.text import for_log

OUTPUTS = {
    "verdict": "pass, fail, invalid or inconclusive. Empty after a dry run.",
    "accuracy": "From 0 to 1. With several targets, that of the one that fell most.",
    "baseline-accuracy": "That target's accuracy in the baseline. Empty if it has none.",
    "drop": "How far it fell. An unlisted case counts as passing before. A gain is negative.",
    "unstable": "How many cases are unstable.",
    "report-dir": "The folder of reports, from the repository's root.",
}
SUMMARY_LIMIT = 340_000  # characters, of up to three bytes each, in GitHub's 1 MiB
_MOST_ANNOTATIONS = 10  # GitHub shows no more of one level


def outputs(results: Judgement, verdict: str, report_dir: str) -> str:
    def badness(target: TargetResult) -> tuple[float, float]:
        return target.compared.drop if target.compared else 0, -(target.metrics.accuracy or 0)

    answered = [target for target in results.targets if target.metrics.accuracy is not None]
    worst = max(answered, key=badness, default=TargetResult(""))
    compared = worst.compared
    shares = {
        "accuracy": worst.metrics.accuracy,
        "baseline-accuracy": compared.before.accuracy if compared and worst.baseline else None,
        "drop": compared.drop if compared else None,
    }
    cases = [case for target in results.targets for case in target.cases]
    unstable = [case for case in cases if case.stability == "unstable"]
    values = {name: "" if v is None else str(round(v, 4)) for name, v in shares.items()}
    values |= {"verdict": verdict, "unstable": str(len(unstable)), "report-dir": report_dir}
    return "".join(f"{name}={' '.join(values[name].splitlines())}\n" for name in OUTPUTS)


def append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "ab") as file:
            file.write(encode(text))


def annotation(level: str, message: str, **properties: object) -> str:
    written = ",".join(
        f"{name}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    return f"::{level} {written}::{_escaped(clip(message, 3000))}"


def annotations(report: Report, workspace: Path) -> Iterator[str]:
    """Yield a workflow command for each problem, guilty line and new failure, worst first."""
    results = report.judgement
    found = [(p.file, p.line, "Invalid input", f"{p.message}\n{p.help}") for p in results.problems]
    for target in results.targets:
        if blame := target.blame:
            title = f"The cause of new failures on {target.name}"
            message = f"{words.capitalised(blame.summary)}.\n{blame.diff}"
            found += [(place.file, place.line, title, message) for place in blame.places]
    failures = [(t.result.name, each) for t in report.targets for each in t.failures.values()]
    for name, failure in sorted(failures, key=lambda pair: evidence.severity(pair[1].case)):
        if evidence.is_new_failure(case := failure.case):
            title = f"{case.id} on {name}: {failure.finding.kind}"
            found.append((case.file, case.line, title, failure.diff))
    if not found and results.verdict != "pass":
        found.append(("", 0, report.headline, "\n".join(report.reasons)))
    level = "warning" if results.verdict == "pass" else "error"
    for file, line, title, message in found[:_MOST_ANNOTATIONS]:
        path = in_workspace(Path(file), workspace) if os.path.isfile(file) else ""
        yield annotation(level, message.strip() or title, file=path, line=line, title=title)
    if len(found) > _MOST_ANNOTATIONS:
        yield annotation("notice", f"{len(found) - _MOST_ANNOTATIONS:,} more are in the reports.")
    # A change is not known to be a fault, so it is a notice, unless blame has marked its line.
    blamed = {place for t in results.targets if t.blame for place in t.blame.places}
    changes = {c.place: c for t in results.targets for c in t.changes if c.place not in blamed}
    placed = [(place, c) for place, c in changes.items() if place and os.path.isfile(place.file)]
    for place, change in placed[: _MOST_ANNOTATIONS - 1]:
        path, title = in_workspace(Path(place.file), workspace), "Changed since the baseline"
        message = f"{words.capitalised(change.summary)}.\n{change.diff}".strip()
        yield annotation("notice", message, file=path, line=place.line, title=title)


def in_workspace(path: Path, workspace: Path) -> str:
    """Make a path relative to the workspace, since the runner cannot use the container's paths."""
    return Path(os.path.relpath(path, workspace)).as_posix()


def _escaped(text: str) -> str:
    return for_log(text).replace("%", "%25").replace("\n", "%0A")
