"""Find the rows of a sheet that are cases, and read them as a dataset."""

import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from gate.core.chat import JsonObject
from gate.core.errors import InvalidInput
from gate.core.figures import listed
from gate.suite.checking import Loading
from gate.suite.formats.document import Document, Lines
from gate.suite.notices import Notices
from gate.suite.tables.cases import case_of
from gate.suite.tables.cells import plain_name
from gate.suite.tables.fields import (
    ASKING,
    EXPECTING,
    Fields,
    field_named,
    field_resembled,
    fields_of,
    parts_of,
)
from gate.suite.tables.records import Reading, Record, Sheet, Unusable, read_sheets
from gate.suite.tables.text import read_table

_FOOTER = re.compile(
    r"""(?ix)
    (grand\ |sub-?)?totals?(\ (cases|tests|rows))?\s*([:=].*|\d+(\ \w+)?)?
    | \d+\ (test\ )?(cases|tests|rows)\b.* | page\ \d+(\ of\ \d+)? | end\ of\ \w+ | [*†©].*
    | (notes?|source|legend|owner|author|version|sum|count|average)\s*(:.*)?
    | (last\ )?(updated|edited|modified|reviewed|exported|generated|prepared)
      (\s*:.*|\ (by|on|at|from|\d).*)?
    """
)


def case_rows(path: Path, mapping: dict[str, str], reading: Reading) -> Iterator[Record]:
    for sheet in _sheets(path, mapping, reading):
        yield from _case_rows(sheet, mapping, reading)


def read_sheet(path: Path, loading: Loading) -> Document:
    reading = Reading(loading=Loading(loading.files))
    document = _as_dataset(_sheets(path, {}, reading), reading)
    grouped = Notices()
    for notice in reading.loading.notices:
        grouped.add(notice)
    loading.notices += grouped.problems()
    return document


def parse_sheet(text: str, name: str) -> Document:
    return _as_dataset([Sheet(read_table(text, name, field_named), Path(name))], Reading())


def kept_as_metadata(keys: Iterable[str]) -> str:
    return f"kept as metadata, with no effect on grading: {listed(list(keys), 12)}"


def _sheets(path: Path, mapping: dict[str, str], reading: Reading) -> list[Sheet]:
    mapped = {name: ours for ours, at in mapping.items() for name in (at, *parts_of(at)[:1])}

    def marks_cases(column: str) -> bool:
        is_prompt = plain_name(column) in ("prompt", "query", "input")
        return is_prompt or column in mapped or field_named(column) in EXPECTING

    return read_sheets(path, reading, lambda c: mapped.get(c) or field_named(c), marks_cases)


def _as_dataset(sheets: list[Sheet], reading: Reading) -> Document:
    cases: list[JsonObject] = []
    lines: Lines = {}
    for sheet in sheets:
        _require_columns(sheet)
        unread: JsonObject = {}
        for row, location in _case_rows(sheet, {}, reading):
            try:
                cases.append(case_of(row, {}, location, reading))
            except (Unusable, InvalidInput) as error:
                reading.skip(location, str(error))
            else:
                lines[(len(cases) - 1,)] = location.line
                unread |= cases[-1].get("metadata", {})
        if unread:
            reading.loading.notice(sheet.top, kept_as_metadata(unread))
    if reading.loading.problems:
        raise InvalidInput(*reading.loading.problems)
    return Document(sheets[0].name, cases, sheets[0].table.text, lines)


def _require_columns(sheet: Sheet) -> None:
    header = [column for column in sheet.table.header[1] if column]
    for names in (ASKING, EXPECTING):
        if set(names).isdisjoint(map(field_named, header)):
            message = f"there is no `{names[0]}` column, only {listed(header, 12)}"
            advice = "name the columns `prompt` and `expected_tool`, or use `toolcall-gate import`"
            raise InvalidInput(sheet.top.problem(message, advice))


def _refuse_look_alikes(sheet: Sheet, mapping: dict[str, str]) -> None:
    """Raise if a column that seems to grade would become metadata."""
    header = sheet.table.header[1]
    mapped = {name for path in mapping.values() for name in (path, *parts_of(path)[:1])}
    found = {*mapping, *map(field_named, header)}
    for column in header:
        ours = field_resembled(column)
        if ours and ours not in found and column not in mapped:
            message = f"the column `{column}` looks like `{ours}`, but would not be graded"
            advice = (
                f"name it `{ours}`, or import with --map {shlex.quote(f'{ours}={column}')}; "
                "if it is only a note, give it another name"
            )
            raise InvalidInput(sheet.top.problem(message, advice))


def _case_rows(sheet: Sheet, mapping: dict[str, str], reading: Reading) -> list[Record]:
    """Leave out headings and footers, since a blank tool would make each expect no call."""
    _refuse_look_alikes(sheet, mapping)
    rows = list(sheet.records(reading))
    read = [fields_of(row, mapping) for row, _ in rows]
    cases = [fields for fields in read if _expects_something(fields)]
    if not cases:
        return rows
    have_ids = all(fields.values.get("id") for fields in cases)
    apart = _alone_under_a_gap(rows)
    kept: list[Record] = []
    for record, fields in zip(reversed(rows), reversed(read), strict=True):
        row, location = record
        own_id, prompt = fields.values.get("id"), fields.values.get("prompt")
        is_one_cell = sum(map(bool, row.values())) == 1
        is_heading = is_one_cell and (not prompt or have_ids or record is apart)
        is_footer = not kept and _FOOTER.fullmatch(str(own_id or prompt))
        if (is_heading or is_footer) and not _expects_something(fields):
            advice = "if it is a case that expects no call, write `none` as its tool"
            reading.leave_out(location, "it looks like a footer or a heading", advice)
        else:
            kept.append(record)
    return kept[::-1]


def _expects_something(fields: Fields) -> bool:
    return any(fields.values.get(name) for name in (*EXPECTING, "expected_args", "contains"))


def _alone_under_a_gap(rows: list[Record]) -> Record | None:
    """Return the last row, if the sheet's only empty row is just above it."""
    after_gaps = [
        below
        for (above, start), below in pairwise(rows)
        if below[1].line > start.line + "".join(above.values()).count("\n") + 1
    ]
    return rows[-1] if after_gaps == rows[-1:] else None
