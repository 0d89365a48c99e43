"""Choose the cases to keep from a log of any size, in a fixed amount of memory."""

import hashlib
import json
import re
import sys
from bisect import insort
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from gate.core.chat import Json, JsonObject
from gate.suite.formats.document import Location

# Without `--limit`, these two bound the memory. Tools that many cases share are counted once.
MOST_CASES = 5_000
_MOST_CHARACTERS = 4_000_000
_NUMBER = re.compile(r"\d+")
_WORD = re.compile(r"\w+")
_NO_TOOL = ""


@dataclass(frozen=True, slots=True)
class _Kept:
    text: str  # the case as JSON, which takes far less memory than its objects
    tools: str
    location: Location
    group: str
    beginnings: list[bytes]  # the fingerprints of its first step, its first two, and so on


class Sample:
    """Drops near-duplicates, and when it is full, a case of the tool that has the most."""

    def __init__(self, limit: int | None, admit: Callable[[JsonObject, Location], bool]) -> None:
        """`admit` may refuse a case before it takes another's place. It is slow, so it is asked
        only about those that would stay.
        """
        self._admit = admit
        self.duplicates = 0
        self.left_out = 0
        self._limit = limit
        self._kept: dict[bytes, _Kept] = {}
        self._groups: dict[str, list[bytes]] = {}
        self._beginnings: Counter[bytes] = Counter()
        self._calls: Counter[str] = Counter()
        self._tool_lists: Counter[str] = Counter()
        self._characters = 0

    def offer(self, case: JsonObject, location: Location) -> None:
        *beginnings, fingerprint = _fingerprints(case)
        if fingerprint in self._kept or fingerprint in self._beginnings:
            self.duplicates += 1
            return
        # A log of requests holds a conversation once for each turn. The longest stands for all.
        shorter = [beginning for beginning in beginnings if beginning in self._kept]
        names = sorted({call["tool"] for step in steps_of(case) for call in _calls(step)})
        self._calls.update(names)
        rarest = min(names, key=self._calls.__getitem__, default=_NO_TOOL)
        text = json.dumps({key: value for key, value in case.items() if key != "tools"})
        tools = sys.intern(json.dumps(case.get("tools")))
        self._add(fingerprint, _Kept(text, tools, location, rarest, beginnings))
        would_stay = shorter or not self._is_over_full() or self._next_to_go() != fingerprint
        if would_stay and not self._admit(case, location):
            self._remove(fingerprint)
            return
        for beginning in shorter:
            self._remove(beginning)
            self.duplicates += 1
        while self._is_over_full():
            self._remove(self._next_to_go())
            self.left_out += 1

    def cases(self) -> Iterator[tuple[JsonObject, Location]]:
        """Yield the kept cases in the order of the log."""
        parse_once = cache(json.loads)
        for kept in self._kept.values():
            case, tools = json.loads(kept.text), parse_once(kept.tools)
            if tools is not None:
                heading = {key: case[key] for key in ("id", "system") if key in case}
                case = heading | {"tools": tools} | case
            yield case, kept.location

    def _next_to_go(self) -> bytes:
        largest = max(self._groups, key=lambda g: (len(self._groups[g]), g == _NO_TOOL))
        # Fingerprints are as good as random, so what stays comes from all over the log.
        return self._groups[largest][-1]

    def _is_over_full(self) -> bool:
        if self._limit is not None:
            return len(self._kept) > self._limit
        too_long = self._characters > _MOST_CHARACTERS and len(self._kept) > 1
        return too_long or len(self._kept) > MOST_CASES

    def _add(self, fingerprint: bytes, kept: _Kept) -> None:
        self._kept[fingerprint] = kept
        insort(self._groups.setdefault(kept.group, []), fingerprint)
        self._beginnings.update(kept.beginnings)
        self._characters += len(kept.text)
        if kept.tools not in self._tool_lists:
            self._characters += len(kept.tools)
        self._tool_lists[kept.tools] += 1

    def _remove(self, fingerprint: bytes) -> None:
        kept = self._kept.pop(fingerprint)
        self._groups[kept.group].remove(fingerprint)
        if not self._groups[kept.group]:
            del self._groups[kept.group]
        for beginning in kept.beginnings:
            _count_down(self._beginnings, beginning)
        _count_down(self._tool_lists, kept.tools)
        self._characters -= len(kept.text)
        if kept.tools not in self._tool_lists:
            self._characters -= len(kept.tools)


def steps_of(case: JsonObject) -> list[JsonObject]:
    return list(case.get("steps") or [case])


def _count_down(counts: Counter[Json], key: Json) -> None:
    counts[key] -= 1
    if not counts[key]:
        del counts[key]


def _calls(step: JsonObject) -> list[JsonObject]:
    expect = step.get("expect", {})
    return [expect] if "tool" in expect else list(expect.get("calls", ()))


def _fingerprints(case: JsonObject) -> list[bytes]:
    """Hash the case up to each of its steps, so that near-duplicates get the same hashes."""
    running = hashlib.blake2b(digest_size=16)
    earlier = [message.get("content") for message in case.get("history", ())]
    for text in (case.get("system"), *earlier, case.get("prompt")):
        running.update(_gist(text))
    found = []
    for step in steps_of(case):
        calls = _calls(step)
        shapes = sorted((call["tool"], sorted(call.get("arguments", ()))) for call in calls)
        running.update(_gist(step.get("user")) + json.dumps(shapes).encode())
        found.append(running.digest())
        # What follows a tool's failure is a different test from what follows its success.
        running.update(json.dumps(["error" in call for call in calls]).encode())
    return found


def _gist(text: Json) -> bytes:
    """Return the words of a text, without their capitals, punctuation and particular numbers."""
    words = _WORD.findall(_NUMBER.sub("0", str(text or "").casefold()))
    return json.dumps(" ".join(words) or text).encode()
