"""Run the probes on each target."""

from functools import partial

from gate.core.results import CaseResult, Results, Setup, TargetResult, Trial
from gate.pipeline.options import DEFAULT_CONCURRENCY, Options
from gate.pipeline.run import Outcome
from gate.reports.privacy import masked
from gate.runner.probes import PROBES, Prober
from gate.runner.suites import INTERRUPTED
from gate.runner.targets.model import Ledger
from gate.runner.traces import TraceBook
from gate.runner.trials import NOT_RUN
from gate.suite.config import Config
from gate.suite.selection import chosen_names
from gate.system.pool import run_jobs
from gate.verdict.rules import decide


def probe(options: Options) -> Outcome:
    config = Config(options)
    entries = [entry for entry in config.targets(live=True) if entry.chosen]
    agents = [entry for entry in entries if entry.endpoint.is_agent]
    report = config.loading.notice if len(agents) < len(entries) else config.loading.error
    for entry in agents:
        report(entry.location, f"`{entry.name}` is an agent, and only a model's endpoint is probed")
        entries.remove(entry)
    config.raise_problems()
    names = chosen_names("--case", options.case, PROBES)
    results = Results(command="probe", flags=options.repeatable())
    traces = TraceBook(config.spec.trace)
    results.notices = config.masked(config.loading.notices)
    jobs = []
    for entry in entries:
        cases = [
            CaseResult(name, description=PROBES[name], trials=[Trial(0, True, error=NOT_RUN)])
            for name in names
        ]
        setup = Setup(entry.endpoint.protocol, entry.endpoint.model)
        results.targets.append(TargetResult(entry.name, cases=cases, setup=setup))
        jobs.append(partial(_probe, Prober(entry.endpoint), results.targets[-1], traces))
    try:
        run_jobs(jobs, options.concurrency or DEFAULT_CONCURRENCY, lambda *_: None, lambda: None)
    except KeyboardInterrupt:
        results.aborted = INTERRUPTED
    decide(results)
    masker = config.masker()
    return Outcome(masked(results, masker), traces.masked(masker))


def _probe(prober: Prober, target: TargetResult, traces: TraceBook) -> None:
    for case in target.cases:
        ledger = Ledger(case.id)
        case.trials = [trial := prober.run(case.id, ledger)]
        traces.add(target.name, case.id, 1, ledger.exchanges, failed=trial.status != "pass")
    prober.client.release()
    target.sampling, target.stopped = prober.client.sampling, prober.client.stopped
    if not prober.can_force:
        target.notes.append("The model refuses a forced call, so the probes asked without forcing.")
