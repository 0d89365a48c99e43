"""Hold requests back: a limit in all, a limit a minute, and fewer at once after a 429."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from gate.core.errors import NoAnswer
from gate.protocols.failures import Throttled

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
