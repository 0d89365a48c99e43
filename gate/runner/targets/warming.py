"""Let one request fill the provider's prompt cache before the others that share its prefix."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from gate.core.tokens import SHORTEST_CACHED_PREFIX, prefix_tokens
from gate.runner.prompts import shared_prompt
from gate.suite.model import Case, SuiteTarget

LONGEST_HOLD = 10.0  # seconds, so that a first request that hangs does not stall the rest
_FEWEST_TRIALS = 10  # with fewer, the wait is much of the run and saves little


class WarmUp:
    """The first request goes at once. The others wait until it has ended, well or badly."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._deadline: float | None = None
        self._ended = threading.Event()

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._lock:
            deadline = self._deadline
            if deadline is None:
                self._deadline = time.monotonic() + LONGEST_HOLD
        if deadline is not None:
            self._ended.wait(max(0, deadline - time.monotonic()))
        try:
            yield
        finally:
            self.end()

    def end(self) -> None:
        self._ended.set()


def plan_warm_ups(target: SuiteTarget) -> dict[str, WarmUp]:
    """Give one warm-up to each group of cases whose prefix is worth it, by the cases' ids."""
    endpoint = target.endpoint
    if endpoint.is_agent or not endpoint.prompt_cache:
        return {}
    groups: dict[tuple[str, ...], list[Case]] = defaultdict(list)
    for case in target.selected:
        if not case.skip:
            groups[prefix_of(case)].append(case)
    trials_a_case = len(target.temperatures) * len(endpoint.streams)
    warm_ups: dict[str, WarmUp] = {}
    for cases in groups.values():
        is_shared = len(cases) * trials_a_case >= _FEWEST_TRIALS
        if is_shared and prefix_size(cases[0]) >= SHORTEST_CACHED_PREFIX:
            warm_ups |= dict.fromkeys((case.id for case in cases), WarmUp())
    return warm_ups


def prefix_of(case: Case) -> tuple[str, ...]:
    """Return a key that is equal for cases with the same system prompt and tools."""
    return (shared_prompt(case), *(offered.label for offered in case.tools.values()))


def prefix_size(case: Case) -> int:
    return prefix_tokens(shared_prompt(case), (offered.tool for offered in case.tools.values()))
