"""Record a baseline, from a new run or from one that is already paid for."""

import os
from dataclasses import replace
from pathlib import Path

from gate.core.errors import InvalidInput, Problem
from gate.core.results import Baseline, Results
from gate.pipeline.blank import blank_results
from gate.pipeline.options import Options
from gate.pipeline.outcome import Outcome, masked_outcome
from gate.pipeline.run import load_suite, play_suite
from gate.reports.privacy import masked, without_keys
from gate.storage import records, store
from gate.suite.model import Suite
from gate.system import disk
from gate.system.files import Files, display
from gate.system.pool import Progress
from gate.verdict import baselines
from gate.verdict.rules import decide
from gate.verdict.setups import setup_of


def record_baseline(options: Options, progress: Progress) -> Outcome:
    suite = load_suite(options, live=not options.offline)
    old = store.read_baseline(suite.baseline_path, Files(options.host.workspace), required=False)
    disk.require_writable(suite.baseline_path)
    results = replace(blank_results(suite, None, options), recording=True)
    traces = play_suite(suite, results, options, progress)
    recorded = _record(results, old, suite)
    return replace(masked_outcome(results, traces, suite.masker), recorded=recorded)


def record_finished_run(options: Options, source: Path) -> Outcome:
    suite, files = load_suite(options, live=False), Files(options.host.workspace)
    results = store.read_results(source, files)
    if results.command != "run" or results.verdict == "invalid":
        advice = "give the results.json of a finished `toolcall-gate run`"
        raise InvalidInput(Problem("these results hold no run to record", advice, display(source)))
    current = {target.name: target for target in suite.targets}
    if options.filters.target or options.filters.narrows_cases:
        results.targets = [target for target in results.targets if target.name in current]
    results.recording, results.cautions = True, []
    for target in results.targets:
        target.baseline = target.blame = None
        if options.filters.narrows_cases:
            wanted = {case.id for case in current[target.name].selected}
            target.not_selected += [case.id for case in target.cases if case.id not in wanted]
            target.cases = [case for case in target.cases if case.id in wanted]
        if target.name in current:
            # Results are masked. The files hold the same setup unmasked, if nothing has changed.
            setup = setup_of(current[target.name])
            if setup.digests == target.setup.digests:
                target.setup = setup
    decide(results)
    old = store.read_baseline(suite.baseline_path, files, required=False)
    recorded = _record(results, old, suite)
    return Outcome(masked(results, suite.masker), recorded=recorded)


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
