"""Run failing cases again under an older setup, for the search that finds their cause."""

from contextlib import closing
from dataclasses import replace
from functools import partial

from gate.core.errors import ModelGone, NoAnswer
from gate.core.judgement import TargetResult
from gate.core.run import Blame
from gate.core.trials import Trial
from gate.engine.blame.search import BlameSearch, Locate, suspects_of
from gate.protocols.endpoint import Endpoint
from gate.suite.model import Case, Suite, SuiteTarget
from gate.targets.base import Target
from gate.targets.client import Client, Ledger
from gate.targets.pacing import Budget
from gate.targets.playing import play
from gate.targets.rubrics import Judge
from gate.targets.session import INTERRUPTED, Session
from gate.targets.started import Targets
from gate.verdict.baseline.snapshots import comparable_setup
from gate.verdict.baseline.worsening import is_worse
from gate.verdict.confirmation import opening_trials

_TRIAL_NUMBER = 0  # in the trace


class Retrials:
    """Starts a search for each target that has new failures, and accounts for what it spends."""

    def __init__(
        self,
        suite: Suite,
        session: Session,
        judge: Judge | None,
        targets: Targets,
        *,
        offline: bool,
    ) -> None:
        self._suite, self._session, self._judge, self._targets = suite, session, judge, targets
        self._can_send = not offline

    def find_cause(self, target: SuiteTarget, result: TargetResult, locate: Locate) -> Blame | None:
        if not result.baseline or not suspects_of(result):
            return None
        started = self._targets[target.name]
        if started.why_no_blame:
            return Blame("unknown", [], started.why_no_blame)
        if not self._can_send:
            return Blame("unknown", [], "no request could be sent to find the cause")
        most = self._suite.limits.blame_budget
        budget = Budget(most, "the `blame_budget` is spent", self._session.budget)
        with closing(_Tries(target, result, self._session, budget, self._judge, started)) as tries:
            tries.varies = self._suite.vary
            old = comparable_setup(result.baseline, result.setup)
            blame = BlameSearch(target, result, old, tries.fixed, locate).find(started.other_causes)
        self._can_send = not tries.was_interrupted
        return replace(blame, requests=budget.used, budget=most, cost=tries.cost)


class _Tries:
    """The requests of one search. None is cached, as old replies would hide a changed provider."""

    def __init__(
        self,
        target: SuiteTarget,
        result: TargetResult,
        session: Session,
        budget: Budget,
        judge: Judge | None,
        started: Target,
    ) -> None:
        self._started = started
        self.cost: float | None = None
        self.was_interrupted = False
        self.varies = False  # or else a borderline case would tip the same way in every try
        self._tries = 0
        self._target, self._result, self._session, self._budget = target, result, session, budget
        # One scored trial for each way of streaming: the search itself asks for repeats.
        self._plan = opening_trials(target.temperatures[:1], target.endpoint.streams)
        self._judge = judge.through(Client(judge.client.endpoint, budget)) if judge else None
        self._clients = [self._judge.client] if self._judge else []

    def fixed(self, endpoint: Endpoint, cases: list[Case]) -> set[str]:
        """Try each case once, and return the ids of those that are no worse than they were."""
        client = self._client(endpoint)
        played: list[tuple[Ledger, Trial]] = []

        def again(case: Case, planned: Trial) -> None:
            ledger = Ledger(case.id)
            trial = play(case, planned, client.ask, ledger, self._judge, self._started.dialogue)
            played.append((ledger, trial))

        self._tries += 1
        plan = [replace(each, variation=self._tries if self.varies else 0) for each in self._plan]
        jobs = (partial(again, case, each) for case in cases for each in plan)
        try:
            self._session.run(jobs, self._release_connections)
        except KeyboardInterrupt:
            self.was_interrupted = True  # the verdict is whole, so the run is not aborted
            raise NoAnswer(INTERRUPTED) from None
        finally:
            for ledger, trial in list(played):
                self._account(ledger, trial)
        for _, trial in played:
            if isinstance(client.stopped_by, ModelGone):
                raise client.stopped_by
            if trial.error:
                raise NoAnswer(trial.error)
        failing = {ledger.case for ledger, trial in played if self._still_fails(ledger.case, trial)}
        return {case.id for case in cases} - failing

    def close(self) -> None:
        for client in self._clients:
            client.close()

    def _still_fails(self, case_id: str, trial: Trial) -> bool:
        case = next(case for case in self._result.cases if case.id == case_id)
        if case.change == "worsened" and self._result.baseline:
            known = self._result.baseline.cases
            return is_worse(trial, known.get(case.id) or known[case.renamed_from])
        return bool(trial.findings)

    def _account(self, ledger: Ledger, trial: Trial) -> None:
        if trial.cost is not None:
            self.cost = (self.cost or 0) + trial.cost
        # Its passes are kept like failures, since they are the evidence for the cause.
        traces, name = self._session.traces, self._target.name
        traces.add(name, ledger.case, _TRIAL_NUMBER, ledger.exchanges, failed=True)

    def _client(self, endpoint: Endpoint) -> Client:
        """An endpoint keeps one client, and so its pace and what it has learnt."""
        for client in self._clients:
            if client.endpoint == endpoint:
                return client
        client = self._started.client(endpoint, self._budget, None)
        if endpoint == self._target.endpoint:
            client.sampling = self._result.sampling
        self._clients.append(client)
        return client

    def _release_connections(self) -> None:
        for client in self._clients:
            client.release()
