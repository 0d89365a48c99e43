"""Edit YAML, JSON and JSON Lines."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from gate.core.chat import Json
from gate.core.jsontext import JsonPath, equal, path_text
from gate.suite.editing.edits import (
    Edit,
    NotEditable,
    RenameKey,
    SetValue,
    applied,
    differences,
    gathered,
)
from gate.suite.editing.spans import Form, Node, Splice, json_spans, yaml_spans
from gate.suite.editing.spelling import spelling_of
from gate.suite.editing.splicing import Splicer
from gate.suite.formats.document import parse_document

_MERGE = "<<"


class TreeEditor:
    """Plans edits to one text, which has Unix line ends."""

    def __init__(self, text: str, name: str) -> None:
        suffix = Path(name).suffix.lower()
        is_json = suffix in (".json", ".jsonl", ".ndjson")
        self.document = parse_document(text, name)
        self._root = json_spans(text, as_lines=suffix != ".json") if is_json else yaml_spans(text)
        self._splicer = Splicer(text, spelling_of(text, is_json=is_json))

    def check(self, edit: Edit) -> None:
        """Raise `NotEditable` if the edit would reach further than the place that it names."""
        try:
            for part in self._narrowed(edit):
                self._check(part)
        except NotEditable as error:
            raise NotEditable(str(error), edit.path) from None

    def splices(self, edits: Sequence[Edit]) -> list[Splice]:
        for edit in edits:
            self.check(edit)
        small = [part for edit in edits for part in self._narrowed(edit)]
        return list(self._splicer.splices(self._root, gathered(small)))

    def holds(self, text: str, edits: Sequence[Edit]) -> bool:
        """Say whether `text` holds exactly the old data with the edits applied."""
        wanted = applied(self.document.data, gathered(edits))
        return equal(parse_document(text, self.document.name).data, wanted)

    def _narrowed(self, edit: Edit) -> list[Edit]:
        """Split the replacement of a mapping or a list, so that what stays keeps its bytes."""
        if not isinstance(edit, SetValue):
            return [edit]
        try:
            parts = list(differences(self._value(edit.path), edit.value, edit.path))
            for part in parts:
                self._check(part)
        except (LookupError, TypeError, NotEditable):
            return [edit]
        return parts

    def _value(self, path: JsonPath) -> Json:
        value = self.document.data
        for part in path:
            value = value[part]
        return value

    def _check(self, edit: Edit) -> None:
        if not edit.path:
            raise NotEditable("it is the whole file")
        node, data = self._root, self.document.data
        *parents, last = edit.path
        for part in parents:
            _require_own(node)
            _require_written(node, data, part, edit.path)
            node, data = node.entries[part].value, data[part]
        _require_own(node)
        if isinstance(edit, SetValue) and _is_addition(data, last):
            return
        _require_written(node, data, last, edit.path)
        if not isinstance(edit, SetValue) and _MERGE in node.entries:
            merged = node.entries[_MERGE].value
            if last in self._merged_keys(merged):
                raise NotEditable("a merge key (`<<`) would bring another value in its place")
        if isinstance(edit, RenameKey):
            if not node.is_mapping:
                raise NotEditable("an item of a list has no key")
            return
        value = node.entries[last].value
        _require_own(value)
        for inner in _walk(value):
            if inner.is_shared:
                raise NotEditable(f"it holds the anchor &{inner.anchor}, which is used elsewhere")

    def _merged_keys(self, node: Node) -> set[str | int]:
        if node.form is Form.ALIAS:
            anchored = (n for n in _walk(self._root) if n.is_shared and n.anchor == node.anchor)
            sources = list(anchored)
        else:
            sources = [
                entry.value
                for key, entry in node.entries.items()
                if key == _MERGE or not node.is_mapping
            ]
        earlier = [source for source in sources if source.end <= node.end]
        return set(node.entries).union(*map(self._merged_keys, earlier))


def _is_addition(data: Json, key: str | int) -> bool:
    if isinstance(data, dict):
        return isinstance(key, str) and key not in data
    return isinstance(data, list) and isinstance(key, int) and key >= len(data)


def _require_own(node: Node) -> None:
    if node.form is Form.ALIAS:
        raise NotEditable(f"it comes from the alias *{node.anchor}")
    if node.is_shared:
        raise NotEditable(f"it is under the anchor &{node.anchor}, which is used elsewhere")


def _require_written(node: Node, data: Json, key: str | int, path: JsonPath) -> None:
    if key in node.entries:
        return
    if isinstance(data, dict) and key in data:
        raise NotEditable("it comes from a merge key (`<<`)")
    raise NotEditable(f"there is no `{path_text(path)}`")


def _walk(node: Node) -> Iterator[Node]:
    yield node
    for entry in node.entries.values():
        yield from _walk(entry.value)
