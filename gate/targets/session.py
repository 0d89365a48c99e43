"""What the trials of one command share: the threads, the budget and the trace."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from gate.core.run import PlacedTrial, Run
from gate.core.trials import Trial
from gate.suite.model import Limits
from gate.system.pool import Job, Progress, run_jobs
from gate.targets.client import NOT_RUN, RawExchange
from gate.targets.pacing import Budget
from gate.targets.traces import TraceBook

INTERRUPTED = "the run was interrupted"
Play = Callable[[PlacedTrial], tuple[Trial, list[RawExchange]]]


class Session:
    def __init__(
        self,
        limits: Limits,
        progress: Progress = lambda done, total: None,
        *,
        keeps_conversations: bool = False,
        whole_trace: TraceBook | None = None,
    ) -> None:
        """Only a failure keeps its conversation, unless `keeps_conversations` is set."""
        self._keeps_conversations, self._whole_trace = keeps_conversations, whole_trace
        why = f"the limit of {limits.max_requests} requests was reached: raise `max_requests`"
        self.budget = Budget(limits.max_requests, why)
        self.traces = TraceBook(limits.trace)
        self._concurrency, self._progress = limits.concurrency, progress
        self.was_interrupted = False

    def prepare(self, jobs: Iterable[Job], most_at_once: int) -> None:
        """Run jobs that come before the trials, and so show no progress."""
        run_jobs(jobs, min(self._concurrency, most_at_once), lambda done, total: None, lambda: None)

    def run(self, jobs: Iterable[Job], on_exit: Callable[[], None] = lambda: None) -> None:
        """Run the jobs side by side. `on_exit` runs in each thread as it ends."""
        try:
            run_jobs(jobs, self._concurrency, self._progress, on_exit)
        except KeyboardInterrupt:
            self.was_interrupted = True
            raise

    def play_all(
        self, planned: list[PlacedTrial], play: Play, on_exit: Callable[[], None] = lambda: None
    ) -> list[PlacedTrial]:
        """Play the trials side by side. After an interrupt, the rest stay unanswered."""
        played = [replace(each, trial=replace(each.trial, error=NOT_RUN)) for each in planned]

        def job(index: int) -> None:
            trial, exchanges = play(planned[index])
            if not self.was_interrupted:  # or else this thread was left behind
                played[index] = self._kept(replace(planned[index], trial=trial), exchanges)

        if self.was_interrupted:
            return played
        with suppress(KeyboardInterrupt):
            self.run((partial(job, index) for index in range(len(planned))), on_exit)
        return list(played)

    def _kept(self, placed: PlacedTrial, exchanges: list[RawExchange]) -> PlacedTrial:
        trial, place = placed.trial, (placed.target, placed.case, placed.number)
        if not trial.findings and not self._keeps_conversations:
            trial.conversation = []
        if self._whole_trace:
            self._whole_trace.add(*place, exchanges, failed=False)
        self.traces.add(*place, exchanges, failed=trial.status != "pass")
        return placed

    def ended(self, run: Run) -> Run:
        return replace(run, aborted=INTERRUPTED) if self.was_interrupted else run
