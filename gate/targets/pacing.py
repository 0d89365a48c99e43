"""Decide when a request may go: the budget, the pace, and the one that warms the prompt cache."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from gate.core.errors import NoAnswer
from gate.core.figures import SHORTEST_CACHED_PREFIX, prefix_tokens
from gate.protocols.failures import Throttled
from gate.suite.model import Case, SuiteTarget, shared_prompt

QUOTA_WINDOW = 62.0  # seconds: a minute, and a little for the provider's clock


class Budget:
    """A hard limit on requests, retries included. It also draws on the budget `within`."""

    def __init__(
        self, most: int | None = None, why: str = "", within: "Budget | None" = None
    ) -> None:
        self.used = 0
        self._most, self._why, self._within = most, why, within
        self._taken = count(1)

    def take(self) -> None:
        if (number := next(self._taken)) > (math.inf if self._most is None else self._most):
            raise NoAnswer(self._why, "stop")
        if self._within:
            self._within.take()
        self.used = max(self.used, number)


class Pacer:
    def __init__(self, per_minute: float | None, halt: threading.Event) -> None:
        self.cuts = 0  # how often the limit on requests at once has been halved
        self._gap, self._halt = 60 / per_minute if per_minute else 0, halt
        self._next_start = 0.0
        self._limit, self._busy = math.inf, 0
        self._room = threading.Condition()
        self._throttled_since: float | None = None  # the first 429 since the last answer

    @property
    def quota_may_renew(self) -> bool:
        """Whether the 429s have lasted so briefly that a quota for each minute may be the cause."""
        since = self._throttled_since
        return since is None or time.monotonic() - since < QUOTA_WINDOW

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._room:
            self._room.wait_for(lambda: self._busy + 1 <= self._limit)
            self._busy += 1
            cuts, now = self.cuts, time.monotonic()
            start = max(now, self._next_start)
            self._next_start = start + self._gap
        throttled = False
        try:
            if start > now:
                self._halt.wait(start - now)
            yield
            self._throttled_since = None
        except Throttled:
            throttled = True
            self._throttled_since = self._throttled_since or time.monotonic()
            raise
        finally:
            with self._room:
                if not throttled:
                    self._limit += 0.5 / self._limit
                elif cuts == self.cuts and self._limit >= 2:  # one burst of 429s is one cut
                    self._limit, self.cuts = max(1, min(self._limit, self._busy) / 2), cuts + 1
                self._busy -= 1
                self._room.notify(2)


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
