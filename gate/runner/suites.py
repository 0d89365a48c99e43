"""Run a suite: its first trials, then any that confirm a red, then any that find its cause."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from gate.core.errors import NoAnswer
from gate.core.results import Blame, CaseResult, Results, TargetResult, Trial
from gate.protocols.endpoint import Endpoint
from gate.runner.blame import BlameSearch
from gate.runner.judge import Judge
from gate.runner.targets.model import Client, Ledger
from gate.runner.targets.pacing import Budget
from gate.runner.traces import TraceBook
from gate.runner.trials import NOT_RUN, planned_trials, play
from gate.storage.cache import Cache
from gate.suite.model import Case, Suite, Target
from gate.system.pool import Job, Progress, run_jobs
from gate.verdict import confirmation
from gate.verdict.rules import decide

INTERRUPTED = "the run was interrupted"


class Runner:
    def __init__(self, suite: Suite, cache: Cache | None, progress: Progress) -> None:
        self.traces = TraceBook(suite.trace)
        self._suite, self._cache, self._progress = suite, cache, progress
        why = f"the limit of {suite.max_requests} requests was reached: raise `max_requests`"
        self._budget = Budget(suite.max_requests, why)
        self._opened: list[Client] = []
        self._clients: dict[str, Client] = {}
        self._judge: Judge | None = None
        self._interrupted = False

    def run(self, results: Results) -> None:
        """Fill in the trials, and decide. After an interrupt, the rest stay unanswered."""
        pairs = list(zip(self._suite.targets, results.targets, strict=True))
        try:
            for target in self._suite.targets:
                self._clients[target.name] = self._open(target.endpoint, self._budget, self._cache)
            if self._suite.judge:
                self._judge = Judge(self._open(self._suite.judge, self._budget, self._cache))
            self._work(j for t, r in pairs for j in self._jobs(t, r.cases, 0))
            self._decide(results)
            doubted = [(target, confirmation.doubtful(results, result)) for target, result in pairs]
            if any(cases for _, cases in doubted) and not self._interrupted:
                self._work(
                    j for t, cases in doubted for j in self._jobs(t, cases, results.rules.confirm)
                )
                self._decide(results)
            for target, result in pairs if self._suite.blame else ():
                self._blame(results, target, result)
        finally:
            for client in self._opened:
                client.stop(NOT_RUN)

    def _open(self, endpoint: Endpoint, budget: Budget, cache: Cache | None) -> Client:
        kind = Client
        if endpoint.is_agent:
            from gate.runner.targets.agent import AgentClient

            kind = AgentClient
        self._opened.append(kind(endpoint, budget, cache))
        return self._opened[-1]

    def _jobs(self, target: Target, results: list[CaseResult], confirm: int) -> Iterable[Job]:
        cases = {case.id: case for case in target.selected}
        for result in (result for result in results if not result.skip):
            first = len(result.trials)
            more = confirmation.fresh_trials(result, confirm) if confirm else planned_trials(target)
            result.trials += more
            for index in range(first, len(result.trials)):
                yield partial(self._play, target.name, cases[result.id], result, index)

    def _play(self, target: str, case: Case, result: CaseResult, index: int) -> None:
        ledger = Ledger(case.id, trial=index + 1)
        trial = play(case, result.trials[index], self._clients[target].ask, ledger, self._judge)
        if not self._interrupted:
            result.trials[index] = trial
            self.traces.add(
                target, case.id, index + 1, ledger.exchanges, failed=trial.status != "pass"
            )

    def _work(self, jobs: Iterable[Job]) -> None:
        def release() -> None:
            for client in self._opened:
                client.release()

        try:
            run_jobs(jobs, self._suite.concurrency, self._progress, release)
        except KeyboardInterrupt:
            self._interrupted = True

    def _decide(self, results: Results) -> None:
        results.aborted = INTERRUPTED * self._interrupted
        for target in results.targets:
            client = self._clients[target.name]
            target.sampling, target.stopped = client.sampling, client.stopped
        decide(results)

    def _blame(self, results: Results, target: Target, result: TargetResult) -> None:
        is_red = results.shard or any(rule.target == target.name for rule in results.broken_rules)
        if not (is_red and result.baseline and any(c.change == "regressed" for c in result.cases)):
            return
        if self._interrupted or (self._cache and self._cache.offline):
            result.blame = Blame("unknown", [], "no request could be sent to find the cause")
            return
        most = self._suite.blame_budget
        budget = Budget(most, "the `blame_budget` is spent", self._budget)
        retry = partial(self._retry, planned_trials(target), budget)
        blame = BlameSearch(target, result, result.baseline.setup, retry).find()
        result.blame = replace(blame, requests=budget.used, budget=most)

    def _retry(
        self, plan: list[Trial], budget: Budget, endpoint: Endpoint, cases: list[Case]
    ) -> set[str]:
        # No cache: the old setup's old replies would hide a provider that has changed.
        client = self._open(endpoint, budget, None)
        trials: list[tuple[str, Trial]] = []

        def again(case: Case, planned: Trial) -> None:
            trials.append((case.id, play(case, planned, client.ask, Ledger(case.id), self._judge)))

        self._work(partial(again, case, each) for case in cases for each in plan if each.scored)
        client.stop(NOT_RUN)
        errors = [trial.error for _, trial in trials if trial.error] + [
            INTERRUPTED
        ] * self._interrupted
        if errors:
            raise NoAnswer(errors[0])
        return {case.id for case in cases} - {name for name, trial in trials if trial.findings}
