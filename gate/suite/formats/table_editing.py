"""Edit the cases of a CSV or TSV file, cell by cell."""

import re
from collections.abc import Iterator, Sequence

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.jsontext import JsonPath, equal
from gate.suite import columns
from gate.suite.cells import holds_objects
from gate.suite.formats.edits import Edit, NotEditable, RenameKey, SetValue, applied, gathered
from gate.suite.formats.spans import Splice, spliced
from gate.suite.formats.tables import find_header
from gate.suite.formats.tree_editing import TreeEditor
from gate.suite.formats.writing import expectation

_ONLY_CALLS = "a table holds only a case's tools and their arguments"
_NAME = re.compile(r"""[^,;|\n\s'"\[\]](?:[^,;|\n]*[^,;|\n\s'"\[\]])?""")


class TableEditor:
    """Plans edits to one sheet, which has Unix line ends. Paths are those of its parsed cases."""

    def __init__(self, text: str, name: str) -> None:
        self._text = text
        self.document = columns.read_sheet(text, name)
        top, self._separator = find_header(text, name, columns.known_columns, columns.USUAL)
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        edge = re.escape(self._separator)
        self._cell = re.compile(rf' *("(?:[^"]|"")*+"|[^{edge}\n]*?) *(?={edge}|\n|\Z)')
        header = [_content(cell[1]) for cell in self._cells(top)]
        self._columns = {columns.role_of(column): at for at, column in enumerate(header)}

    def check(self, edit: Edit) -> None:
        """Raise `NotEditable` if no cell can hold what the edit writes."""
        path = edit.path
        renames_a_column = isinstance(edit, RenameKey) and len(path) < 4
        if path[1:2] != ("expect",) or renames_a_column:
            raise NotEditable(_ONLY_CALLS, path)
        row = self._cells(self.document.line(path[:1]))
        if holds_objects(_content(row[self._columns["tool"]][1])):
            raise NotEditable("this row holds its calls as objects in one cell", path)
        written: Json = edit.value if isinstance(edit, SetValue) else None
        for part in reversed(path[2:]):
            written = [written] if isinstance(part, int) else {part: written}
        calls = _calls(written, path)
        if "arguments" not in self._columns and any(call.get("arguments") for call in calls):
            raise NotEditable("the table has no `expected_args` column", path)

    def splices(self, edits: Sequence[Edit]) -> list[Splice]:
        for edit in edits:
            self.check(edit)
        return [
            splice
            for index, (old, new) in enumerate(
                zip(self.document.data, self._wanted(edits), strict=True)
            )
            if not equal(old, new)
            for splice in self._row(index, _calls(old["expect"]), _calls(new["expect"]))
        ]

    def holds(self, text: str, edits: Sequence[Edit]) -> bool:
        """Say whether `text` holds exactly the old cases with the edits applied."""
        return equal(columns.read_sheet(text, self.document.name).data, self._wanted(edits))

    def _wanted(self, edits: Sequence[Edit]) -> list[JsonObject]:
        """Apply the edits, and spell each `expect` as a row is read."""
        cases = applied(self.document.data, gathered(edits))
        return [
            case | {"expect": expectation(_calls(case.get("expect"), (index,)))}
            for index, case in enumerate(cases)
        ]

    def _row(self, index: int, old: list[JsonObject], new: list[JsonObject]) -> Iterator[Splice]:
        cells = self._cells(self.document.line((index,)))
        cell = cells[self._columns["tool"]]
        yield from self._written(cell, _names_cell(_content(cell[1]), _names(old), _names(new)))
        at = self._columns.get("arguments")
        if at is None:
            return
        if at < len(cells):
            yield from self._written(cells[at], _arguments_cell(_content(cells[at][1]), old, new))
        elif content := _arguments_cell("", old, new):
            padding = self._separator * (at + 1 - len(cells))
            yield Splice(cells[-1].end(), cells[-1].end(), padding + _quoted(content))

    def _cells(self, line: int) -> list[re.Match[str]]:
        cells, position = [], self._line_starts[line - 1]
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
        return ", ".join(new)
    before, after = cell[: found[0].start()], cell[found[-1].end() :]
    quote = before.strip("[ ")
    between = cell[found[0].end() : found[1].start()] if found[1:] else f"{quote}, {quote}"
    return before + between.join(new) + after


def _arguments_cell(cell: str, old: list[JsonObject], new: list[JsonObject]) -> str:
    """Write the calls' arguments in the shape and the notation that the cell has."""
    before = columns.parsed_arguments(cell) if cell else None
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
