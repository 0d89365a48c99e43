"""Edit the cases of a CSV or TSV file, cell by cell."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from operator import getitem

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.jsontext import JsonPath, equal
from gate.suite.editing.edits import Edit, NotEditable, RenameKey, SetValue, applied, gathered
from gate.suite.editing.spans import Splice, spliced
from gate.suite.editing.trees import TreeEditor
from gate.suite.formats.writing import expectation
from gate.suite.tables.cells import holds_objects, parsed
from gate.suite.tables.fields import field_named, fields_of
from gate.suite.tables.sheets import parse_sheet
from gate.suite.tables.text import read_table

_ONLY_CALLS = "in a table, only tools' names and the arguments of plain calls are edited"
_WORD = re.compile(r"(?:[\w.:/*?]|-(?!>))+")
_NAME = re.compile(r"""[^,;|\n\s'"\[\]](?:[^,;|\n]*[^,;|\n\s'"\[\]])?""")


class TableEditor:
    """Plans edits to one sheet, which has Unix line ends. Paths are those of its parsed cases."""

    def __init__(self, text: str, name: str) -> None:
        self._text = text
        self.document = parse_sheet(text, name)
        table = read_table(text, name, field_named)
        self._separator, (_, header) = table.separator, table.header
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        edge = re.escape(self._separator)
        self._cell = re.compile(rf' *("(?:[^"]|"")*+"|[^{edge}\n]*?) *(?={edge}|\n|\Z)')
        found = fields_of(dict.fromkeys(header, ""), {}).keys
        self._columns = {ours: header.index(keys[0]) for ours, keys in found.items()}

    def check(self, edit: Edit) -> None:
        """Raise `NotEditable` if no cell can hold what the edit writes."""
        path = edit.path
        row = self._row(path[0])
        calls_cell = row.get("expected_tool")
        if path[1:2] != ("forbid",) and calls_cell and holds_objects(_content(calls_cell[1])):
            raise NotEditable("this row holds its calls as objects in one cell", path)
        if _sets_a_name(edit) and ("turns" not in row or not row["turns"][1]):
            return
        renames_a_column = isinstance(edit, RenameKey) and len(path) < 4
        if path[1:2] != ("expect",) or renames_a_column or "expected_tool" not in row:
            raise NotEditable(_ONLY_CALLS, path)
        _calls(self.document.data[path[0]].get("expect"), path)
        written: Json = edit.value if isinstance(edit, SetValue) else None
        for part in reversed(path[2:]):
            written = [written] if isinstance(part, int) else {part: written}
        calls = _calls(written, path)
        if "expected_args" not in self._columns and any(call.get("arguments") for call in calls):
            raise NotEditable("the table has no `expected_args` column", path)

    def splices(self, edits: Sequence[Edit]) -> list[Splice]:
        names: dict[str | int, dict[str, str]] = {}
        for edit in edits:
            self.check(edit)
            in_row = names.setdefault(edit.path[0], {})
            if isinstance(edit, SetValue) and _sets_a_name(edit):
                with suppress(LookupError):  # a case that expected no call has no name yet
                    in_row[reduce(getitem, edit.path, self.document.data)] = edit.value
        wanted = self._wanted(edits)
        return [s for at in names for s in self._changes(at, wanted[int(at)], names[at])]

    def holds(self, text: str, edits: Sequence[Edit]) -> bool:
        """Say whether `text` holds exactly the old cases with the edits applied."""
        return equal(parse_sheet(text, self.document.name).data, self._wanted(edits))

    def _wanted(self, edits: Sequence[Edit]) -> list[JsonObject]:
        """Apply the edits, and spell each plain `expect` as a row is read."""
        return [
            case | {"expect": expectation(_calls(case["expect"]))} if _is_plain(case) else case
            for case in applied(self.document.data, gathered(edits))
        ]

    def _changes(
        self, index: str | int, case: JsonObject, names: dict[str, str]
    ) -> Iterator[Splice]:
        row, before = self._row(index), self.document.data[index]
        is_plain = _is_plain(before) and _is_plain(case) and "expected_tool" in row
        for ours in ("forbid",) if is_plain else ("forbid", "expected_tool", "acceptable_tools"):
            if cell := row.get(ours):
                renamed = _WORD.sub(lambda word: names.get(word[0], word[0]), _content(cell[1]))
                yield from self._written(cell, renamed)
        if not is_plain:
            return
        old, new, cell = _calls(before["expect"]), _calls(case["expect"]), row["expected_tool"]
        yield from self._written(cell, _names_cell(_content(cell[1]), _names(old), _names(new)))
        if given := row.get("expected_args"):
            yield from self._written(given, _arguments_cell(_content(given[1]), old, new))
        elif "expected_args" in self._columns and (content := _arguments_cell("", old, new)):
            cells = self._cells(index)
            padding = self._separator * (self._columns["expected_args"] + 1 - len(cells))
            yield Splice(cells[-1].end(), cells[-1].end(), padding + _quoted(content))

    def _row(self, index: str | int) -> dict[str, re.Match[str]]:
        cells = self._cells(index)
        return {ours: cells[at] for ours, at in self._columns.items() if at < len(cells)}

    def _cells(self, index: str | int) -> list[re.Match[str]]:
        cells, position = [], self._line_starts[self.document.line((index,)) - 1]
        while cell := self._cell.match(self._text, position):
            cells.append(cell)
            if not self._text.startswith(self._separator, cell.end()):
                break
            position = cell.end() + 1
        return cells

    def _written(self, cell: re.Match[str], content: str) -> Iterator[Splice]:
        old = cell[1]
        if content == _content(old):
            return
        has_new_quotes = '"' in content and '"' not in old
        if old.startswith('"') or has_new_quotes or self._separator in content or "\n" in content:
            content = _quoted(content)
        yield Splice(*cell.span(1), content)


def _content(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if cell.startswith('"') else cell.strip()


def _quoted(content: str) -> str:
    return '"' + content.replace('"', '""') + '"'


def _sets_a_name(edit: Edit) -> bool:
    path = edit.path
    is_tool = path[-1] == "tool" and "arguments" not in path
    return isinstance(edit, SetValue) and (is_tool or (path[1:2] == ("forbid",) and len(path) == 3))


def _is_plain(case: JsonObject) -> bool:
    """Say whether a case expects nothing but tools and their arguments."""
    try:
        _calls(case.get("expect"))
    except NotEditable:
        return False
    return True


def _calls(expect: Json, path: JsonPath = ()) -> list[JsonObject]:
    """List the calls of an `expect`, or of the part of one that an edit writes."""
    if not isinstance(expect, dict):
        raise NotEditable(_ONLY_CALLS, path)
    single = {key: value for key, value in expect.items() if key not in ("calls", "no_call")}
    calls = [call for call in [single, *(expect.get("calls") or ())] if call]
    if any(call.keys() - {"tool", "arguments"} for call in calls):
        raise NotEditable(_ONLY_CALLS, path)
    return calls


def _names(calls: list[JsonObject]) -> list[str]:
    return [call.get("tool", "") for call in calls]


def _names_cell(cell: str, old: list[str], new: list[str]) -> str:
    if old == new:
        return cell
    found = list(_NAME.finditer(cell))
    if len(found) == len(new):
        pairs = zip(found, new, strict=True)
        return spliced(cell, [Splice(*match.span(), name) for match, name in pairs])
    if not found or not new:
        return ", ".join(new) or "none"
    before, after = cell[: found[0].start()], cell[found[-1].end() :]
    quote = before.strip("[ ")
    between = cell[found[0].end() : found[1].start()] if found[1:] else f"{quote}, {quote}"
    return before + between.join(new) + after


def _arguments_cell(cell: str, old: list[JsonObject], new: list[JsonObject]) -> str:
    """Write the calls' arguments in the shape and the notation that the cell has."""
    before = parsed(cell, "the arguments") if cell else None
    arguments = [call.get("arguments") or {} for call in new]
    if not any(arguments):
        return "" if before else cell
    value: Json = arguments
    is_by_name = isinstance(before, dict) and len(old) > 1
    if len(new) == 1 and not isinstance(before, list):
        value = arguments[0]
    elif is_by_name and len(set(_names(new))) == len(new) > 1:
        value = _by_name(before, _names(old), dict(zip(_names(new), arguments, strict=True)))
    if equal(before, value):
        return cell
    if not before:
        return jsontext.dumps(value)
    try:
        jsontext.loads(cell)
    except ValueError:
        return repr(value)  # a data frame wrote this cell
    editor = TreeEditor(f"[{cell}]", "cell.json")
    return spliced(f"[{cell}]", editor.splices([SetValue((0,), value)]))[1:-1]


def _by_name(before: Json, old_names: list[str], arguments: JsonObject) -> JsonObject:
    """Key the arguments by tool, in the order that the cell had."""
    successors = dict(zip(old_names, arguments, strict=False))
    kept = {successors[name]: arguments[successors[name]] for name in before if name in successors}
    return kept | {name: value for name, value in arguments.items() if value}
