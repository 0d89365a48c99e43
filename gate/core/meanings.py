"""Guess from an argument's name and description what kind of value it holds."""

import re
from collections.abc import Iterator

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
