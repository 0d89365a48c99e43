"""Run the trials of a suite."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from gate.chat import Reply, Request
from gate.errors import NoAnswer
from gate.grading.conversation import Conversation
from gate.results import CaseResult, Trial
from gate.runner.client import Budget, Client, Ledger
from gate.runner.judge import Judge
from gate.runner.pool import Progress, run_jobs
from gate.runner.traces import TraceBook
from gate.suite.model import Case, Endpoint, Suite, Target

NOT_RUN = "the run ended before this trial did"
Ask = Callable[[Request, Ledger], Reply]


@dataclass(frozen=True, slots=True)
class Order:
    """A trial to run: the one at `index` in `result.trials`."""

    target: str
    case: Case
    result: CaseResult
    index: int


def plan(target: Target, case: Case, result: CaseResult) -> list[Order]:
    if not case.skip:
        result.trials = [
            Trial(temperature, temperature == target.temperatures[0], stream=stream, error=NOT_RUN)
            for stream in target.endpoint.streams
            for temperature in target.temperatures
        ]
    return [Order(target.name, case, result, index) for index in range(len(result.trials))]


def play(case: Case, planned: Trial, ask: Ask, ledger: Ledger, judge: Judge | None = None) -> Trial:
    """One trial, from its first request to its first finding or its end."""
    trial = Trial(planned.temperature, planned.scored, stream=planned.stream)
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
            choice = "none" if choice == "none" else "auto"
            trial.usage += reply.usage
            trial.served_model = reply.model or trial.served_model
            trial.warnings += [w for w in reply.warnings if w not in trial.warnings]
            conversation.take(reply)
        trial.status = "fail" if conversation.findings else "pass"
    except NoAnswer as error:
        trial.error = str(error)
    conversation.record(trial)
    trial.latency_ms, trial.requests = round(ledger.seconds * 1000), len(ledger.exchanges)
    return trial


def client_for(endpoint: Endpoint, budget: Budget) -> Client:
    if endpoint.is_agent:
        from gate.runner.agents import AgentClient

        return AgentClient(endpoint, budget)
    return Client(endpoint, budget)


class Runner:
    def __init__(self, suite: Suite, progress: Progress) -> None:
        budget = Budget()
        self.clients = {
            target.name: client_for(target.endpoint, budget) for target in suite.targets
        }
        self._judge = Judge(client_for(suite.judge, budget)) if suite.judge else None
        self._everyone = [*self.clients.values(), *([self._judge.client] if self._judge else [])]
        self.traces = TraceBook(suite.trace)
        self.interrupted = False
        self._concurrency, self._progress = suite.concurrency, progress

    def run(self, orders: Iterable[Order]) -> None:
        """Fill in each order's trial. After an interrupt, those that remain stay unanswered."""
        jobs = (partial(self._run, order) for order in orders if not self.interrupted)
        try:
            run_jobs(jobs, self._concurrency, self._progress, self._release)
        except KeyboardInterrupt:
            self.interrupted = True

    def close(self) -> None:
        for client in self._everyone:
            client.stop(NOT_RUN)

    def _release(self) -> None:
        for client in self._everyone:
            client.release()

    def _run(self, order: Order) -> None:
        case, ledger = order.case, Ledger(order.case.id)
        trial = play(
            case,
            order.result.trials[order.index],
            self.clients[order.target].ask,
            ledger,
            self._judge,
        )
        if not self.interrupted:
            order.result.trials[order.index] = trial
            failed = trial.status != "pass"
            self.traces.add(order.target, case.id, order.index + 1, ledger.exchanges, failed=failed)
