"""Rows of cells from an Excel workbook, as text."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from gate.core.errors import InvalidInput, Problem
from gate.suite.tables.text import MOST_ABOVE_HEADER, FieldOf, Row, Table, header_weight
from gate.system.files import MAX_BYTES, Files, display

MOST_CELLS = 3_000_000
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_SAVE_AGAIN = "save it again as .xlsx without a password, or as CSV UTF-8"


@dataclass(frozen=True, slots=True)
class Worksheet:
    title: str
    is_hidden: bool
    rows: list[Row]
    faults: dict[int, Problem]

    def table(self, field_of: FieldOf) -> Table:
        """Find the header of a sheet that is not empty."""
        opening = self.rows[:MOST_ABOVE_HEADER]
        top, header = max(opening, key=lambda row: header_weight(row[1], field_of))
        # A workbook leaves out the empty cells at the end of a row.
        rows = ((n, cells + [""] * (len(header) - len(cells))) for n, cells in self.rows if n > top)
        return Table((top, header), rows, self.faults, self.title)


def is_workbook(name: str | Path) -> bool:
    return Path(name).suffix.lower() in (".xlsx", ".xlsm")


def refuse_to_edit(name: str) -> None:
    """Raise if the file is a workbook, whose formulas and styles a rewrite could damage."""
    if is_workbook(name):
        advice = "make the change in the sheet, or move to YAML with `toolcall-gate import xlsx`"
        raise InvalidInput(Problem("a workbook is never edited", advice, name))


def read_workbook(path: Path, files: Files) -> list[Worksheet]:
    name, raw = display(path), files.raw(path)
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and charts, which are not read
            return list(_worksheets(raw, name))
    except InvalidInput:
        raise
    except Exception as error:  # openpyxl has no exception of its own for a damaged file
        message = f"this cannot be read as a workbook ({type(error).__name__})"
        raise InvalidInput(Problem(message, _SAVE_AGAIN, name)) from None


def _worksheets(raw: bytes, name: str) -> Iterator[Worksheet]:
    import openpyxl  # slow to load, and few suites need it

    too_large = Problem(
        f"the workbook is larger than {MAX_BYTES // 2**20} MB once unzipped", "split it", name
    )
    archive = zipfile.ZipFile(io.BytesIO(raw))
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise InvalidInput(too_large)
    values: Any = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)
    formulas: Any = openpyxl.load_workbook(io.BytesIO(raw), read_only=True)
    budget = _Budget(name)
    for sheet in values.worksheets:
        rows, faults = _cells(sheet, formulas[sheet.title], budget)
        # In read-only mode, which bounds its memory, openpyxl does not tell of merged cells.
        for merged in _MERGED.findall(archive.read(sheet._worksheet_path)):
            _fill_down(rows, faults, merged.decode(), budget)
        yield Worksheet(sheet.title, sheet.sheet_state != "visible", list(rows.items()), faults)


@dataclass(slots=True)
class _Budget:
    """Counts cells, since a small file can describe a vast, nearly empty grid."""

    name: str
    spent: int = 0

    def spend(self, cells: int) -> None:
        self.spent += max(cells, 1)
        if self.spent > MOST_CELLS:
            message = f"the workbook has more than {MOST_CELLS:,} cells"
            raise InvalidInput(Problem(message, "copy the cases to a new one", self.name))


def _cells(
    values: Any, formulas: Any, budget: _Budget
) -> tuple[dict[int, list[str]], dict[int, Problem]]:
    rows, faults = {}, {}
    values.reset_dimensions()  # some programs write a wrong size
    formulas.reset_dimensions()
    for number, (saved, typed) in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
        budget.spend(len(saved))
        texts = []
        for cell, source in zip(saved, typed, strict=True):
            text = _text(cell.value)
            was_never_computed = source.data_type == "f" and not text and cell.data_type == "n"
            if was_never_computed or cell.data_type == "e":
                why = f"cell {source.coordinate} holds an error or a formula with no saved value"
                faults[number] = Problem(why, "open the workbook, mend the cell, and save it")
            texts.append(text)
        if any(texts) or number in faults:
            rows[number] = texts
    return rows, faults


def _fill_down(
    rows: dict[int, list[str]], faults: dict[int, Problem], merged: str, budget: _Budget
) -> None:
    """Give a merged cell's text to each row that it spans, where a blank would mean no call."""
    from openpyxl.utils import range_boundaries

    bounds: Any = range_boundaries(merged)
    column, top, _, bottom = bounds
    text = "".join(rows.get(top, [])[column - 1 : column])
    budget.spend((bottom - top) * column)
    for number in range(top + 1, bottom + 1):
        if number in rows:
            rows[number] += [""] * (column - len(rows[number]))
            rows[number][column - 1] = text
            if top in faults:
                faults[number] = faults[top]


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value).replace("_x000D_", "").replace("\r\n", "\n").strip()
