"""Load, run, grade, compare, write."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from gate import reference, store
from gate.errors import InvalidInput, NoAnswer, Problem
from gate.options import Options
from gate.reports import records
from gate.reports.privacy import masked
from gate.results import Baseline, Results, Trace
from gate.runner.pool import Progress
from gate.runner.trials import Runner, plan
from gate.suite.files import Files, display
from gate.suite.load import load_suite
from gate.suite.model import Suite
from gate.values.masking import Masker
from gate.verdict import baselines
from gate.verdict.rules import decide
from gate.verdict.setups import blank_result, setup_of

INTERRUPTED = "the run was interrupted"


@dataclass(slots=True)
class Outcome:
    """Masked, and so safe to show."""

    results: Results
    trace: Trace = field(default_factory=Trace)
    recorded: str = ""  # the baseline's path, if one was written


def reported(command: str, options: Options, work: Callable[[], Outcome]) -> Outcome:
    """Do `work`, and write the reports whatever comes of it."""
    started = time.monotonic()
    can_write = False
    try:
        store.clear_reports(options.out_dir, Files(options.workspace))
        can_write = True
        outcome = work()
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
        store.write_reports(options.out_dir, results, outcome.trace)
    return outcome


def refused(command: str, options: Options, *problems: Problem) -> Outcome:
    return reported(
        command, options, lambda: Outcome(Results(verdict="invalid", problems=list(problems)))
    )


def run(options: Options, progress: Progress) -> Outcome:
    suite = load_suite(options)
    chosen = reference.choose(suite, options)
    results, runner = _run_suite(suite, chosen.baseline, options, progress)
    results.cautions += chosen.cautions
    results.notices += chosen.notices
    return _outcome(results, suite, runner)


def record_baseline(options: Options, progress: Progress) -> Outcome:
    suite = load_suite(options)
    old = store.read_baseline(suite.baseline_path, Files(options.workspace), required=False)
    store.require_writable(suite.baseline_path)
    results, runner = _run_suite(suite, None, options, progress)
    recorded = _record(results, old, suite)
    return replace(_outcome(results, suite, runner), recorded=recorded)


def record_finished_run(options: Options, source: Path) -> Outcome:
    suite, files = load_suite(options, live=False), Files(options.workspace)
    results = store.read_results(source, files)
    if results.command != "run" or results.verdict == "invalid":
        advice = "give the results.json of a finished `toolcall-gate run`"
        raise InvalidInput(Problem("these results hold no run to record", advice, display(source)))
    current = {target.name: target for target in suite.targets}
    results.targets = [t for t in results.targets if not options.target or t.name in current]
    for target in results.targets:
        target.baseline = None
        # Results are masked. The files hold the same setup unmasked, if nothing has changed.
        setup = setup_of(current[target.name]) if target.name in current else None
        if setup and setup.digests == target.setup.digests:
            target.setup = setup
    decide(results)
    recorded = _record(
        results, store.read_baseline(suite.baseline_path, files, required=False), suite
    )
    return Outcome(masked(results, suite.masker), recorded=recorded)


def _run_suite(
    suite: Suite, baseline: Baseline | None, options: Options, progress: Progress
) -> tuple[Results, Runner]:
    results = Results(rules=suite.rules, notices=list(suite.notices), flags=options.repeatable())
    orders = []
    for target in suite.targets:
        result = blank_result(target)
        result.baseline = baseline.targets.get(target.name) if baseline else None
        results.targets.append(result)
        for case, case_result in zip(target.selected, result.cases, strict=True):
            orders += plan(target, case, case_result)
    runner = Runner(suite, progress)
    try:
        runner.run(orders)
        _settle(results, runner)
    finally:
        runner.close()
    if options.no_secrets and any("refused access" in t.stopped for t in results.targets):
        results.cautions.append(f"There may have been no key: {options.no_secrets}.")
    return results, runner


def _settle(results: Results, runner: Runner) -> None:
    results.aborted = INTERRUPTED * runner.interrupted
    for target in results.targets:
        client = runner.clients[target.name]
        target.sampling, target.stopped = client.sampling, client.stopped
    decide(results)


def _outcome(results: Results, suite: Suite, runner: Runner) -> Outcome:
    return Outcome(masked(results, suite.masker), runner.traces.masked(suite.masker))


def _record(results: Results, old: Baseline | None, suite: Suite) -> str:
    if why := baselines.why_not_recordable(results):
        results.verdict, results.aborted = "inconclusive", f"no baseline was written, since {why}"
        return ""
    results.notices += baselines.warnings_for(old, results)
    keys_only = Masker(suite.masker.secrets, personal=False)
    text = map(keys_only.text, records.render(baselines.updated(old, results)))
    store.write_file(Path(os.path.realpath(suite.baseline_path)), text)
    return display(suite.baseline_path)
