"""Load, run, decide, write."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gate import disk, reference, store
from gate.errors import InvalidInput, NoAnswer, Problem
from gate.options import Options
from gate.reports import records
from gate.reports.privacy import masked
from gate.results import Baseline, Results, Trace
from gate.runner.cache import Cache
from gate.runner.pool import Progress
from gate.runner.suites import INTERRUPTED, Runner
from gate.suite.files import Files, display
from gate.suite.load import load_suite
from gate.suite.model import Suite
from gate.values.masking import Masker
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
            store.clear_reports(out, Files(options.workspace))
            can_write = True
        outcome = work()
        can_write = can_write or not outcome.results.shard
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
        store.write_reports(out, results, outcome.trace)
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
    trace = _run_suite(suite, results, options, progress)
    return Outcome(masked(results, suite.masker), trace)


def record_baseline(options: Options, progress: Progress) -> Outcome:
    suite = load_suite(options, live=not options.offline)
    old = store.read_baseline(suite.baseline_path, Files(options.workspace), required=False)
    disk.require_writable(suite.baseline_path)
    results = replace(blank_results(suite, None, options), recording=True)
    trace = _run_suite(suite, results, options, progress)
    recorded = _record(results, old, suite)
    return Outcome(masked(results, suite.masker), trace, recorded)


def record_finished_run(options: Options, source: Path) -> Outcome:
    suite, files = load_suite(options, live=False), Files(options.workspace)
    results = store.read_results(source, files)
    if results.command != "run" or results.verdict == "invalid":
        advice = "give the results.json of a finished `toolcall-gate run`"
        raise InvalidInput(Problem("these results hold no run to record", advice, display(source)))
    current = {target.name: target for target in suite.targets}
    results.targets = [t for t in results.targets if not options.target or t.name in current]
    results.recording, results.cautions = True, []
    for target in results.targets:
        target.baseline = target.blame = None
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


def _run_suite(suite: Suite, results: Results, options: Options, progress: Progress) -> Trace:
    def meanwhile(done: int, total: int) -> None:
        progress(done, total)
        if done:
            store.prepare_reports()

    runner = Runner(suite, cache := open_cache(suite, options), meanwhile)
    runner.run(results)
    if cache and cache.failure:
        results.notices.append(Problem(f"some replies were not cached: {cache.failure}"))
    if options.no_secrets and any("refused access" in t.stopped for t in results.targets):
        results.cautions.append(f"There may have been no key: {options.no_secrets}.")
    return runner.traces.masked(suite.masker)


def _record(results: Results, old: Baseline | None, suite: Suite) -> str:
    if why := baselines.why_not_recordable(results):
        results.verdict, results.aborted = "inconclusive", f"no baseline was written, since {why}"
        return ""
    results.notices += baselines.warnings_for(old, results)
    keys_only = Masker(suite.masker.secrets, personal=False)
    text = map(keys_only.text, records.render(baselines.updated(old, results)))
    disk.write_file(Path(os.path.realpath(suite.baseline_path)), text)
    return display(suite.baseline_path)
