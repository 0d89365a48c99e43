"""Read the rows of a CSV file or a workbook as records, by their columns' names."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gate.core.chat import JsonObject
from gate.core.errors import InvalidInput, Problem
from gate.core.figures import listed
from gate.suite.checking import Loading
from gate.suite.formats.document import Document, Location
from gate.suite.formats.yaml12 import MAX_CASES, too_many_cases
from gate.suite.tables.text import FieldOf, Table, is_text_table, read_table
from gate.suite.tables.workbooks import is_workbook, read_workbook
from gate.system.files import Files, display


class Unusable(Exception):
    """One entry cannot become a case. The others still can."""


@dataclass(slots=True, kw_only=True)
class Reading:
    """A dataset must be graded as it is written, so any loss is an error. An import goes on."""

    loading: Loading = field(default_factory=lambda: Loading(Files()))

    def skip(self, location: Location, why: str, help: str = "") -> None:
        self.loading.error(location, f"this row cannot be read: {why}", help)

    def lose(self, location: Location, what: str) -> None:
        self.loading.error(location, f"this would not be checked: {what}", "mend it, or remove it")

    def leave_out(self, location: Location, why: str, help: str) -> None:
        """Pass over a row that was never meant as a case."""
        self.loading.notice(location, f"this row is left out: {why}", help)


Record = tuple[JsonObject, Location]


class Sheet(Document):
    """One table of a file. Its problems name the sheet, where the file has several."""

    def __init__(self, table: Table, path: Path) -> None:
        super().__init__(display(path), None, table.text, folder=path.parent)
        self.table = table
        self.top = Location(self, (table.header[0],))

    def line(self, path: tuple[str | int, ...]) -> int:
        return int(path[0]) if path else self.table.header[0]

    def problem(self, line: int, message: str, help: str = "") -> Problem:
        title = self.table.sheet
        return super().problem(
            line, f"in the sheet `{title}`, {message}" if title else message, help
        )

    def records(self, reading: Reading) -> Iterator[Record]:
        _, header = self.table.header
        if repeated := [column for column, uses in Counter(header).items() if column and uses > 1]:
            message = f"more than one column is named {listed(repeated)}"
            raise InvalidInput(self.top.problem(message, "rename all but one"))
        columns = [header[0] or "index", *header[1:]]  # a data frame's row numbers have no name
        for count, (line, cells) in enumerate(self.table.rows):
            location = Location(self, (line,))
            if count >= MAX_CASES:
                raise InvalidInput(location.problem(*too_many_cases()))
            row = dict(zip(columns, cells, strict=False))
            if fault := self.table.faults.get(line):
                reading.skip(location, fault.message, fault.help)
            elif any(cell for at, cell in enumerate(cells) if not any(columns[at : at + 1])):
                advice = "name its column, or put quotes around the cell that holds the separator"
                reading.skip(location, "a cell has no column", advice)
            elif cells != header:
                yield {column: cell for column, cell in row.items() if column}, location


def is_table(path: Path) -> bool:
    return is_text_table(path) or is_workbook(path)


def read_records(path: Path, reading: Reading, field_of: FieldOf) -> list[Record]:
    sheets = read_sheets(path, reading, field_of, lambda column: bool(field_of(column)))
    return [record for sheet in sheets for record in sheet.records(reading)]


def read_sheets(
    path: Path, reading: Reading, field_of: FieldOf, marks_cases: Callable[[str], bool]
) -> list[Sheet]:
    """Return a file's tables. In a workbook, those with no column that marks cases are notes."""
    name, loading = display(path), reading.loading
    if not is_workbook(path):
        return [Sheet(read_table(loading.files.text(path), name, field_of), path)]
    filled = [sheet for sheet in read_workbook(path, loading.files) if sheet.rows]
    visible = [sheet.table(field_of) for sheet in filled if not sheet.is_hidden]
    if not visible:
        raise InvalidInput(Problem("no visible sheet has a row", "add a header and a case", name))
    tables = [table for table in visible if any(map(marks_cases, table.header[1]))] or visible
    for sheet in filled:
        if all(table.sheet != sheet.title for table in tables):
            why = "it is hidden" if sheet.is_hidden else "it has no header of cases"
            message = f"the sheet `{sheet.title}` is not read, since {why}"
            loading.notices.append(Problem(message, "", name))
    return [Sheet(table, path) for table in tables]
