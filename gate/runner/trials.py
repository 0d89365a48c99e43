"""Play one trial of a case."""

from collections.abc import Callable
from functools import partial

from gate.core.chat import Reply, Request
from gate.core.errors import AgentFailed, NoAnswer
from gate.core.results import Trial
from gate.grading.conversation import Conversation
from gate.runner.judge import Judge
from gate.runner.targets.model import NOT_RUN, Ledger
from gate.suite.model import Case, Target

Ask = Callable[[Request, Ledger], Reply]


def planned_trials(target: Target) -> list[Trial]:
    return [
        Trial(temperature, temperature == target.temperatures[0], stream=stream, error=NOT_RUN)
        for stream in target.endpoint.streams
        for temperature in target.temperatures
    ]


def play(case: Case, planned: Trial, ask: Ask, ledger: Ledger, judge: Judge | None = None) -> Trial:
    """Hold the case's conversation with a target, and stop at the first finding."""
    trial = Trial(planned.temperature, planned.scored, stream=planned.stream)
    trial.confirming, trial.round = planned.confirming, planned.round
    conversation = Conversation(case, partial(judge.objection, ledger) if judge else None)
    system = "\n\n".join(filter(None, (case.system.text, case.instruction)))
    tools = tuple(offered.tool for offered in case.tools.values())
    # A forced choice holds for the first reply alone, or the model could never stop calling.
    choice = case.tool_choice
    try:
        while not conversation.done:
            messages, temperature = tuple(conversation.messages), trial.temperature
            request = Request(
                system, messages, tools, choice, temperature, case.params, trial.stream
            )
            reply = ask(request, ledger)
            if choice != "none":
                choice = "auto"
            trial.usage += reply.usage
            trial.served_model = reply.model or trial.served_model
            trial.warnings += [w for w in reply.warnings if w not in trial.warnings]
            conversation.take(reply)
        trial.status = "fail" if conversation.findings else "pass"
    except NoAnswer as error:
        trial.error = str(error)
        trial.agent_failed = isinstance(error, AgentFailed)
    conversation.record(trial)
    trial.latency_ms = round(ledger.seconds * 1000)
    trial.replayed = sum(exchange.replayed for exchange in ledger.exchanges)
    trial.requests = len(ledger.exchanges) - trial.replayed
    costs = [exchange.cost for exchange in ledger.exchanges if exchange.cost is not None]
    trial.cost = sum(costs) if costs else None
    return trial
