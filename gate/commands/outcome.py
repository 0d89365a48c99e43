"""The steps that `run`, `probe` and `drill` share: start the results, decide, mask and write."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gate.commands.options import REPORTS, Options
from gate.core.errors import InvalidInput, NoAnswer, Problem
from gate.core.judgement import Judgement
from gate.core.run import Run, TargetRun
from gate.core.trials import Trace
from gate.privacy.masking import Masker
from gate.reports.masked import learn_fields, masked, with_notices
from gate.storage import records
from gate.system.commit import current_commit
from gate.system.disk import explained, make_folder, require_writable, write_file
from gate.system.files import Files
from gate.targets.session import INTERRUPTED
from gate.targets.traces import TraceBook
from gate.verdict.past_runs import PastRun

if TYPE_CHECKING:
    from gate.reports.report import Report


@dataclass
class Outcome:
    """What a command came to. It is masked, and so safe to show."""

    results: Judgement
    trace: Trace = field(default_factory=Trace)
    recorded: str = ""  # the baseline's path, if one was written
    plan: str = ""  # all that is said, by a command that has no verdict
    history: list[PastRun] = field(default_factory=list)  # with `--history`; it has this run too

    @cached_property
    def report(self) -> "Report":
        from gate.reports.report import summarise  # no first request needs it

        return summarise(self.results)


def new_run(
    command: str, options: Options, targets: Sequence[TargetRun], notices: Iterable[Problem]
) -> Run:
    return Run(command=command, flags=options.repeatable(), targets=targets, notices=list(notices))


def masked_outcome(results: Judgement, traces: TraceBook, masker: Masker) -> Outcome:
    # Each may quote a value that only the other holds under its field's name.
    learn_fields(results, masker)
    traces.teach(masker)
    shown, trace = masked(results, masker), traces.masked(masker)
    return Outcome(with_notices(shown, masker), trace)


def reported(
    command: str, options: Options, work: Callable[[], Outcome], reads: Sequence[Path] = ()
) -> Outcome:
    """Do `work` and write the reports, whatever comes of it.

    If `work` reads a file in the folder of reports, that folder is replaced only once the work
    has succeeded, so that a mistake loses no results that were paid for.
    """
    started, out = time.monotonic(), options.out_dir
    reads_own_folder = any(path.resolve().parent == out.resolve() for path in reads)
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    can_write = was_stored = False
    keeper = None
    try:
        if not reads_own_folder:
            clear_reports(out, Files(options.host.workspace))
            can_write = True
        if options.history:
            from gate.commands.history import HistoryKeeper

            keeper = HistoryKeeper(Path(options.history), options)
        outcome = work()
        was_stored = bool(options.results or options.source)
        lacks_a_shard = outcome.results.shard and outcome.results.aborted
        can_write = can_write or not lacks_a_shard
    except InvalidInput as error:
        from gate.commands.misfits import explained

        outcome = Outcome(Judgement(verdict="invalid", problems=explained(error.problems, options)))
    except NoAnswer as error:
        outcome = Outcome(Judgement(aborted=str(error)))
    except KeyboardInterrupt:
        outcome = Outcome(Judgement(aborted=INTERRUPTED))
    results = outcome.results
    seconds = results.seconds or round(time.monotonic() - started, 3)
    command = results.command if results.targets else command
    results = replace(results, command=command, seconds=seconds)
    if not was_stored:  # a stored run keeps its own time and commit, even if it has none
        results = replace(results, started=now, commit=current_commit())
    history: list[PastRun] = []
    if keeper:
        history, notices = keeper.add(results)
        results = replace(results, notices=[*results.notices, *notices])
    outcome = replace(outcome, results=results, history=history)
    if can_write:
        write_reports(out, outcome.report, outcome.trace)
    return outcome


def refused(command: str, options: Options, *problems: Problem) -> Outcome:
    """Write the reports of a command that never started."""
    results = Judgement(verdict="invalid", problems=list(problems))
    return reported(command, options, lambda: Outcome(results))


def clear_reports(out: Path, files: Files) -> None:
    """Before anything can go wrong, so that a stale green never stays."""
    with explained(out):
        make_folder(files.inside(out), 0o700)
        for name in REPORTS:
            (out / name).unlink(missing_ok=True)
    require_writable(out / REPORTS[0])


@cache
def prepare_reports() -> None:
    """Load the renderers and the page's template. A run does this as it waits for replies."""
    from gate.reports.formats import comment, junit, page  # noqa: F401

    page.template()


def write_reports(out: Path, report: "Report", trace: Trace) -> None:
    from gate.reports.formats import comment, junit, page

    with explained(out):
        make_folder(out, 0o700)
    write_file(out / "results.json", records.render(report.judgement), 0o600)
    write_file(out / "junit.xml", [junit.render(report)], 0o600)
    write_file(out / "comment.md", [comment.render(report)], 0o600)
    write_file(out / "report.html", page.render(report, trace), 0o600)
    write_file(out / "trace.json", records.render(trace), 0o600)
    if log := list(_app_log(report.judgement)):
        write_file(out / "app.log", log, 0o600)


def _app_log(results: Judgement) -> Iterator[str]:
    """Give what an application printed each time that it failed, once for each case."""
    outputs = {each.message: each.output for each in results.problems if each.output}
    for target in results.targets:
        for case in target.cases:
            findings = (finding for trial in case.trials for finding in trial.findings)
            outputs |= {f"{target.name}, {case.id}": f.output for f in findings if f.output}
    for title, output in outputs.items():
        yield f"== {title}\n{output}\n"
