"""Turn changes to the data of YAML or JSON into the smallest changes to its text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from gate.core.chat import Json
from gate.suite.editing.edits import Change
from gate.suite.editing.spans import Entry, Form, Node, Splice, skip
from gate.suite.editing.spelling import Spelling

_BLANKS = re.compile(r"[ \t]*")
_GAP = re.compile(r"(?:\s|#.*)*")
_COLON_OR_DASH = re.compile(r"[ \t]*[-:](?:[ \t]+&\S+)?")
Additions = list[tuple[str | int, Json]]


@dataclass(frozen=True, slots=True)
class Splicer:
    text: str  # with Unix line ends
    spelling: Spelling

    def splices(self, node: Node, change: Change) -> Iterator[Splice]:
        """Yield the splices for what changes inside a mapping or a list."""
        added: Additions = []
        deleted = set()
        for key, inner in change.inside.items():
            entry = node.entries.get(key)
            if entry is None:
                if inner.replacement:
                    added.append((key, inner.replacement.value))
            elif inner.is_deleted:
                deleted.add(key)
            else:
                yield from self._changed(entry, inner, in_flow=node.form is not Form.BLOCK)
        if not node.is_mapping:
            added.sort(key=lambda pair: pair[0])
        if not added and not deleted:
            return
        if node.form is Form.FLOW:
            yield from self._reshaped_flow(node, deleted, added)
        else:
            yield from self._reshaped_block(node, deleted, added)

    def _changed(self, entry: Entry, change: Change, *, in_flow: bool) -> Iterator[Splice]:
        key, node = entry.key, entry.value
        if key and change.new_key is not None:
            name = self.spelling.inline(change.new_key, key.style, in_flow=in_flow)
            yield Splice(key.start, key.end, name)
        deletions = sum(1 for inner in change.inside.values() if inner.is_deleted)
        if change.replacement:
            yield from self._replaced(entry, change.replacement.value, in_flow)
        elif node.form is Form.BLOCK and deletions == len(node.entries) == len(change.inside):
            yield from self._replaced(entry, {} if node.is_mapping else [], in_flow)
        else:
            yield from self.splices(node, change)

    def _replaced(self, entry: Entry, value: Json, in_flow: bool) -> Iterator[Splice]:
        node = entry.value
        old = self.text[node.start : node.end]
        new = self.spelling.inline(value, node.style, in_flow=in_flow)
        if node.tag and node.form is Form.SCALAR:
            yield Splice(*node.tag)  # it may not fit the new value
        if node.style in ("|", ">"):
            new = self.spelling.block_scalar(value, old)
        elif node.form is Form.BLOCK:
            head = skip(_COLON_OR_DASH, self.text, entry.key.end if entry.key else entry.start)
            if self._line_end(head) < node.start:
                yield Splice(head, head, " " + new)
                yield Splice(self._line_start(node.start) - 1, self._line_end(node.end))
                return
        elif not old and self.text[node.start - 1] not in " \t":
            new = " " + new
        yield Splice(node.start, node.end, new)

    def _reshaped_block(
        self, node: Node, deleted: set[str | int], added: Additions
    ) -> Iterator[Splice]:
        entries = list(node.entries.values())
        margin = " " * (node.start - self._line_start(node.start))
        if node.form is Form.LINES:
            lines = [self.spelling.inline(value) for _, value in added]
        else:
            lines = [self.spelling.block_entry(key, value, margin) for key, value in added]
        end = self._line_end(entries[-1].value.end)
        leading = len(list(takewhile(deleted.__contains__, node.entries)))
        if leading == len(entries):
            yield Splice(node.start, end, f"\n{margin}".join(lines))
            return
        if leading:
            # The first entry may share its line with a dash, so what follows moves up to it.
            for entry in entries[:leading]:
                next_line = self._line_end(entry.value.end) + 1
                yield Splice(entry.start, skip(_BLANKS, self.text, next_line))
        for key, entry in list(node.entries.items())[leading:]:
            if key in deleted:
                yield Splice(self._line_start(entry.start) - 1, self._line_end(entry.value.end))
        if lines:
            yield Splice(end, end, "".join(f"\n{margin}{line}" for line in lines))

    def _reshaped_flow(
        self, node: Node, deleted: set[str | int], added: Additions
    ) -> Iterator[Splice]:
        entries = list(node.entries.values())
        kept = [entry for key, entry in node.entries.items() if key not in deleted]
        margin = self._margin(entries[-1]) if entries else None
        separator = self.spelling.comma if margin is None else f",\n{margin}"
        new = separator.join(self._flow_entry(key, value, margin) for key, value in added)
        if not kept:
            if new and entries:
                yield Splice(entries[0].start, entries[-1].value.end, new)
            else:
                yield Splice(node.start + 1, node.end - 1, new)
            return
        last, end = kept[-1].value.end, entries[-1].value.end
        for key, entry in node.entries.items():
            if key in deleted and entry.start < last:
                yield self._without_flow_entry(entry)
        rest_of_line = self.text[last : self._line_end(last)]
        if margin is None or not re.match(r"\s*,?\s*#", rest_of_line):
            yield Splice(last, end, separator + new if new else "")
            return
        # The last entry that stays has a comment, which must stay beside it.
        comma = self._comma_after(last)
        if new and comma is None:
            yield Splice(last, last, ",")
        elif not new and comma is not None and end > last and self._comma_after(end) is None:
            yield Splice(comma, comma + 1)
        line_end = self._line_end(last)
        if new:
            yield Splice(line_end, line_end, f"\n{margin}{new}")
        for entry in entries:
            if entry.start > last:
                yield self._without_flow_entry(entry)

    def _flow_entry(self, key: str | int, value: Json, margin: str | None) -> str:
        spelling = self.spelling
        written = spelling.inline(value)
        if spelling.is_json and margin is not None:
            written = spelling.spread(value, margin)
        return written if isinstance(key, int) else spelling.inline(key) + spelling.colon + written

    def _without_flow_entry(self, entry: Entry) -> Splice:
        comma = self._comma_after(entry.value.end)
        end = skip(_BLANKS, self.text, entry.value.end if comma is None else comma + 1)
        if self._margin(entry) is not None and self.text[end] in "#\n":
            return Splice(self._line_start(entry.start) - 1, self._line_end(end))
        return Splice(entry.start, end)

    def _comma_after(self, position: int) -> int | None:
        position = skip(_GAP, self.text, position)
        return position if self.text[position] == "," else None

    def _margin(self, entry: Entry) -> str | None:
        """Return the indentation of an entry that begins its line."""
        before = self.text[self._line_start(entry.start) : entry.start]
        return None if before.strip() else before

    def _line_start(self, position: int) -> int:
        return self.text.rfind("\n", 0, position) + 1

    def _line_end(self, position: int) -> int:
        end = self.text.find("\n", position)
        return len(self.text) if end == -1 else end
