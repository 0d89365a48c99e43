"""Find a smallest set of suspects whose undoing cures a failure, in few tests."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def smallest_cure(suspects: list[T], cures: Callable[[list[T]], bool]) -> list[T]:
    """Shrink `suspects`, which cure as a whole, to a set from which none can be left out.

    This is delta debugging by halves (QuickXplain). One culprit among n takes at most
    2 log2(n) tests, and earlier suspects are preferred.
    """

    def needed(given: list[T], candidates: list[T]) -> list[T]:
        if len(candidates) <= 1:
            return candidates
        half = len(candidates) // 2
        first, second = candidates[:half], candidates[half:]
        if cures(given + first):
            return needed(given, first)
        from_second = needed(given + first, second)
        if cures(given + from_second):
            return from_second
        return needed(given + from_second, first) + from_second

    return needed([], suspects)
