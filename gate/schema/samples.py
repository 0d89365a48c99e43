"""Make up a value that fits a schema."""

import math
import random
import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial

from gate.core import patterns
from gate.core.chat import Json
from gate.core.errors import NoAnswer
from gate.core.jsontext import is_blank
from gate.schema.flaws import schema_flaws
from gate.schema.matchers.comparing import ABSENT
from gate.schema.shapes import Form, Shape

_DEEPEST = 6


def sample(shape: Shape, name: str = "value", *, optional: bool = False, depth: int = 0) -> Json:
    """Return a value that fits `shape`, or `ABSENT` if none is found.

    With `optional`, objects near the top get their optional fields too.
    """
    if depth >= _DEEPEST:
        return ABSENT
    for form in shape.forms:
        for value in _candidates(form, name, optional, depth):
            if value is not None and not is_blank(value) and surely_fits(value, shape):
                return value
    return ABSENT


def surely_fits(value: Json, shape: Shape) -> bool:
    """Say whether a made-up value can be checked against `shape`, and has no flaw."""
    try:
        return not schema_flaws(value, shape)
    except NoAnswer:  # a slow pattern or an impossible field: another candidate may do
        return False


def _candidates(form: Form, name: str, optional: bool, depth: int) -> Iterator[Json]:
    yield from form.keyword("const")
    for values in (*form.keyword("examples"), *form.keyword("enum")):
        if isinstance(values, list):
            yield from values
    types = form.types
    if "object" in types and (form.declared or len(types) < 3):
        key_sets = [form.required, form.declared]
        if optional:
            key_sets.insert(0, form.declared)
        for keys in key_sets:
            deeper = partial(sample, optional=optional and depth < 1, depth=depth + 1)
            values = {key: deeper(form.child(key), key) for key in keys}
            yield {key: value for key, value in values.items() if value is not ABSENT}
    if "string" in types:
        yield from _texts(form, name)
    if types & {"integer", "number"}:
        yield from likely_numbers(name)
        yield from _numbers(form)
    if "boolean" in types:
        yield True
    if "array" in types:
        size = min(max([1, *form.keyword("minItems")]), 50)
        items = []
        for index in range(size):
            item_name = name if index == 0 else f"{name}{index}"
            items.append(sample(form.child(index), item_name, depth=depth + 1))
        yield [item for item in items if item is not ABSENT]
    yield from form.keyword("default")


def _texts(form: Form, name: str) -> Iterator[str]:
    yield from (FORMATS[each] for each in form.keyword("format") if each in FORMATS)
    yield from likely_texts(name, " ".join(map(str, form.keyword("description"))))
    shortest = min(max([0, *form.keyword("minLength")]), 10_000)
    text = f"{name.replace('_', '-')}-1".ljust(shortest, "x")
    yield text[: min([len(text), *form.keyword("maxLength")])]
    for pattern in form.keyword("pattern"):
        from rstr.xeger import Xeger

        maker = Xeger(random.Random(0))
        with suppress(Exception):  # it does not know all of Python's syntax
            yield from sorted(
                (maker.xeger(patterns.for_sampling(pattern)) for _ in range(50)), key=len
            )


def _numbers(form: Form) -> Iterator[float]:
    lows = form.keyword("minimum") + form.keyword("exclusiveMinimum")
    highs = form.keyword("maximum") + form.keyword("exclusiveMaximum")
    yield from (5, *(math.floor(low) + 1 for low in lows), *(math.ceil(high) - 1 for high in highs))
    yield from (*lows, *highs, *((low + high) / 2 for low in lows for high in highs))
    for step in (Fraction(str(step)) for step in form.keyword("multipleOf")):
        for low in lows or [0]:
            multiple = step * (Fraction(str(low)) // step + 1)
            yield int(multiple) if multiple.denominator == 1 else float(multiple)


FORMATS = {
    "date": "2027-01-15",
    "date-time": "2027-01-15T09:30:00Z",
    "time": "09:30:00Z",
    "duration": "PT30M",
    "email": "user@example.com",
    "uri": "https://example.com/a",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uuid": "3f2a8c1e-5b7d-4e69-9a10-6c2d4e8f0b13",
}
_SPELLINGS = {
    "YYYY-MM-DDTHH:MM:SS": FORMATS["date-time"],
    "YYYY-MM-DD": FORMATS["date"],
    "HH:MM": "09:30",
}
_EXAMPLE = re.compile(
    r"""(?i)(?:e\.g\.|such as|for example)[,:]? +(?:['"`]([^'"`]+)['"`]|([\w/-]*\d\w*))"""
)
_QUOTED_WORD = re.compile(r"""['"`]([\w-]+)['"`]""")
_DATE = re.compile(r"\d{4}-\d\d|YYYY")
_FREE_TEXTS = {
    **dict.fromkeys(("query", "q", "search", "keyword", "term"), "quarterly report"),
    **dict.fromkeys(("title", "subject", "summary"), "Update the guide"),
    **dict.fromkeys(
        ("text", "message", "body", "content", "comment", "description", "note"),
        "The guide is ready for review",
    ),
}
# Drills hand these to real tools, so none names a file, branch or host that is likely in use.
_TEXTS = {
    **dict.fromkeys(("url", "uri", "link"), FORMATS["uri"]),
    **dict.fromkeys(("file", "filename", "filepath"), "sample-file.txt"),
    **dict.fromkeys(("directory", "dir", "folder"), "sample-folder"),
    **dict.fromkeys(("timezone", "tz"), "Europe/London"),
    **dict.fromkeys(("timestamp", "datetime"), FORMATS["date-time"]),
    "date": FORMATS["date"],
    "email": FORMATS["email"],
    "city": "Lisbon",
    "currency": "EUR",
}
_NUMBERS = {"year": 2027, "width": 800, "height": 600}


def words_of(text: str) -> tuple[str, ...]:
    """Split a sentence, or a name in snake or camel case, into lower-case words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return tuple(re.findall(r"[^\W_]+", spaced.casefold()))


def likely_texts(name: str, description: str) -> Iterator[str]:
    """Yield the texts that suit an argument, the most likely first."""
    noun, words = _noun(name), set(words_of(name))
    examples = _EXAMPLE.findall(description)
    if noun in _FREE_TEXTS and not words & {"date", "time"}:
        # A date in its description belongs to a filter, which is only a part of the text.
        yield from (quoted for quoted, _ in examples if quoted and not _DATE.search(quoted))
        if noun == "query" and "sql" in words.union(words_of(description)):
            yield "SELECT 1"
        yield _FREE_TEXTS[noun]
        return
    yield from (quoted or bare for quoted, bare in examples)
    for spelling, value in _SPELLINGS.items():
        if re.search(rf"(?<![\w:=<>/-]){spelling}", description) or (
            spelling in description and words & {"date", "time"}
        ):
            yield value
    if noun in ("type", "kind", "mode", "state", "status"):  # its choices may be only in prose
        yield from _QUOTED_WORD.findall(description)
    if noun == "path":
        is_folder = words & {"repo", "repository", "directory", "dir", "folder"}
        yield "sample-folder" if is_folder else "sample-path"
    if noun in _TEXTS:
        yield _TEXTS[noun]


def likely_numbers(name: str) -> Iterator[int]:
    if _noun(name) in _NUMBERS:
        yield _NUMBERS[_noun(name)]


def _noun(name: str) -> str:
    """Give the last word, which says what a name stands for: `search_date` is a date."""
    words = words_of(name)
    return words[-1].removesuffix("s") if words else ""
