"""The steps that `run`, `probe` and `drill` share: start the results, decide, mask and write."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from gate.core.errors import InvalidInput, NoAnswer, Problem
from gate.core.masking import Masker
from gate.core.results import Results, TargetResult, Trace
from gate.pipeline import report_folder
from gate.pipeline.options import Options
from gate.reports.privacy import learn_fields, masked, with_notices
from gate.runner.session import INTERRUPTED
from gate.runner.traces import TraceBook
from gate.system.commit import current_commit
from gate.system.files import Files
from gate.verdict.past_runs import PastRun
from gate.verdict.rules import decide


@dataclass(slots=True)
class Outcome:
    """What a command came to. It is masked, and so safe to show."""

    results: Results
    trace: Trace = field(default_factory=Trace)
    recorded: str = ""  # the baseline's path, if one was written
    plan: str = ""  # from a dry run, which has no verdict
    history: list[PastRun] = field(default_factory=list)  # with `--history`; it has this run too


def new_results(
    command: str, options: Options, targets: list[TargetResult], notices: Iterable[Problem]
) -> Results:
    return Results(
        command=command, flags=options.repeatable(), targets=targets, notices=list(notices)
    )


@contextmanager
def deciding(results: Results) -> Iterator[None]:
    """Reach the verdict when the block ends. After an interrupt, the answers so far count."""
    try:
        yield
    except KeyboardInterrupt:
        results.aborted = INTERRUPTED
    decide(results)


def masked_outcome(results: Results, traces: TraceBook, masker: Masker) -> Outcome:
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
            report_folder.clear_reports(out, Files(options.host.workspace))
            can_write = True
        if options.history:
            from gate.pipeline.history import HistoryKeeper  # most runs never need it

            keeper = HistoryKeeper(Path(options.history), options)
        outcome = work()
        was_stored = bool(options.results or options.source)
        lacks_a_shard = outcome.results.shard and outcome.results.aborted
        can_write = can_write or not lacks_a_shard
    except InvalidInput as error:
        from gate.pipeline.misfits import explained  # a run that starts never needs it

        outcome = Outcome(Results(verdict="invalid", problems=explained(error.problems, options)))
    except NoAnswer as error:
        outcome = Outcome(Results(aborted=str(error)))
    except KeyboardInterrupt:
        outcome = Outcome(Results(aborted=INTERRUPTED))
    results = outcome.results
    if not results.targets:
        results.command = command
    results.seconds = results.seconds or round(time.monotonic() - started, 3)
    if not was_stored:  # a stored run keeps its own time and commit, even if it has none
        results.started, results.commit = now, current_commit()
    if keeper:
        outcome.history = keeper.add(results)
    if can_write:
        report_folder.write_reports(out, results, outcome.trace)
    return outcome


def refused(command: str, options: Options, *problems: Problem) -> Outcome:
    """Write the reports of a command that never started."""
    results = Results(verdict="invalid", problems=list(problems))
    return reported(command, options, lambda: Outcome(results))
