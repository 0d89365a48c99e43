"""A parsed file that can say on which line each of its values stands."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gate.core import jsontext
from gate.core.chat import Json
from gate.core.errors import InvalidInput, Problem
from gate.core.jsontext import MAX_DEPTH, JsonPath
from gate.suite.formats import yaml12
from gate.suite.formats.yaml12 import MAX_CASES, too_many_cases
from gate.system.files import Files, display

Lines = dict[JsonPath, int]
# Every case needs its line, but the lines inside a case are found only when it has an error.
_CASE_DEPTH = 2
_MOST_BRACKETS = 2_500_000
_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[{}\[\],:]|[^\s{}\[\],:"]+')
_PROMPT_KEYS = "prompt|user|user_message|assistant|system|instruction|content|first_prompt"
_MAY_HOLD_A_KEY = re.compile(r"(?i)key|token|secret|auth|bearer|passw|cookie|://\S*[@?]")


class Document:
    def __init__(
        self,
        name: str,
        data: Json,
        text: str = "",
        lines: Lines | None = None,
        find_lines: Callable[[int], Lines] | None = None,
        folder: Path = Path(),
    ) -> None:
        self.name, self.data, self.folder = name, data, folder
        self._text, self._given_lines, self._line_starts = text, lines, [0]
        self._find_lines = find_lines or (lambda _: lines or {})

    @cached_property
    def _shallow_lines(self) -> Lines:
        return self._find_lines(_CASE_DEPTH) if self._given_lines is None else self._given_lines

    @cached_property
    def _all_lines(self) -> Lines:
        return self._find_lines(MAX_DEPTH)

    def _text_of(self, line: int) -> str:
        """Return a line's text. Lines are indexed only as far as needed: there may be millions."""
        starts, text = self._line_starts, self._text
        while len(starts) < line:
            end = text.find("\n", starts[-1])
            if end == -1:
                break
            starts.append(end + 1)
        if not 0 < line <= len(starts):
            return ""
        return text[starts[line - 1] : starts[line - 1] + 2000].partition("\n")[0]

    def line(self, path: JsonPath) -> int:
        """The line of `path`, or of its nearest parent that the file spells out."""
        lines = self._shallow_lines if len(path) <= _CASE_DEPTH else self._all_lines
        nearest = (path[:size] for size in range(len(path), 0, -1))
        return next((lines[part] for part in nearest if part in lines), 1 if self._text else 0)

    def cut_prompts(self, keys: str = _PROMPT_KEYS) -> Iterator[Problem]:
        """Object to text such as `Where is order #123`, whose end YAML takes for a comment.

        `keys` is a pattern for the keys that hold such text.
        """
        if self.name.lower().endswith((".json", ".jsonl", ".ndjson")):
            return
        for key, line in yaml12.cut_by_comments(self._text):
            if re.fullmatch(keys, key):
                advice = "put it in quotes; or, if that is a comment, put a space after the `#`"
                yield self.problem(line, f"YAML drops this `{key}` from the `#` on", advice)

    def problem(self, line: int, message: str, help: str = "") -> Problem:
        excerpt = self._text_of(line).strip()
        excerpt = "" if _MAY_HOLD_A_KEY.search(excerpt) else jsontext.clip(excerpt, 120)
        return Problem(message, help, self.name, line, excerpt)


@dataclass(frozen=True, slots=True)
class Location:
    """A place in a document."""

    document: Document
    path: JsonPath = ()

    def at(self, *parts: str | int) -> "Location":
        return Location(self.document, (*self.path, *parts))

    @property
    def line(self) -> int:
        return self.document.line(self.path)

    def problem(self, message: str, help: str = "") -> Problem:
        return self.document.problem(self.line, message, help)

    def claim(self, error: InvalidInput) -> list[Problem]:
        """Return the error's problems, and give this location to those that have none."""
        return [p if p.file else self.problem(p.message, p.help) for p in error.problems]


FLAGS = Location(Document("", None))  # the place of whatever came from the command line


def read_document(path: Path, files: Files) -> Document:
    document = parse_document(files.text(path), display(path))
    document.folder = path.parent
    return document


def parse_document(text: str, name: str) -> Document:
    suffix = Path(name).suffix.lower()
    # A file of tiny values is within the limit on size, and many times that once it is parsed.
    if sum(map(text.count, "{[")) > _MOST_BRACKETS:
        message = f"the file holds over {_MOST_BRACKETS:,} brackets"
        raise InvalidInput(
            Problem(message, f"split it; a dataset may have {MAX_CASES:,} cases", name)
        )
    if suffix in (".json", ".jsonl", ".ndjson"):
        return parse_json(text, name, as_lines=suffix != ".json")
    try:
        data, lines = yaml12.load(text, _CASE_DEPTH)
    except yaml12.YamlError as error:
        problem = Document(name, None, text).problem(error.line, str(error), error.help)
        raise InvalidInput(problem) from None
    return Document(name, data, text, lines, lambda depth: yaml12.load(text, depth)[1])


def parse_json(text: str, name: str, *, as_lines: bool = False) -> Document:
    """Parse JSON or JSON Lines. The text decides which, since many files are misnamed."""
    try:
        data = jsontext.loads(text) if text.strip() else None
    except ValueError as error:
        several = isinstance(error, json.JSONDecodeError) and error.msg == "Extra data"
        if (as_lines or several) and re.match(r"\s*[{\[].*[^\s,{\[]\s*(\n|$)", text):
            return _parse_json_lines(text, name)
        raise InvalidInput(_json_problem(Document(name, None, text), text, error)) from None
    if as_lines and isinstance(data, dict):
        return Document(name, [data], text, {(0,): 1})
    return Document(name, data, text, None, lambda depth: dict(_json_lines(text, depth)))


def _parse_json_lines(text: str, name: str) -> Document:
    rows: list[Json] = []
    lines: Lines = {}
    document = Document(name, rows, text, lines)
    problems: list[Problem] = []
    for number, line in enumerate(text.split("\n"), 1):
        if len(rows) > MAX_CASES or len(problems) > 100:
            if not problems:
                problems.append(document.problem(number, *too_many_cases()))
            break
        if line := line.strip().lstrip("\ufeff"):
            try:
                lines[(len(rows),)] = number
                rows.append(jsontext.loads(line))
            except ValueError as error:
                problems.append(_json_problem(document, line, error, number - 1))
    if problems:
        raise InvalidInput(*problems)
    return document


def _json_problem(document: Document, text: str, error: ValueError, above: int = 0) -> Problem:
    line, message, advice = 1, str(error), "mend the value"
    if isinstance(error, json.JSONDecodeError):
        line, message = error.lineno, f"{error.msg.removesuffix(' at')} at column {error.colno}"
        before, here = text[: error.pos].rstrip()[-1:], text[error.pos : error.pos + 1]
        if here == "`":
            advice = "remove the ``` lines around it"
        elif here == "\xa0":
            advice = "this line has no-break spaces: use plain ones"
        elif (before == "," and here in "]}") or (here == "," and "Extra" in error.msg):
            advice = "remove the trailing comma"
        elif here in ("/", "#"):
            advice = "JSON has no comments: remove it, or use a .yaml file"
        elif here in ("'", "“", "”"):
            advice = 'JSON needs plain double quotes: "'
        else:
            advice = "check the commas, quotes and brackets" if here else "the text is cut short"
    elif isinstance(error, jsontext.RepeatedKey):
        seen: set[JsonPath] = set()
        for path, number in _json_lines(text, MAX_DEPTH):
            if path in seen:
                line, advice = number, "remove one"
                break
            seen.add(path)
    elif word := _refused_word(text):
        line = text.count("\n", 0, word.start()) + 1
    return document.problem(above + line, f"this is not valid JSON: {message}", advice)


def _refused_word(text: str) -> re.Match[str] | None:
    """Find the first unquoted value that is not allowed, such as NaN or 1e999."""
    for token in _TOKEN.finditer(text):
        if token[0][0] in '"{}[],:':
            continue
        try:
            jsontext.loads(token[0])
        except ValueError:
            return token
    return None


def _json_lines(text: str, depth: int) -> Iterator[tuple[JsonPath, int]]:
    path: list[str | int] = []
    line, position, previous = 1, 0, ""
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token in ("]", "}"):
            del path[-1:]
        elif path and previous in ("[", "{", ",") and len(path) <= depth:
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else token[1:-1]
            line += text.count("\n", position, match.start())
            position = match.start()
            yield tuple(path), line
        if token in ("[", "{"):
            path.append(-1 if token == "[" else "")
        previous = token
