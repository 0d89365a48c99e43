"""Run a suite: its first trials, the rounds that the verdict asks for, and then blame."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from gate.core.errors import AccessRefused
from gate.core.results import Results, TargetResult
from gate.protocols.endpoint import Endpoint
from gate.runner.judge import Judge
from gate.runner.session import Session
from gate.runner.started import Apps, dialogue_for
from gate.runner.targets.model import NOT_RUN, Client, Ledger
from gate.runner.targets.opening import open_client
from gate.runner.targets.pacing import Budget
from gate.runner.targets.warming import plan_warm_ups
from gate.runner.trials import planned_trials, play
from gate.storage.cache import Cache
from gate.suite.model import Suite, Target
from gate.verdict.confirmation import PlannedTrial, play_rounds
from gate.verdict.rules import decide

if TYPE_CHECKING:
    from gate.runner.places import Places

OpenPlaces = Callable[[Target, TargetResult], "Places"]


class Runner:
    def __init__(self, suite: Suite, session: Session, cache: Cache | None, apps: Apps) -> None:
        self._suite, self._session, self._cache, self._apps = suite, session, cache, apps
        self._cases = {
            (target.name, case.id): case for target in suite.targets for case in target.selected
        }
        self._warm_ups = {target.name: plan_warm_ups(target) for target in suite.targets}
        self._opened: list[Client] = []
        self._clients: dict[str, Client] = {}
        self._judge: Judge | None = None

    @property
    def was_refused_access(self) -> bool:
        return any(isinstance(each.stopped_by, AccessRefused) for each in self._clients.values())

    def run(self, results: Results, *, blame_in: OpenPlaces | None = None) -> None:
        """Fill in the trials, and blame if asked. After an interrupt, the rest stay unanswered."""
        pairs = list(zip(self._suite.targets, results.targets, strict=True))
        budget = self._session.budget
        try:
            for target in self._suite.targets:
                self._clients[target.name] = self._open(target.endpoint, budget, self._cache)
            if self._suite.judge:
                self._judge = Judge(self._open(self._suite.judge, budget, self._cache))
            self._play(_first_trials(pairs), results)
            play_rounds(results, partial(self._play, results=results))
            if blame_in:
                from gate.runner.retrials import Retrials  # no first request needs it

                decide(results)
                offline = bool(self._cache and self._cache.offline)
                retrials = Retrials(
                    self._suite, self._session, self._judge, self._apps, offline=offline
                )
                for target, result in pairs:
                    result.blame = retrials.find_cause(target, result, blame_in(target, result).of)
        finally:
            for client in self._opened:
                client.close()

    def _open(self, endpoint: Endpoint, budget: Budget, cache: Cache | None) -> Client:
        client = open_client(endpoint, budget, cache)
        self._opened.append(client)
        return client

    def _play(self, planned: list[PlannedTrial], results: Results) -> None:
        for each in planned:
            each.case.trials[each.index].error = NOT_RUN  # until it is played
        try:
            jobs = (partial(self._play_one, each) for each in planned)
            self._session.run(jobs, self._release_connections)
        finally:
            for target in results.targets:
                client = self._clients[target.name]
                target.sampling, target.stopped = client.sampling, client.stopped
                notes = [*target.notes, *client.notes, *self._notes_on_judge()]
                target.notes = list(dict.fromkeys(notes))
                if target.name in self._apps:
                    self._apps[target.name].describe(target)

    def _notes_on_judge(self) -> list[str]:
        if not self._judge:
            return []
        return [f"For the judge: {note}" for note in self._judge.client.notes]

    def _play_one(self, planned: PlannedTrial) -> None:
        name, result, index = planned.target.name, planned.case, planned.index
        ledger = Ledger(result.id, trial=index + 1, warm_up=self._warm_ups[name].get(result.id))
        case, blank = self._cases[name, result.id], result.trials[index]
        ask, dialogue = self._clients[name].ask, dialogue_for(name, self._apps)
        trial = play(case, blank, ask, ledger, self._judge, dialogue)
        self._session.keep(name, result, index, trial, ledger.exchanges)

    def _release_connections(self) -> None:
        for client in self._opened:
            client.release()


def _first_trials(pairs: list[tuple[Target, TargetResult]]) -> list[PlannedTrial]:
    planned = []
    for target, result in pairs:
        for case in result.cases:
            if not case.skip:
                case.trials = planned_trials(target)
                planned += [PlannedTrial(result, case, n) for n in range(len(case.trials))]
    return planned
