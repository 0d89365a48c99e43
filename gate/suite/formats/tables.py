"""Rows of cells from CSV or TSV, however a spreadsheet or a person saved them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from gate.core.errors import InvalidInput, Problem

_SEPARATORS = ",;\t|"
MOST_ABOVE_HEADER = 50
Row = tuple[int, list[str]]  # its first line, and its cells


@dataclass(frozen=True, slots=True)
class Table:
    """The header and the later rows of a CSV file, or of one sheet of a workbook."""

    header: Row
    rows: Iterable[Row]
    sheet: str = ""
    unknown: dict[int, str] = field(default_factory=dict)  # by row, a cell that has no value

    def placed(self, message: str) -> str:
        return f"in the sheet `{self.sheet}`, {message}" if self.sheet else message

    def require_values(self, line: int) -> None:
        """Raise if a cell of this row is in error, since it must not pass for an empty one."""
        if line in self.unknown:
            message = f"cell {self.unknown[line]} holds an error or a formula with no saved value"
            advice = "open the workbook, mend the cell, and save it"
            raise InvalidInput(Problem(message, advice))


def read_table(
    text: str, name: str, weigh: Callable[[list[str]], int], columns: str
) -> tuple[Row, Iterator[Row]]:
    """Return the header and the later rows. The row that `weigh` rates best is the header."""
    line, separator = find_header(text, name, weigh, columns)
    # Blank the lines above the header, so that the rest keep their numbers.
    above = line - 1
    rows = _rows("\n" * above + text.split("\n", above)[-1], name, separator, strict=True)
    header = next(rows)
    return header, (row for row in rows if row[1] != header[1])


def find_header(
    text: str, name: str, weigh: Callable[[list[str]], int], columns: str
) -> tuple[int, str]:
    """Return the header's line, and the sign that separates cells."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    opening = text[:65_536]
    found = [
        (weigh(cells), -line, separator)
        for separator in _SEPARATORS
        for line, cells in islice(_rows(opening, name, separator, strict=False), MOST_ABOVE_HEADER)
    ]
    weight, negated_line, separator = max(found, default=(0, 0, ","))
    if not weight:
        raise InvalidInput(
            Problem("no row here is a header", f"name the columns: {columns}", name, 1)
        )
    return -negated_line, separator


def _rows(text: str, name: str, separator: str, *, strict: bool) -> Iterator[Row]:
    # Blanks after a closing quote are harmless, and would otherwise count as a broken cell.
    edge = re.escape(separator)
    if strict and re.search(rf'" +(?:{edge}|$)', text, re.M):
        cell = rf'(?m)(?:^|(?<={edge})) *("(?:[^"]|"")*+") *(?={edge}|$)'
        text = re.sub(cell, r"\1", text)
    reader = csv.reader(
        (line[0] for line in re.finditer(r".*\n|.+", text)),
        delimiter=separator,
        skipinitialspace=True,
        strict=strict,
    )
    line = 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        advice = 'close the quotes, and inside a quoted cell write each " twice'
        raise InvalidInput(
            Problem("the quotes in this row do not match", advice, name, line)
        ) from None
