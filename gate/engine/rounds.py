"""Play a suite: round after round until the verdict needs no more, and then blame."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from gate.core.errors import AccessRefused
from gate.core.judgement import TargetResult
from gate.core.run import PlacedTrial, Run, TargetRun
from gate.core.trials import Trial
from gate.storage.cache import Cache
from gate.suite.model import Suite, SuiteTarget
from gate.targets.client import Client, Ledger, RawExchange
from gate.targets.pacing import plan_warm_ups
from gate.targets.playing import play
from gate.targets.rubrics import Judge
from gate.targets.session import INTERRUPTED, Session
from gate.targets.started import Targets
from gate.verdict.confirmation import next_round
from gate.verdict.judge import judge

if TYPE_CHECKING:
    from gate.engine.blame.places import Places

OpenPlaces = Callable[[SuiteTarget, TargetResult], "Places"]


class Runner:
    def __init__(
        self, suite: Suite, session: Session, cache: Cache | None, targets: Targets
    ) -> None:
        self._suite, self._session, self._cache, self._targets = suite, session, cache, targets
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

    def play(self, run: Run, *, blame_in: OpenPlaces | None = None) -> Run:
        """Give the run with its trials, and blame if asked."""
        session = self._session
        try:
            self._open_clients()
            while not run.aborted and (planned := next_round(run)):
                played = session.play_all(planned, self._play_one, self._release_connections)
                run = session.ended(run.with_trials(played))
                run = replace(run, targets=list(map(self._described, run.targets)))
            return self._blamed(run, blame_in) if blame_in and not run.aborted else run
        except KeyboardInterrupt:
            return replace(run, aborted=INTERRUPTED)
        finally:
            for client in self._opened:
                client.close()

    def _open_clients(self) -> None:
        budget = self._session.budget
        for each in self._suite.targets:
            client = self._targets[each.name].client(each.endpoint, budget, self._cache)
            self._clients[each.name] = client
            self._opened.append(client)
        if self._suite.judge:
            self._judge = Judge(Client(self._suite.judge, budget, self._cache))
            self._opened.append(self._judge.client)

    def _play_one(self, planned: PlacedTrial) -> tuple[Trial, list[RawExchange]]:
        name, case = planned.target, self._cases[planned.target, planned.case]
        ledger = Ledger(case.id, trial=planned.number, warm_up=self._warm_ups[name].get(case.id))
        ask, dialogue = self._clients[name].ask, self._targets[name].dialogue
        return play(case, planned.trial, ask, ledger, self._judge, dialogue), ledger.exchanges

    def _described(self, target: TargetRun) -> TargetRun:
        client = self._clients[target.name]
        of_judge = self._judge.client.notes if self._judge else []
        notes = [*target.notes, *client.notes, *(f"For the judge: {note}" for note in of_judge)]
        target = replace(
            target,
            sampling=client.sampling,
            stopped=client.stopped,
            notes=list(dict.fromkeys(notes)),
        )
        return self._targets[target.name].described(target)

    def _blamed(self, run: Run, places: OpenPlaces) -> Run:
        from gate.engine.blame.retrials import Retrials

        offline = bool(self._cache and self._cache.offline)
        retrials = Retrials(self._suite, self._session, self._judge, self._targets, offline=offline)
        blamed = []
        for target, result in zip(self._suite.targets, judge(run).targets, strict=True):
            blame = retrials.find_cause(target, result, places(target, result).of)
            blamed.append(replace(result, blame=blame))
        return replace(run, targets=blamed)

    def _release_connections(self) -> None:
        for client in self._opened:
            client.release()
