"""Run failing cases again under an older setup, for the search that finds their cause."""

from dataclasses import replace
from functools import partial

from gate.core.errors import NoAnswer
from gate.core.results import Blame, Results, TargetResult, Trial
from gate.protocols.endpoint import Endpoint
from gate.runner.blame import BlameSearch
from gate.runner.judge import Judge
from gate.runner.session import INTERRUPTED, Session
from gate.runner.targets.model import Ledger
from gate.runner.targets.opening import open_client
from gate.runner.targets.pacing import Budget
from gate.runner.trials import planned_trials, play
from gate.suite.model import Case, Suite, Target


class Retrials:
    def __init__(self, suite: Suite, session: Session, judge: Judge | None, *, offline: bool):
        self._suite, self._session, self._judge = suite, session, judge
        self._can_send = not offline

    def find_cause(self, results: Results, target: Target, result: TargetResult) -> Blame | None:
        is_red = results.shard or any(rule.target == target.name for rule in results.broken_rules)
        has_regressed = any(case.change == "regressed" for case in result.cases)
        if not (is_red and result.baseline and has_regressed):
            return None
        if not self._can_send:
            return Blame("unknown", [], "no request could be sent to find the cause")
        most = self._suite.limits.blame_budget
        budget = Budget(most, "the `blame_budget` is spent", self._session.budget)
        retry = partial(self._retry, planned_trials(target), budget)
        blame = BlameSearch(target, result, result.baseline.setup, retry).find()
        return replace(blame, requests=budget.used, budget=most)

    def _retry(
        self, plan: list[Trial], budget: Budget, endpoint: Endpoint, cases: list[Case]
    ) -> set[str]:
        # No cache: the old setup's old replies would hide a provider that has changed.
        client = open_client(endpoint, budget, None)
        trials: list[tuple[str, Trial]] = []

        def again(case: Case, planned: Trial) -> None:
            trials.append((case.id, play(case, planned, client.ask, Ledger(case.id), self._judge)))

        def release_connections() -> None:
            client.release()
            if self._judge:
                self._judge.client.release()

        jobs = (partial(again, case, each) for case in cases for each in plan if each.scored)
        try:
            self._session.run(jobs, release_connections)
        except KeyboardInterrupt:
            self._can_send = False  # the verdict is whole, so the run is not aborted
            raise NoAnswer(INTERRUPTED) from None
        finally:
            client.close()
        for _, trial in trials:
            if trial.error:
                raise NoAnswer(trial.error)
        return {case.id for case in cases} - {name for name, trial in trials if trial.findings}
