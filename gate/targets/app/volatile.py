"""Notice text that differs from one start of an application to the next, and suggest a pattern."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import zip_longest

from gate.core.chat import Json, Request
from gate.core.errors import Problem
from gate.core.jsontext import differences, dumps, show
from gate.protocols.stable import stable_body
from gate.suite.variables import map_strings

_MOST_PATTERNS, _LONGEST_LEAD = 8, 20
_DAY = r"\d{4}-\d\d-\d\d"
_MOMENT = rf"{_DAY}[T ]\d\d:\d\d[\d:.]*"
_WEEKDAY = r"((Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
# A pattern for each usual way to write a date, and how today looks in it.
_DATES = {
    _MOMENT: r"{0:%Y-%m-%d}[T ]\d\d:\d\d",
    _DAY: "{0:%Y-%m-%d}",
    rf"{_WEEKDAY}[A-Z][a-z]+ \d\d?,? \d{{4}}": "{0:%b}[a-z]* 0?{0.day},? {0.year}",
    rf"{_WEEKDAY}\d\d? [A-Z][a-z]+ \d{{4}}": r"\b0?{0.day} {0:%b}[a-z]* {0.year}",
    r"\d\d?[/.]\d\d?[/.]\d{4}": (r"\b0?({0.day}[/.]0?{0.month}|{0.month}/0?{0.day})[/.]{0.year}"),
}
_TIME = r"\d\d?:\d\d[\d:.]*( ?[AP]M)?"
_THEN = r",? (at )?"
_USUAL = (
    _MOMENT,
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    r"\d\d?:\d\d[\d:.]*",
    r"\b[0-9a-f]{12,}\b",
)


def notices(
    target: str, first: Request, second: Request, known: tuple[str, ...]
) -> Iterator[Problem]:
    """Compare two requests for one prompt, apart from the text that is `known` to be volatile."""
    one, other = _stable(first, known), _stable(second, known)
    patterns = patterns_for(first, second, known)
    quoted = "', '".join(pattern.replace("'", "''") for pattern in patterns)
    advice = (
        f"add `volatile: ['{quoted}']` under `app`" if patterns else "make the app send the same"
    )
    if difference := next(_differing_texts(one, other), None):
        start = max(0, _first_difference(*difference) - _LONGEST_LEAD)
        place = show(difference[0][start:], 80)
        message = (
            f"two starts of `{target}` sent different requests, at {place}, "
            "so every run will report a change and miss the cache"
        )
        yield Problem(message, advice)
    elif patterns:
        message = f"the request of `{target}` holds today's date, so tomorrow it will have changed"
        yield Problem(message, advice)


def patterns_for(first: Request, second: Request, known: tuple[str, ...]) -> list[str]:
    """Each pattern is tied to the words before it, so that it can hide no other text."""
    patterns: list[str] = []
    for _ in range(_MOST_PATTERNS):
        one, other = (_stable(each, (*known, *patterns)) for each in (first, second))
        texts: list[str] = []
        map_strings(one, texts.append)
        found = [_for_difference(*pair) for pair in _differing_texts(one, other)]
        found += map(from_the_clock, texts)
        safe = [each for each in found if each and _hides_one_text(each, texts)]
        if not safe:
            break
        patterns.append(safe[0])
    return patterns


def _stable(request: Request, patterns: tuple[str, ...]) -> Json:
    assert request.native
    return stable_body(request.native.value, patterns)


def _hides_one_text(pattern: str, texts: list[str]) -> bool:
    hidden = {found[0] for text in texts for found in re.finditer(pattern, text)}
    return len(hidden) == 1 and hidden != {"…"}


def from_the_clock(text: str, now: datetime | None = None) -> str:
    """Give a pattern for today's date or the time, on which two starts may well agree."""
    now = now or datetime.now().astimezone()
    moments = [each - timedelta(minutes=n) for each in (now, now.astimezone(UTC)) for n in (0, 1)]
    for pattern, today in _DATES.items():
        written = "|".join(today.format(moment) for moment in moments)
        whole = f"{pattern}({_THEN}{_TIME})?"
        for found in re.finditer(whole, text):
            if re.search(written, found[0]):
                return _after_its_lead(whole, text, found.start())
    times = [rf"0?({each.hour}|{each.hour % 12 or 12}):{each:%M}" for each in moments]
    for found in re.finditer(_TIME, text) if "…" in text else ():  # beside a date that is hidden
        if re.match("|".join(times), found[0]):
            return _after_its_lead(_TIME, text, found.start())
    return ""


def _differing_texts(one: Json, other: Json) -> Iterator[tuple[str, str]]:
    for _, was, now in differences(one, other):
        are_texts = isinstance(was, str) and isinstance(now, str)
        yield (was, now) if are_texts else (dumps(was), dumps(now))


def _first_difference(one: str, other: str) -> int:
    return next((n for n, pair in enumerate(zip_longest(one, other)) if pair[0] != pair[1]), 0)


def _for_difference(one: str, other: str) -> str:
    """Give a pattern for the place where two texts first differ, if there is a narrow one."""
    at = _first_difference(one, other)
    for pattern in _USUAL:
        for found in re.finditer(pattern, one):
            if found.start() <= at <= found.end():
                return _after_its_lead(pattern, one, found.start())
    start = max(one.rfind(space, 0, at) for space in " \n") + 1
    has_digit = re.match(r"\S*\d", one[start:])  # a word without one may well be an edit
    pattern = _after_its_lead(r"\S*\d\S*", one, start)
    return pattern if has_digit and pattern.startswith("(?<=") else ""


def _after_its_lead(pattern: str, text: str, start: int) -> str:
    lead = re.split(r"[\n\d]", text[max(0, start - _LONGEST_LEAD) : start])[-1]
    if not lead:
        return f"(?m)^{pattern}" if text[start - 1 : start] in ("", "\n") else pattern
    return "(?<=" + re.escape(lead).replace("\\ ", " ") + f"){pattern}"
