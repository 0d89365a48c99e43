"""Rows of cells from CSV or TSV, however a spreadsheet or a person saved them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from gate.core.errors import InvalidInput, Problem

_SEPARATORS = ",;\t|"
MOST_ABOVE_HEADER = 50
Row = tuple[int, list[str]]  # its first line, and its cells
FieldOf = Callable[[str], str]  # what a column's name stands for, or ""


@dataclass(frozen=True, slots=True)
class Table:
    """The header and the later rows of a CSV file, or of one sheet of a workbook."""

    header: Row
    rows: Iterable[Row]
    faults: dict[int, Problem] = field(default_factory=dict)  # of rows that cannot be trusted
    sheet: str = ""
    separator: str = ""
    text: str = ""


def is_text_table(name: str | Path) -> bool:
    return Path(name).suffix.lower() in (".csv", ".tsv", ".txt")  # the last is Excel's, with tabs


def header_weight(cells: list[str], field_of: FieldOf) -> tuple[int, int]:
    """Rate a row as a header: by its known names first, and then by any other short ones."""
    short_names = [cell for cell in cells if re.fullmatch(r"[\w .:-]{1,40}", cell)]
    return len(set(map(field_of, cells)) - {""}), len(short_names)


def read_table(text: str, name: str, field_of: FieldOf) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    found = [
        (header_weight(cells, field_of), -line, separator)
        for separator in _SEPARATORS
        for line, cells in islice(_rows(text[:65_536], name, separator, {}), MOST_ABOVE_HEADER)
    ]
    if not found:
        raise InvalidInput(Problem("there is no row here", "add a header and a case", name))
    _, negated_line, separator = max(found)
    # Blank the lines above the header, so that the rest keep their numbers.
    above = -negated_line - 1
    body = "\n" * above + text.split("\n", above)[-1]
    faults: dict[int, Problem] = {}
    rows = _rows(body, name, separator, faults, strict=True)
    return Table(next(rows), rows, faults, separator=separator, text=text)


def _rows(
    text: str, name: str, separator: str, faults: dict[int, Problem], *, strict: bool = False
) -> Iterator[Row]:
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
    line, width, last_line = 1, 0, text.count("\n") + 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells):
                width = width or len(cells)
                if line == last_line and len(cells) < width and not cells[-1]:
                    faults[line] = Problem("it is cut short", "fill it in, or end the line")
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        advice = 'close the quotes, and inside a quoted cell write each " twice'
        fault = Problem("the quotes in this row do not match", advice, name, line)
        if not width or line < text.rstrip().count("\n") + 1:  # any later row may be misread
            raise InvalidInput(fault) from None
        faults[line] = fault
        yield line, []
