"""Count the requests that a run would send, and send none."""

from dataclasses import replace

from gate.core.figures import counted
from gate.core.results import Results, Rules, TargetResult
from gate.pipeline.blank import blank_results
from gate.pipeline.options import Options
from gate.pipeline.outcome import Outcome
from gate.pipeline.run import load_suite, open_cache
from gate.runner.session import Session
from gate.runner.suites import Runner
from gate.runner.trials import planned_trials
from gate.suite.model import Target
from gate.verdict.confirmation import BASELINE_ROUNDS, allowance


def dry_run(options: Options, *, recording: bool = False) -> Outcome:
    suite = load_suite(options, live=False)
    known = blank_results(suite, None, options)
    known.recording = recording
    if not recording:
        known.rules = replace(known.rules, confirm=0)
    if options.cache:
        cache = open_cache(suite, replace(options, offline=True))
        Runner(suite, Session(suite.limits), cache).run(known)
    lines, total = [], 0
    for target, result in zip(suite.targets, known.targets, strict=True):
        depth = _depth(target, known.rules)
        requests = _requests_left(target, result, depth)
        total += requests
        line = (
            f"{target.name}: {counted(len(result.cases), 'case')}, {counted(requests, 'request')}"
        )
        if options.cache:
            line += f", and {sum(trial.replayed for trial in result.trials()):,} replayed"
        lines.append(f"{line}.")
    lines.append(f"{counted(total, 'request')} in all, at one for each step. None was sent.")
    if recording and known.rules.confirm:
        every, flaky = BASELINE_ROUNDS
        every = allowance(known.rules, every)
        lines.append(
            f"That includes up to {counted(every, 'extra trial')} a case, which `confirm` pays for "
            f"once. Each flaky case gets up to {allowance(known.rules, flaky, every)} more."
        )
    lines.append("Retries, calls made one at a time and a judge add to that.")
    if not recording:
        lines[-1] += " So do `confirm` and --blame, when they are needed."
    most = suite.limits.max_requests
    if most is not None and total > most:
        lines.append(f"The run would stop at `max_requests`, which is {most:,}.")
    return Outcome(Results(), plan="\n".join(lines))


def _depth(target: Target, rules: Rules) -> int:
    """The extra trials that a baseline gives every case."""
    ways = len(target.endpoint.streams)
    return allowance(rules, BASELINE_ROUNDS[0]) // ways * ways


def _requests_left(target: Target, replayed: TargetResult, depth: int) -> int:
    requests, trials_each = 0, len(planned_trials(target)) + depth
    for case, found in zip(target.selected, replayed.cases, strict=True):
        if case.skip:
            continue
        requests += max(0, trials_each - len(found.trials)) * len(case.steps)
        for trial in found.trials:
            if not trial.answered:
                requests += max(1, len(case.steps) - trial.replayed)
    return requests
