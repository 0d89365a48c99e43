"""Load, run, decide, write."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gate.core.errors import InvalidInput, NoAnswer, Problem
from gate.core.results import Baseline, Results, Trace
from gate.pipeline import base_branch as reference
from gate.pipeline import report_folder
from gate.pipeline.options import Options
from gate.reports.privacy import masked, without_keys
from gate.runner.suites import INTERRUPTED, Runner
from gate.runner.traces import TraceBook
from gate.storage import records, store
from gate.storage.cache import Cache
from gate.suite.config import masked_problem
from gate.suite.load import load_suite
from gate.suite.model import Suite
from gate.system import disk
from gate.system.files import Files, display
from gate.system.pool import Progress
from gate.verdict import baselines
from gate.verdict.rules import decide
from gate.verdict.setups import blank_results, setup_of


@dataclass(slots=True)
class Outcome:
    """Masked, and so safe to show."""

    results: Results
    trace: Trace = field(default_factory=Trace)
    recorded: str = ""  # the baseline's path, if one was written
    plan: str = ""  # from a dry run, which has no verdict


def reported(
    command: str, options: Options, work: Callable[[], Outcome], reads: Sequence[Path] = ()
) -> Outcome:
    """Do `work` and write the reports, whatever comes of it. What it `reads` is never lost."""
    started, out = time.monotonic(), options.out_dir
    in_place = any(path.resolve().parent == out.resolve() for path in reads)
    can_write = False
    try:
        if not in_place:
            report_folder.clear_reports(out, Files(options.workspace))
            can_write = True
        outcome = work()
        can_write = can_write or not (outcome.results.shard and outcome.results.aborted)
    except InvalidInput as error:
        outcome = Outcome(Results(verdict="invalid", problems=error.problems))
    except NoAnswer as error:
        outcome = Outcome(Results(aborted=str(error)))
    except KeyboardInterrupt:
        outcome = Outcome(Results(aborted=INTERRUPTED))
    results = outcome.results
    results.command = command if not results.targets else results.command
    results.seconds = results.seconds or round(time.monotonic() - started, 3)
    if can_write:
        report_folder.write_reports(out, results, outcome.trace)
    return outcome


def refused(command: str, options: Options, *problems: Problem) -> Outcome:
    results = Results(verdict="invalid", problems=list(problems))
    return reported(command, options, lambda: Outcome(results))


def run(options: Options, progress: Progress) -> Outcome:
    suite = load_suite(options, live=not options.offline)
    chosen = reference.choose(suite, options)
    results = blank_results(suite, chosen.baseline, options)
    results.cautions += chosen.cautions
    results.notices += chosen.notices
    return _outcome(results, _run_suite(suite, results, options, progress), suite)


def record_baseline(options: Options, progress: Progress) -> Outcome:
    suite = load_suite(options, live=not options.offline)
    old = store.read_baseline(suite.baseline_path, Files(options.workspace), required=False)
    disk.require_writable(suite.baseline_path)
    results = replace(blank_results(suite, None, options), recording=True)
    traces = _run_suite(suite, results, options, progress)
    recorded = _record(results, old, suite)
    return replace(_outcome(results, traces, suite), recorded=recorded)


def record_finished_run(options: Options, source: Path) -> Outcome:
    suite, files = load_suite(options, live=False), Files(options.workspace)
    results = store.read_results(source, files)
    if results.command != "run" or results.verdict == "invalid":
        advice = "give the results.json of a finished `toolcall-gate run`"
        raise InvalidInput(Problem("these results hold no run to record", advice, display(source)))
    current = {target.name: target for target in suite.targets}
    is_filtered = bool(options.case or options.tag or options.capability)
    if options.target or is_filtered:
        results.targets = [target for target in results.targets if target.name in current]
    results.recording, results.cautions = True, []
    for target in results.targets:
        target.baseline = target.blame = None
        if is_filtered:
            wanted = {case.id for case in current[target.name].selected}
            target.not_selected += [case.id for case in target.cases if case.id not in wanted]
            target.cases = [case for case in target.cases if case.id in wanted]
        # Results are masked. The files hold the same setup unmasked, if nothing has changed.
        setup = setup_of(current[target.name]) if target.name in current else None
        if setup and setup.digests == target.setup.digests:
            target.setup = setup
    decide(results)
    recorded = _record(
        results, store.read_baseline(suite.baseline_path, files, required=False), suite
    )
    return Outcome(masked(results, suite.masker), recorded=recorded)


def open_cache(suite: Suite, options: Options) -> Cache | None:
    if options.cache:
        folder = Files(options.workspace).inside(Path(options.cache))
        return Cache(folder, suite.cache_days, offline=options.offline)
    if options.offline:
        raise InvalidInput(Problem("--offline has nothing to replay", "add --cache DIR"))
    return None


def _run_suite(suite: Suite, results: Results, options: Options, progress: Progress) -> TraceBook:
    def meanwhile(done: int, total: int) -> None:
        progress(done, total)
        if done:
            report_folder.prepare_reports()
            runner.traces.mask_ahead(suite.masker)

    runner: Runner = Runner(suite, cache := open_cache(suite, options), meanwhile)
    try:
        runner.run(results)
    except InvalidInput as error:  # an agent that cannot start may print a key as it fails
        raise InvalidInput(*(masked_problem(suite.masker, p) for p in error.problems)) from None
    if cache and cache.failure:
        results.notices.append(Problem(f"some replies were not cached: {cache.failure}"))
    if options.no_secrets and any("refused access" in t.stopped for t in results.targets):
        results.cautions.append(f"There may have been no key: {options.no_secrets}.")
    return runner.traces


def _outcome(results: Results, traces: TraceBook, suite: Suite) -> Outcome:
    # The results first: from their calls the masker learns what to look for in the trace.
    return Outcome(masked(results, suite.masker), traces.masked(suite.masker))


def _record(results: Results, old: Baseline | None, suite: Suite) -> str:
    if why := baselines.why_not_recordable(results):
        results.verdict, results.aborted = "inconclusive", f"no baseline was written, since {why}"
        return ""
    for target in results.targets:
        target.setup = without_keys(target.setup, suite.masker)
        if suite.is_partial and old and target.name in old.targets:
            known = {*target.not_selected, *(case.id for case in target.cases)}
            target.not_selected += [
                name for name in old.targets[target.name].cases if name not in known
            ]
    results.notices += baselines.warnings_for(old, results)
    text = records.render(baselines.updated(old, results))
    disk.write_file(Path(os.path.realpath(suite.baseline_path)), text)
    return display(suite.baseline_path)
