"""Count the requests that a run would send, and send none."""

from dataclasses import replace

from gate.core.figures import counted
from gate.core.results import Results, TargetResult
from gate.pipeline.blank import blank_results
from gate.pipeline.options import Options
from gate.pipeline.outcome import Outcome
from gate.pipeline.run import load_suite, open_cache
from gate.runner.session import Session
from gate.runner.suites import Runner
from gate.runner.trials import planned_trials
from gate.suite.model import Target


def dry_run(options: Options) -> Outcome:
    suite = load_suite(options, live=False)
    known = blank_results(suite, None, options)
    known.rules = replace(known.rules, confirm=0)
    if options.cache:
        cache = open_cache(suite, replace(options, offline=True))
        Runner(suite, Session(suite.limits), cache).run(known)
    lines, total = [], 0
    for target, result in zip(suite.targets, known.targets, strict=True):
        requests = _requests_left(target, result)
        total += requests
        line = (
            f"{target.name}: {counted(len(result.cases), 'case')}, {counted(requests, 'request')}"
        )
        if options.cache:
            line += f", and {sum(trial.replayed for trial in result.trials()):,} replayed"
        lines.append(f"{line}.")
    lines.append(
        f"{counted(total, 'request')} in all, at one for each step. None was sent. Retries, calls "
        "made one at a time, a judge, `confirm` and --blame add to that."
    )
    most = suite.limits.max_requests
    if most is not None and total > most:
        lines.append(f"The run would stop at `max_requests`, which is {most:,}.")
    return Outcome(Results(), plan="\n".join(lines))


def _requests_left(target: Target, replayed: TargetResult) -> int:
    requests = 0
    for case, found in zip(target.selected, replayed.cases, strict=True):
        if case.skip:
            continue
        for trial in found.trials or planned_trials(target):
            if not trial.answered:
                requests += max(1, len(case.steps) - trial.replayed)
    return requests
