"""Run a suite: its first trials, then any that confirm a red, then any that find its cause."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from gate.core.errors import AccessRefused, NoAnswer
from gate.core.results import Blame, CaseResult, Results, TargetResult, Trial
from gate.protocols.endpoint import Endpoint
from gate.runner.blame import BlameSearch
from gate.runner.judge import Judge
from gate.runner.session import INTERRUPTED, Session
from gate.runner.targets.model import Client, Ledger
from gate.runner.targets.pacing import Budget
from gate.runner.trials import planned_trials, play
from gate.storage.cache import Cache
from gate.suite.model import Case, Suite, Target
from gate.system.pool import Job
from gate.verdict import confirmation
from gate.verdict.rules import decide


class Runner:
    def __init__(self, suite: Suite, session: Session, cache: Cache | None) -> None:
        self._suite, self._session, self._cache = suite, session, cache
        self._opened: list[Client] = []
        self._clients: dict[str, Client] = {}
        self._judge: Judge | None = None
        self._blame_interrupted = False

    @property
    def was_refused_access(self) -> bool:
        return any(isinstance(each.stopped_by, AccessRefused) for each in self._clients.values())

    def run(self, results: Results, *, blame: bool = False) -> None:
        """Fill in the trials. After an interrupt, the rest stay unanswered."""
        pairs = list(zip(self._suite.targets, results.targets, strict=True))
        budget = self._session.budget
        try:
            for target in self._suite.targets:
                self._clients[target.name] = self._open(target.endpoint, budget, self._cache)
            if self._suite.judge:
                self._judge = Judge(self._open(self._suite.judge, budget, self._cache))
            self._work(job for pair in pairs for job in self._first_jobs(*pair))
            if results.rules.confirm:
                decide(results)
                self._work(job for pair in pairs for job in self._confirming_jobs(results, *pair))
            if blame:
                decide(results)
                for target, result in pairs:
                    self._blame(results, target, result)
        finally:
            for result in results.targets:
                if client := self._clients.get(result.name):
                    result.sampling, result.stopped = client.sampling, client.stopped
            for client in self._opened:
                client.close()

    def _open(self, endpoint: Endpoint, budget: Budget, cache: Cache | None) -> Client:
        if endpoint.is_agent:
            from gate.runner.targets.agent import AgentClient

            client: Client = AgentClient(endpoint, budget, cache)
        else:
            client = Client(endpoint, budget, cache)
        self._opened.append(client)
        return client

    def _first_jobs(self, target: Target, result: TargetResult) -> Iterator[Job]:
        for case, found in zip(target.selected, result.cases, strict=True):
            if not case.skip:
                yield from self._jobs(target, case, found, planned_trials(target))

    def _confirming_jobs(
        self, results: Results, target: Target, result: TargetResult
    ) -> Iterator[Job]:
        cases = {case.id: case for case in target.selected}
        for found in confirmation.doubtful(results, result):
            fresh = confirmation.fresh_trials(found, results.rules.confirm)
            yield from self._jobs(target, cases[found.id], found, fresh)

    def _jobs(
        self, target: Target, case: Case, result: CaseResult, planned: list[Trial]
    ) -> Iterator[Job]:
        for trial in planned:
            result.trials.append(trial)
            yield partial(self._play, target.name, case, result, len(result.trials) - 1)

    def _play(self, target: str, case: Case, result: CaseResult, index: int) -> None:
        ledger = Ledger(case.id, trial=index + 1)
        trial = play(case, result.trials[index], self._clients[target].ask, ledger, self._judge)
        self._session.keep(target, result, index, trial, ledger.exchanges)

    def _work(self, jobs: Iterable[Job]) -> None:
        def release_connections() -> None:
            for client in self._opened:
                client.release()

        self._session.run(jobs, release_connections)

    def _blame(self, results: Results, target: Target, result: TargetResult) -> None:
        is_red = results.shard or any(rule.target == target.name for rule in results.broken_rules)
        has_regressed = any(case.change == "regressed" for case in result.cases)
        if not (is_red and result.baseline and has_regressed):
            return
        if self._blame_interrupted or (self._cache and self._cache.offline):
            result.blame = Blame("unknown", [], "no request could be sent to find the cause")
            return
        most = self._suite.limits.blame_budget
        budget = Budget(most, "the `blame_budget` is spent", self._session.budget)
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

        try:
            self._work(partial(again, case, each) for case in cases for each in plan if each.scored)
        except KeyboardInterrupt:
            self._blame_interrupted = True  # the verdict is whole, so the run is not aborted
            raise NoAnswer(INTERRUPTED) from None
        finally:
            client.close()
        for _, trial in trials:
            if trial.error:
                raise NoAnswer(trial.error)
        return {case.id for case in cases} - {name for name, trial in trials if trial.findings}
