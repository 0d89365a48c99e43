"""Run the probes on each target."""

from functools import partial

from gate.core.results import CaseResult, Setup, TargetResult, Trial
from gate.pipeline.options import Options
from gate.pipeline.outcome import Outcome, deciding, masked_outcome, new_results
from gate.runner.probes import PROBES, Prober
from gate.runner.session import Session
from gate.runner.targets.model import NOT_RUN, Ledger
from gate.suite.config import Config, ConfiguredTarget
from gate.suite.selection import chosen_names


def probe(options: Options) -> Outcome:
    config = options.read_config()
    models = _models(config, options.filters.target)
    names = chosen_names("--case", options.filters.case, PROBES)
    targets = [_blank_target(model, names) for model in models]
    results = new_results("probe", options, targets, config.masked(config.loading.notices))
    session = Session(config.limits)
    with deciding(results):
        session.run(
            partial(_probe, Prober(model.endpoint, session.budget), target, session)
            for model, target in zip(models, targets, strict=True)
        )
    return masked_outcome(results, session.traces, config.masker())


def _models(config: Config, names: tuple[str, ...]) -> list[ConfiguredTarget]:
    chosen = [target for target in config.targets(names, live=True) if target.chosen]
    models = [each for each in chosen if each.endpoint.model and not each.endpoint.is_agent]
    report = config.loading.notice if models else config.loading.error
    for target in chosen:
        if target.endpoint.is_agent:
            message = f"`{target.name}` is an agent, and only a model's endpoint is probed"
            report(target.location, message)
        elif target.endpoint.app and not target.endpoint.model:
            message = f"`{target.name}` leaves the model to its app, which a probe does not start"
            report(target.location, message, "set `model`, or pass --model")
    config.raise_problems()
    return models


def _blank_target(model: ConfiguredTarget, names: list[str]) -> TargetResult:
    cases = [
        CaseResult(name, description=PROBES[name], trials=[Trial(0, True, error=NOT_RUN)])
        for name in names
    ]
    setup = Setup(model.endpoint.protocol, model.endpoint.model)
    return TargetResult(model.name, cases=cases, setup=setup)


def _probe(prober: Prober, target: TargetResult, session: Session) -> None:
    for case in target.cases:
        ledger = Ledger(case.id)
        session.keep(target.name, case, 0, prober.run(case.id, ledger), ledger.exchanges)
    prober.client.release()
    target.sampling, target.stopped = prober.client.sampling, prober.client.stopped
    target.notes += prober.client.notes
    if not prober.can_force:
        target.notes.append("The model refuses a forced call, so the probes asked without forcing.")
