"""Tell from a case's checks, before and now, whether it lets through more than it did."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum
from fnmatch import fnmatchcase
from math import inf
from urllib.parse import unquote

from gate.suite.cases.checks import (
    ANY,
    ONE_OF,
    OPTIONAL,
    RANGE,
    WHOLE_CASE,
    Check,
    Subject,
    admits_null,
    without_range,
)

Demands = dict[tuple[str, str], str]  # by subject and name
_LENIENCES = (
    Subject.ALLOW,
    Subject.COERCE,
    Subject.ALLOW_EXTRA,
    Subject.SELECTION_ONLY,
    Subject.OPTIONAL_CALL,
    Subject.ANY_CALL,
)
_LABELS = (Subject.TAG, Subject.CAPABILITY, Subject.SKIP)


class Shift(IntEnum):
    """How an edit moved what is required. The greatest of several stands for them all."""

    HELD = 0  # the same, or tighter
    CHANGED = 1  # neither is known to be the stricter
    LOOSENED = 2


def shift(before: Iterable[str], now: Iterable[str]) -> Shift:
    old, new = _by_place(before), _by_place(now)
    shifts = [_shift_at(old.get(WHOLE_CASE, {}), new.get(WHOLE_CASE, {}))]
    for step in {place.partition(".")[0] for place in old} - {WHOLE_CASE}:
        old_ways, new_ways = _alternatives(old, step), _alternatives(new, step)
        if not new_ways or not old_ways:
            return Shift.LOOSENED
        shifts.append(_shift_at(old.get(step, {}), new.get(step, {})))
        for way in new_ways:
            nearest = min(_shift_at(old_way, way) for old_way in old_ways)
            is_added = nearest is not Shift.HELD and len(new_ways) > len(old_ways)
            shifts.append(Shift.LOOSENED if is_added else nearest)
    return max(shifts)


def requires_otherwise(before: list[str], now: list[str]) -> bool:
    """Whether any check differs, tighter or looser. A tag or another label does not count."""
    return before != now and _by_place(before) != _by_place(now)


def has_lost(subject: Subject, before: Iterable[str], now: Iterable[str]) -> bool:
    """Whether a check of this subject, such as a tag, is gone."""
    return any(Check.parse(token).subject == subject for token in set(before).difference(now))


def _by_place(tokens: Iterable[str]) -> dict[str, Demands]:
    places: dict[str, Demands] = defaultdict(dict)
    for check in map(Check.parse, tokens):
        if check.subject not in _LABELS:
            places[check.place][check.subject, check.name] = check.demand
    return dict(places)


def _alternatives(places: dict[str, Demands], step: str) -> list[Demands]:
    return [demands for place, demands in places.items() if place.startswith(f"{step}.")]


def _shift_at(old: Demands, new: Demands) -> Shift:
    old_calls, new_calls = _calls(old), _calls(new)
    added, gone = new_calls - old_calls, old_calls - new_calls
    for name in added:
        is_optional = (Subject.OPTIONAL_CALL, name) in new
        if is_optional or any(_is_wider(name, other) for other in gone):
            return Shift.LOOSENED
    if added:
        return Shift.CHANGED  # it accepts a call that it refused
    # To drop an optional call, with all that was asked of it, only refuses more.
    dropped = {name for name in gone if (Subject.OPTIONAL_CALL, name) in old}
    kept = {key: demand for key, demand in old.items() if key[1].partition("/")[0] not in dropped}
    return max(_shifts(kept, new), default=Shift.HELD)


def _is_wider(call: str, other: str) -> bool:
    """Whether the first call's tool is a glob that covers the other's."""
    glob, tool = call.partition("#")[0], other.partition("#")[0]
    return glob != tool and fnmatchcase(tool, glob)


def _calls(demands: Demands) -> set[str]:
    return {name for subject, name in demands if subject == Subject.CALL}


def _shifts(old: Demands, new: Demands) -> Iterator[Shift]:
    for subject, name in old.keys() | new.keys():
        was, is_now = old.get((subject, name)), new.get((subject, name))
        if was == is_now:
            continue
        if subject == Subject.FORBID and _is_covered(name, subject, new):
            continue
        if subject == Subject.ALLOW and _is_covered(name, subject, old):
            continue
        if subject in _LENIENCES:
            yield Shift.LOOSENED if is_now else Shift.HELD
        elif subject == Subject.GIVEN:
            yield Shift.CHANGED
        elif is_now is None:
            yield Shift.LOOSENED
        elif was is not None:
            yield _demand_shift(was, is_now)
        elif subject == Subject.ARGUMENT and (Subject.EXACT, name.partition("/")[0]) in old:
            parent = old.get((subject, name.rpartition("/")[0]))
            if parent != ANY:
                yield _demand_shift(OPTIONAL + ONE_OF, is_now)  # `exact` wanted it left out


def _is_covered(word: str, subject: str, demands: Demands) -> bool:
    """Whether one of the subject's globs matches every tool that this name or glob does."""
    glob = unquote(word)
    others = [unquote(name) for about, name in demands if about == subject]
    if any(sign in glob for sign in "*?["):
        # Only a star is sure to stand for all that another wildcard does.
        others = [other for other in others if "?" not in other and "[" not in other]
        if "[" in glob:
            return "*" in others
    return any(fnmatchcase(glob, other) for other in others)


def _demand_shift(was: str, now: str) -> Shift:
    was_optional, is_optional = was.startswith(OPTIONAL), now.startswith(OPTIONAL)
    if is_optional and not was_optional:
        return Shift.CHANGED if now == OPTIONAL + ONE_OF else Shift.LOOSENED
    was, now = was.removeprefix(OPTIONAL), now.removeprefix(OPTIONAL)
    if was == ANY and admits_null(now):
        return Shift.CHANGED
    if was == ANY or without_range(was) == without_range(now):
        return Shift.HELD
    if now == ANY:
        return Shift.LOOSENED
    if was.startswith(RANGE) and now.startswith(RANGE):
        return _range_shift(was, now)
    if was.startswith(ONE_OF) and now.startswith(ONE_OF):
        old, new = _options(was), _options(now)
        if new <= old:
            return Shift.HELD
        return Shift.LOOSENED if old < new else Shift.CHANGED
    if now.startswith(RANGE) and len(_options(was)) == 1:
        return Shift.LOOSENED
    return Shift.CHANGED


def _options(demand: str) -> set[str]:
    return set(demand.removeprefix(ONE_OF).split(",")) - {""}


def _range_shift(was: str, now: str) -> Shift:
    try:
        (old_low, old_high), (low, high) = _ends(was), _ends(now)
    except ValueError:  # a baseline that was edited by hand
        return Shift.CHANGED
    if old_low <= low and high <= old_high:
        return Shift.HELD
    return Shift.LOOSENED if low <= old_low and old_high <= high else Shift.CHANGED


def _ends(demand: str) -> tuple[float, float]:
    low, high = demand.removeprefix(RANGE).split(",")
    return float(low or -inf), float(high or inf)
