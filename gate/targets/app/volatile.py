"""Notice text that differs from one start of an application to the next, and suggest a pattern."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import zip_longest

from gate.core.chat import Json
from gate.core.errors import Problem
from gate.core.jsontext import differences, dumps, show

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


def notices(target: str, first: Json, second: Json) -> Iterator[Problem]:
    """Compare two requests for one prompt, from which the known volatile text is already gone."""
    for one, other in differing_texts(first, second):
        pattern, example = suggestion(one, other)
        message = (
            f"two starts of `{target}` sent different requests, at {show(example, 80)}, so every "
            "run will report a change and miss the cache"
        )
        yield Problem(message, _advice(pattern))
        return
    if patterns := from_the_clock(dumps(first)):
        message = f"the request of `{target}` holds today's date, so tomorrow it will have changed"
        yield Problem(message, _advice(*patterns))


def from_the_clock(text: str, now: datetime | None = None) -> list[str]:
    """Give patterns for today's date and the time beside it, on which two starts may well agree."""
    now = now or datetime.now().astimezone()
    moments = [each - timedelta(minutes=n) for each in (now, now.astimezone(UTC)) for n in (0, 1)]
    patterns = []
    for pattern, today in _DATES.items():
        written = "|".join(today.format(moment) for moment in moments)
        if re.search(written, text):
            # One pattern for both leaves the prompt's other times, such as opening hours, in view.
            has_time = re.search(f"({written}){_THEN}{_TIME}", text)
            patterns.append(pattern + _THEN + _TIME if has_time else pattern)
            text = re.sub(patterns[-1], "…", text)
    times = [rf"\b0?({each.hour}|{each.hour % 12 or 12}):{each:%M}" for each in moments]
    if patterns and re.search("|".join(times), text):
        patterns.append(_TIME)
    return patterns


def _advice(*patterns: str) -> str:
    quoted = "', '".join(pattern.replace("'", "''") for pattern in patterns)
    return f"add `volatile: ['{quoted}']` under `app`"


def differing_texts(one: Json, other: Json) -> Iterator[tuple[str, str]]:
    for _, was, now in differences(one, other):
        are_texts = isinstance(was, str) and isinstance(now, str)
        yield (was, now) if are_texts else (dumps(was), dumps(now))


def suggestion(one: str, other: str) -> tuple[str, str]:
    """Give a pattern for the place where two texts first differ, and what stands there."""
    at = next(n for n, pair in enumerate(zip_longest(one, other)) if pair[0] != pair[1])
    for pattern in _USUAL:
        for found in re.finditer(pattern, one):
            if found.start() <= at <= found.end():
                return pattern, found[0]
    line_start = one.rfind("\n", 0, at) + 1
    word_start = max(line_start, one.rfind(" ", 0, at) + 1)
    lead = one[max(line_start, word_start - 20) : word_start]
    word = re.split(r"\s", one[word_start:], maxsplit=1)[0]
    start = re.escape(lead).replace("\\ ", " ") if lead else "(?m)^"
    return rf"{start}\S+", lead + word
