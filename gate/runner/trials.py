"""Run the trials of a suite."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from gate.chat import Request
from gate.errors import NoAnswer
from gate.grading.conversation import Conversation
from gate.results import CaseResult, Trial
from gate.runner.client import Client, Ledger
from gate.runner.pool import Progress, run_jobs
from gate.runner.traces import TraceBook
from gate.suite.model import Case, Suite, Target

NOT_RUN = "the run ended before this trial did"


@dataclass(frozen=True, slots=True)
class Order:
    """A trial to run: the one at `index` in `result.trials`."""

    target: str
    case: Case
    result: CaseResult
    index: int


def plan(target: Target, case: Case, result: CaseResult) -> list[Order]:
    if not case.skip:
        first = target.temperatures[0]
        result.trials = [Trial(t, t == first, error=NOT_RUN) for t in target.temperatures]
    return [Order(target.name, case, result, index) for index in range(len(result.trials))]


class Runner:
    def __init__(self, suite: Suite, progress: Progress) -> None:
        self.clients = {target.name: Client(target.endpoint) for target in suite.targets}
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
        for client in self.clients.values():
            client.stop(NOT_RUN)

    def _release(self) -> None:
        for client in self.clients.values():
            client.release()

    def _run(self, order: Order) -> None:
        case, planned = order.case, order.result.trials[order.index]
        trial = Trial(planned.temperature, planned.scored)
        ledger, conversation = Ledger(case.id), Conversation(case)
        system = "\n\n".join(filter(None, (case.system.text, case.instruction)))
        tools = tuple(offered.tool for offered in case.tools.values())
        # A forced choice holds for the first reply alone, or the model could never stop calling.
        choice = case.tool_choice
        try:
            while not conversation.done:
                messages = tuple(conversation.messages)
                request = Request(system, messages, tools, choice, trial.temperature, case.params)
                reply = self.clients[order.target].ask(request, ledger)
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
        if not self.interrupted:
            order.result.trials[order.index] = trial
            failed = trial.status != "pass"
            self.traces.add(order.target, case.id, order.index + 1, ledger.exchanges, failed=failed)
