"""What the trials of one command share: the threads, the budget and the trace."""

from collections.abc import Callable, Iterable

from gate.core.results import CaseResult, Trial
from gate.runner.targets.model import RawExchange
from gate.runner.targets.pacing import Budget
from gate.runner.traces import TraceBook
from gate.suite.model import Limits
from gate.system.pool import Job, Progress, run_jobs

INTERRUPTED = "the run was interrupted"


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
        self._interrupted = False

    def prepare(self, jobs: Iterable[Job], most_at_once: int) -> None:
        """Run jobs that come before the trials, and so show no progress."""
        run_jobs(jobs, min(self._concurrency, most_at_once), lambda done, total: None, lambda: None)

    def run(self, jobs: Iterable[Job], on_exit: Callable[[], None] = lambda: None) -> None:
        """Run the jobs side by side. `on_exit` runs in each thread as it ends."""
        try:
            run_jobs(jobs, self._concurrency, self._progress, on_exit)
        except KeyboardInterrupt:
            self._interrupted = True
            raise

    def keep(
        self, target: str, case: CaseResult, index: int, trial: Trial, exchanges: list[RawExchange]
    ) -> None:
        """Put a finished trial in the place that was planned for it."""
        if self._interrupted:
            return  # a thread that was left behind must not change results that are being written
        if not trial.findings and not self._keeps_conversations:
            trial.conversation = []
        case.trials[index] = trial
        if self._whole_trace:
            self._whole_trace.add(target, case.id, index + 1, exchanges, failed=False)
        self.traces.add(target, case.id, index + 1, exchanges, failed=trial.status != "pass")
