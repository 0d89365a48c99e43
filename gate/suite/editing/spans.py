"""Find where each key and value of a YAML or JSON text starts and ends."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import yaml

from gate.suite.formats import yaml12

_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[{}\[\]]|[^\s{}\[\],:"\ufeff]+')
_PROPERTIES = re.compile(r"(?:[&!][^\s,\[\]{}]*(?:\s|#.*)*)*")
_TAG = re.compile(r"![^\s,\[\]{}]* *")
_UP_TO_DASH = re.compile(r"(?:#.*|[^-#])*+")


class Form(Enum):
    SCALAR = auto()
    ALIAS = auto()
    FLOW = auto()  # in brackets
    BLOCK = auto()  # held together by indentation
    LINES = auto()  # the rows of JSON Lines


@dataclass(slots=True)
class Node:
    """A value as it is written. Its span leaves out its anchor and its tag."""

    form: Form
    start: int
    end: int
    style: str = ""  # of a scalar: a quote, `|`, `>` or nothing
    is_mapping: bool = False
    anchor: str = ""  # the one that it defines, or that an alias refers to
    tag: tuple[int, int] | None = None  # the span of a tag such as `!!int`
    is_shared: bool = False  # an alias refers to it
    entries: dict[str | int, "Entry"] = field(default_factory=dict)


@dataclass(slots=True)
class Entry:
    """A key with its value, or an item of a list with its dash."""

    start: int
    key: Node | None
    value: Node


@dataclass(frozen=True, slots=True)
class Splice:
    """Text that takes the place of a span."""

    start: int
    end: int
    text: str = ""


def spliced(text: str, splices: list[Splice]) -> str:
    """Make the splices. Insertions at one place keep their order."""
    pieces, position = [], 0
    for splice in sorted(splices, key=lambda splice: (splice.start, splice.end)):
        pieces += [text[position : splice.start], splice.text]
        position = max(position, splice.end)
    return "".join([*pieces, text[position:]])


def skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    """Return the position after whatever the pattern matches here."""
    match = pattern.match(text, position)
    return match.end() if match else position


def json_spans(text: str, *, as_lines: bool) -> Node:
    """Map valid JSON or JSON Lines."""
    tokens = _JSON_TOKEN.finditer(text)
    rows = [_json_node(token, tokens) for token in tokens]
    if len(rows) == 1 and not (as_lines and rows[0].is_mapping):
        return rows[0]
    root = Node(Form.LINES, 0, len(text))
    root.entries = {index: Entry(row.start, None, row) for index, row in enumerate(rows)}
    return root


def _json_node(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> Node:
    if first[0] not in ("{", "["):
        return Node(Form.SCALAR, *first.span())
    node = Node(Form.FLOW, *first.span(), is_mapping=first[0] == "{")
    for token in tokens:
        if token[0] in ("}", "]"):
            node.end = token.end()
            break
        if node.is_mapping:
            key, value = Node(Form.SCALAR, *token.span()), _json_node(next(tokens), tokens)
            node.entries[json.loads(token[0])] = Entry(key.start, key, value)
        else:
            node.entries[len(node.entries)] = Entry(token.start(), None, _json_node(token, tokens))
    return node


def yaml_spans(text: str) -> Node:
    """Map valid YAML."""
    events = yaml.parse(text, yaml12.PARSER)
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            return _YamlMapper(text, events).node(event)
    return Node(Form.SCALAR, len(text), len(text))


class _YamlMapper:
    def __init__(self, text: str, events: Iterator[Any]) -> None:
        self._text, self._events = text, events
        self._anchored: dict[str, Node] = {}

    def node(self, event: Any) -> Node:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.AliasEvent) and event.anchor:
            self._anchored[event.anchor].is_shared = True
            return Node(Form.ALIAS, start, end, anchor=event.anchor)
        if event.anchor or event.tag:
            start = skip(_PROPERTIES, self._text, start)
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(min(start, end), end, event.style or "")
        else:
            node = self._collection(event, start)
        if event.tag:
            tag = _TAG.search(self._text, event.start_mark.index)
            node.tag = tag.span() if tag else None
        if event.anchor:
            node.anchor = event.anchor
            self._anchored[event.anchor] = node
        return node

    def _scalar(self, start: int, end: int, style: str) -> Node:
        if style in ("|", ">"):
            written = self._text[start:end]
            # Blank lines after a block are part of its value only if its header says `+`.
            if "+" in written.split()[0]:
                end = start + len(written.removesuffix("\n"))
            else:
                end = start + len(written.rstrip(" \n"))
        return Node(Form.SCALAR, start, end, style)

    def _collection(self, opening: Any, start: int) -> Node:
        form = Form.FLOW if opening.flow_style else Form.BLOCK
        node = Node(form, start, start, is_mapping=isinstance(opening, yaml.MappingStartEvent))
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                if form is Form.FLOW and event.end_mark:
                    node.end = event.end_mark.index
                break
            begin = event.start_mark.index
            if node.is_mapping:
                key, value = self.node(event), self.node(next(self._events))
                node.entries[event.value] = Entry(begin, key, value)
            else:
                if form is Form.BLOCK:
                    begin = skip(_UP_TO_DASH, self._text, node.end)
                value = self.node(event)
                node.entries[len(node.entries)] = Entry(begin, None, value)
            node.end = value.end
        return node
