"""YAML 1.2 as JSON values, built from the parser's events.

PyYAML's own loader speaks YAML 1.1, where `no` is false and `12:30` is 750; it also lets a repeated
key win in silence, and recurses without a limit.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import yaml

from gate.core.chat import Json
from gate.core.jsontext import MAX_DEPTH, JsonPath

MAX_ALIASED_NODES = 1_000_000
MAX_CASES = 100_000
PARSER: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS: dict[str, Json] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# No leading zero or plus: 02134 and +15551234567 are a postcode and a phone number.
_NUMBER = re.compile(r"-?(?:(?:0|[1-9][0-9]*)(\.[0-9]*)?|(\.[0-9]+))([eE][-+]?[0-9]+)?")
_RADIX = re.compile(r"0x[0-9a-fA-F]{1,15}|0o[0-7]{1,20}")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF|nan|NaN|NAN)")
_CORE_TAGS = {f"tag:yaml.org,2002:{t}" for t in ("int", "float", "bool", "null", "map", "seq")}
_TEXT_TAGS = {"!", "tag:yaml.org,2002:str"}


class YamlError(ValueError):
    def __init__(self, message: str, line: int, help: str = "") -> None:
        super().__init__(message)
        self.line, self.help = line, help


def too_many_cases() -> tuple[str, str]:
    return f"there are more than {MAX_CASES:,} cases", "split them between several configs"


def scalar(text: str) -> Json:
    """The value of unquoted text."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "-.0123456789" or len(text) > 400:
        return text
    if number := _NUMBER.fullmatch(text):
        value = float(text) if number.lastindex else int(text)
        return value if isinstance(value, int) or math.isfinite(value) else text
    return int(text, 0) if _RADIX.fullmatch(text) else text


def load(text: str, line_depth: int) -> tuple[Json, dict[JsonPath, int]]:
    """The value, and the line of each path that has at most `line_depth` parts."""
    builder = _Builder(line_depth)
    try:
        for event in yaml.parse(text, PARSER):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise YamlError("the file holds a control character", line, "remove it") from None
    return builder.root, builder.lines


def _explained(error: yaml.MarkedYAMLError, text: str) -> YamlError:
    mark = error.problem_mark or error.context_mark
    if error.context_mark and re.search("quoted|simple key|flow", error.context or ""):
        mark = error.context_mark
    lines = text.split("\n")
    line = min(mark.line + 1 if mark else 1, len(lines))
    if re.match(r" *\t", lines[line - 1]):
        advice = "indent with spaces, not tabs"
    elif re.search(r"(?m)(^ *|:)\xa0", "\n".join(lines[max(0, line - 2) : line])):
        advice = "there is a no-break space here or just above: use a plain one"
    elif lines[line - 1].startswith("```"):
        advice = "remove the ``` lines around it"
    elif "escape" in (error.problem or ""):
        advice = "put text with backslashes in single quotes"
    else:
        advice = "check the indentation, and put quotes around text that holds `: `, `#` or `{`"
    return YamlError(f"this is not valid YAML: {error.problem}", line, advice)


@dataclass(slots=True)
class _Open:
    """A mapping or list whose end has not come yet."""

    value: Any
    path: JsonPath
    anchor: str | None
    nodes_before: int
    height: int = 1
    key: str | None = None
    merges: list[Json] = field(default_factory=list)


class _Builder:
    def __init__(self, line_depth: int) -> None:
        self.root: Json = None
        self.lines: dict[JsonPath, int] = {}
        self._line_depth = line_depth
        self._stack: list[_Open] = []
        self._anchors: dict[str, tuple[Json, int, int]] = {}
        self._nodes = self._aliased = 0

    def take(self, event: Any) -> None:
        kind, line = type(event), event.start_mark.line + 1
        top = self._stack[-1] if self._stack else None
        if kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            self._close(line)
        elif top and top.key is None and type(top.value) is dict:
            self._take_key(top, event, line)
        elif kind is yaml.ScalarEvent:
            value = self._scalar(event, line)
            if top or value is not None:
                self._begin(line)
                self._finish(value, event.anchor, 1, 0)
        elif kind is yaml.AliasEvent:
            self._take_alias(event.anchor, line)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            _check_tag(event.tag, line)
            _check_depth(len(self._stack) + 1, line)
            empty: Json = {} if kind is yaml.MappingStartEvent else []
            self._stack.append(_Open(empty, self._begin(line), event.anchor, self._nodes))

    def _take_key(self, top: _Open, event: Any, line: int) -> None:
        if type(event) is not yaml.ScalarEvent:
            raise YamlError("a key must be text", line, 'put a variable in quotes: "{{name}}"')
        if event.value in top.value:
            raise YamlError(f"the key `{event.value}` appears twice", line, "remove one")
        top.key = event.value
        if len(top.path) < self._line_depth:
            self.lines[(*top.path, event.value)] = line

    def _scalar(self, event: Any, line: int) -> Json:
        _check_tag(event.tag, line)
        if event.tag in _TEXT_TAGS or (event.style and not event.tag):
            return event.value
        if event.value[-4:-3] == "." and _NOT_FINITE.fullmatch(event.value):
            raise YamlError(f"{event.value} is not a JSON number", line, "put it in quotes")
        return scalar(event.value)

    def _take_alias(self, anchor: str, line: int) -> None:
        if anchor not in self._anchors:
            advice = "define the anchor above, or put text that starts with * in quotes"
            raise YamlError(f"the alias *{anchor} has no finished anchor", line, advice)
        value, nodes, height = self._anchors[anchor]
        self._aliased += nodes
        if self._aliased > MAX_ALIASED_NODES:
            message = "aliases expand to more than a million nodes"
            raise YamlError(message, line, "use fewer aliases, or defaults at the top of the file")
        _check_depth(len(self._stack) + height, line)
        self._begin(line)
        self._nodes += nodes - 1
        self._finish(value, None, nodes, height)

    def _begin(self, line: int) -> JsonPath:
        self._nodes += 1
        if not self._stack:
            if self.root is not None:
                message = "the file holds more than one YAML document"
                raise YamlError(message, line, "remove the `---` line, or split the file")
            return ()
        top = self._stack[-1]
        path = (*top.path, len(top.value) if top.key is None else top.key)
        if top.key is None and len(path) <= self._line_depth:
            self.lines[path] = line
            if len(top.value) >= MAX_CASES and top.path in ((), ("cases",), ("tests",)):
                message, advice = too_many_cases()
                raise YamlError(message, line, advice)
        return path

    def _close(self, line: int) -> None:
        done = self._stack.pop()
        for merged in done.merges:
            if not isinstance(merged, dict):
                raise YamlError("`<<` merges mappings only", line, "give it an alias of a mapping")
            for key, value in merged.items():
                done.value.setdefault(key, value)
        self._finish(done.value, done.anchor, self._nodes - done.nodes_before, done.height)

    def _finish(self, value: Json, anchor: str | None, nodes: int, height: int) -> None:
        if anchor:
            self._anchors[anchor] = (value, nodes, height)
        if not self._stack:
            self.root = value
            return
        top = self._stack[-1]
        top.height = max(top.height, height + 1)
        if top.key is None:
            top.value.append(value)
        elif top.key == "<<":
            top.merges += value if isinstance(value, list) else [value]
        else:
            top.value[top.key] = value
        top.key = None


def _check_tag(tag: str | None, line: int) -> None:
    if tag and tag not in _CORE_TAGS and tag not in _TEXT_TAGS:
        raise YamlError(f"the tag {tag} is not supported", line, "put the value in quotes")


def _check_depth(depth: int, line: int) -> None:
    if depth > MAX_DEPTH:
        raise YamlError(f"this is nested more than {MAX_DEPTH} deep", line, "flatten it")


def cut_by_comments(text: str) -> Iterator[tuple[str, int]]:
    """Give the key and line of each unquoted value that ends at a `#` with no space after it."""
    if not re.search(r"\S #[^\s#]", text):  # spares most files a second reading
        return
    lines, key = re.split("\r\n|[\n\r\x85\u2028\u2029]", text), ""
    for previous, token in pairwise(yaml.scan(text, PARSER)):
        if not isinstance(token, yaml.ScalarToken):
            continue
        end = token.end_mark
        if isinstance(previous, yaml.KeyToken):
            key = token.value
        elif token.plain and re.match(r" #[^\s#]", lines[end.line][end.column :]):
            yield key, end.line + 1
