"""Run the probes on each target."""

from dataclasses import replace

from gate.commands.options import Options
from gate.commands.outcome import Outcome, masked_outcome, new_run
from gate.core.errors import InvalidInput
from gate.core.run import CaseRun, PlacedTrial, TargetRun
from gate.core.snapshot import Snapshot
from gate.core.trials import Trial
from gate.engine.probes import PROBES, Prober
from gate.suite.cases.selection import chosen_names
from gate.suite.config.reading import Config, ConfiguredTarget
from gate.targets.client import Ledger, RawExchange
from gate.targets.pacing import Budget
from gate.targets.session import Session
from gate.verdict.judge import judge


def probe(options: Options) -> Outcome:
    config = options.read_config()
    models = _models(config, options.filters.target)
    names = chosen_names("--case", options.filters.case, PROBES)
    session = Session(config.limits)
    targets = [_probed(model, names, session) for model in models]
    run = new_run("probe", options, targets, config.masked(config.loading.notices))
    return masked_outcome(judge(session.ended(run)), session.traces, config.masker())


def _models(config: Config, names: tuple[str, ...]) -> list[ConfiguredTarget]:
    chosen = [target for target in config.targets(names, live=True) if target.chosen]
    models = [each for each in chosen if not each.endpoint.is_agent]
    report = config.loading.notice if models else config.loading.error
    for target in chosen:
        if target.endpoint.is_agent:
            message = f"`{target.name}` is an agent, and only a model's endpoint is probed"
            report(target.location, message)
    config.raise_problems()
    return [_behind_the_app(each, config) if each.endpoint.app else each for each in models]


def _behind_the_app(target: ConfiguredTarget, config: Config) -> ConfiguredTarget:
    """Greet the application, to learn the model and the protocol that it uses."""
    from gate.targets.app.client import speaking
    from gate.targets.app.first_look import first_look

    endpoint = target.endpoint
    try:
        request = first_look(endpoint, config.spec.vars | target.spec.vars, Budget()).request
    except InvalidInput as error:
        raise InvalidInput(*config.masked(error.problems)) from None
    assert request.native
    endpoint = speaking(endpoint, request.native.protocol.removesuffix("-invoke"))
    return replace(
        target, endpoint=replace(endpoint, model=endpoint.model or request.model, app=None)
    )


def _probed(model: ConfiguredTarget, names: list[str], session: Session) -> TargetRun:
    prober = Prober(model.endpoint, session.budget)
    client, cases = prober.client, []

    def play(planned: PlacedTrial) -> tuple[Trial, list[RawExchange]]:
        ledger = Ledger(planned.case)
        return prober.run(planned.case, ledger), ledger.exchanges

    for name in names:  # in order, since each may teach the prober something
        planned = PlacedTrial(model.name, name, 1, Trial(0, True))
        [played] = session.play_all([planned], play, client.release)
        cases.append(CaseRun(name, description=PROBES[name], trials=[played.trial]))
    notes = client.notes
    if not prober.can_force:
        notes.append("The model refuses a forced call, so the probes asked without forcing.")
    setup = Snapshot(model.endpoint.protocol, model.endpoint.model)
    return TargetRun(model.name, client.sampling, notes, client.stopped, cases=cases, setup=setup)
