"""Keep the time that an application spends waiting for the model apart from its own."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Waits:
    """The requests of one application that have no answer yet. Any thread may use this."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._starts: list[float] = []
        self._last_answer = 0.0

    def __bool__(self) -> bool:
        return bool(self._starts)

    @contextmanager
    def one(self) -> Iterator[None]:
        start = time.monotonic()
        with self._changed:
            self._starts.append(start)
        try:
            yield
        finally:
            with self._changed:
                self._starts.remove(start)
                self._last_answer = time.monotonic()
                self._changed.notify_all()

    def seconds_in_vain(self) -> float:
        """Say how long it has now been waiting with no answer to any request."""
        with self._changed:
            if not self._starts:
                return 0
            return time.monotonic() - max(min(self._starts), self._last_answer)

    def see_out(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._starts)
