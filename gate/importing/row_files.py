"""Read the rows of a CSV file or a workbook, so that a bad row loses only itself."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from gate.core.chat import JsonObject
from gate.core.errors import InvalidInput, Problem
from gate.core.figures import listed
from gate.importing.gathering import Gathering, Unusable
from gate.suite.columns import USUAL, named_cells
from gate.suite.formats.document import Document, Location
from gate.suite.formats.tables import Row, Table, read_table
from gate.suite.formats.workbooks import is_workbook, read_workbook
from gate.suite.formats.yaml12 import MAX_CASES, too_many_cases
from gate.system.files import display

Record = tuple[JsonObject | Unusable, Location]


def is_table(path: Path, gathering: Gathering) -> bool:
    if path.suffix.lower() == ".txt":  # as Excel names a table with tabs
        text = gathering.loading.files.text(path)
        return not re.match(r"\s*([\[{#-]|\w+:\s)", text)
    return path.suffix.lower() in (".csv", ".tsv") or is_workbook(path)


def read_rows(path: Path, gathering: Gathering, is_known: Callable[[str], bool]) -> list[Record]:
    return [row for rows in read_tables(path, gathering, is_known) for row in rows]


def read_tables(
    path: Path, gathering: Gathering, is_known: Callable[[str], bool]
) -> list[list[Record]]:
    """Return each table's rows by their columns' names. `is_known` helps to find the header."""

    def weigh(cells: list[str]) -> int:
        short_names = [cell for cell in cells if re.fullmatch(r"[\w .:-]{1,40}", cell)]
        return 100 * len(set(filter(is_known, cells))) + len(short_names)

    name, files = display(path), gathering.loading.files
    if not is_workbook(path):
        text = files.text(path)
        header, rows = read_table(text, name, weigh, USUAL)
        whole = _without_a_cut_row(rows, len(header[1]), text, name, gathering)
        return [list(_records(Table(header, whole), path))]
    sheets = [sheet for sheet in read_workbook(path, files) if sheet.rows]
    visible = [sheet.table(weigh) for sheet in sheets if not sheet.is_hidden]
    tables = [table for table in visible if any(map(is_known, table.header[1]))] or visible
    for sheet in sheets:
        if all(table.sheet != sheet.title for table in tables):
            why = "is hidden" if sheet.is_hidden else "has no known column"
            gathering.lose(
                Location(Document(name, None)), f"the sheet `{sheet.title}`, which {why}"
            )
    return [list(_records(table, path)) for table in tables]


def _without_a_cut_row(
    rows: Iterator[Row], width: int, text: str, name: str, gathering: Gathering
) -> Iterator[Row]:
    """Skip a last line that ends inside quotes, or at a separator before its last column."""
    last_line = text.rstrip().count("\n") + 1
    place = Location(Document(name, None, lines={(0,): last_line}), (0,))
    try:
        for line, cells in rows:
            stops_early = len(cells) < width and not cells[-1] and not text.endswith("\n")
            if line == last_line and stops_early:
                gathering.skip(place, "this row is cut short")
            else:
                yield line, cells
    except InvalidInput as error:
        if error.problems[0].line != last_line:
            raise
        gathering.skip(place, error.problems[0].message, error.problems[0].help)


def _records(table: Table, path: Path) -> Iterator[Record]:
    name, (top, header) = display(path), table.header
    if repeated := [column for column, uses in Counter(header).items() if column and uses > 1]:
        message = table.placed(f"more than one column is named {listed(repeated)}")
        raise InvalidInput(Problem(message, "rename all but one", name, top))
    if not header[0]:
        header = ["index", *header[1:]]  # a data frame saves its row numbers under no name
    lines: dict[tuple[str | int, ...], int] = {}
    document = Document(name, None, "", lines, folder=path.parent)
    for index, (line, cells) in enumerate(table.rows):
        if index >= MAX_CASES:
            raise InvalidInput(document.problem(line, *too_many_cases()))
        lines[(index,)] = line
        try:
            table.require_values(line)
            yield named_cells(header, cells), Location(document, (index,))
        except InvalidInput as error:
            yield Unusable(table.placed(error.problems[0].message)), Location(document, (index,))
