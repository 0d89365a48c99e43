"""Cases from rows whose columns have the names that people usually give them."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem, did_you_mean
from gate.core.figures import listed
from gate.suite import cells as cell_values
from gate.suite.checking import Loading
from gate.suite.formats.document import Document, Lines
from gate.suite.formats.tables import Table, read_table
from gate.suite.formats.workbooks import read_workbook
from gate.suite.formats.writing import expectation
from gate.suite.formats.yaml12 import MAX_CASES, too_many_cases
from gate.system.files import display

_NAMES = {
    "id": ("id", "testid"),
    "prompt": ("prompt", "query", "input"),
    "tool": ("expectedtool", "expectedtools"),
    "arguments": ("expectedargs", "expectedarguments", "arguments", "params"),
    "mandatory": ("mandatory",),
    "tags": ("tags", "category"),
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names}
# Reading these here would change the verdicts of tables in which they have always been metadata.
_ONLY_IMPORTED = ("critical", "skip", "forbid")
USUAL = "id, prompt, expected_tool, expected_args"


def role_of(column: str) -> str:
    return _ROLES.get(cell_values.plain_name(column), "")


def check_columns(columns: Iterable[str]) -> list[str]:
    """Return the columns that become metadata. Raise if a known one is missing or repeated."""
    by_role: dict[str, list[str]] = {}
    for column in filter(None, columns):
        by_role.setdefault(role_of(column), []).append(column)
    for role, names in by_role.items():
        if len(names) > 1 and (role not in ("", "tags") or len(set(names)) < len(names)):
            raise InvalidInput(
                Problem(f"{listed(names)} hold the same thing", "rename all but one")
            )
    for role, name in (("prompt", "prompt"), ("tool", "expected_tool")):
        if role not in by_role:
            seen = listed([name for names in by_role.values() for name in names], 12)
            advice = f"name them: {USUAL}; or convert the table with `toolcall-gate import`"
            raise InvalidInput(Problem(f"there is no `{name}` column, only {seen}", advice))
    return by_role.get("", [])


def metadata_notice(columns: list[str]) -> tuple[str, str]:
    known = ("expected_args", "expected_tool", "mandatory", "tags")
    near = [c for c in columns if get_close_matches(c.lower(), known, cutoff=0.8)]
    advice = f"for `{near[0]}`, {did_you_mean(near[0], known)}" if near else ""
    if inert := [c for c in columns if cell_values.plain_name(c) in _ONLY_IMPORTED]:
        advice = f"for {listed(inert)} to count, convert the table with `toolcall-gate import`"
    return f"kept as metadata, with no effect on grading: {listed(columns, 12)}", advice


def case_of(row: JsonObject) -> JsonObject:
    """Make a case from a row, which holds text from a sheet or values from JSON."""
    known = {role_of(column): value for column, value in row.items()}
    calls = with_arguments(_calls(known.get("tool")), known.get("arguments"))
    mandatory = cell_values.flag("mandatory", known.get("mandatory"))
    optional = {
        "mandatory": mandatory,
        "tags": [
            tag
            for column, v in row.items()
            if role_of(column) == "tags"
            for tag in cell_values.items(v)
        ],
        "metadata": {k: v for k, v in row.items() if not role_of(k) and v not in ("", None)},
    }
    case = {"id": known["id"]} if known.get("id") not in ("", None) else {}
    return (
        case
        | {"prompt": known.get("prompt"), "expect": expectation(calls)}
        | {k: v for k, v in optional.items() if v}
    )


def read_sheet(text: str, name: str, loading: Loading | None = None) -> Document:
    return _read_tables([Table(*read_table(text, name, known_columns, USUAL))], text, name, loading)


def read_worksheets(path: Path, loading: Loading) -> Document:
    """Read the cases of every visible sheet that has a column of prompts or of expected tools."""
    name, tables = display(path), []
    for sheet in read_workbook(path, loading.files):
        if not sheet.rows:
            continue
        table = sheet.table(known_columns)
        if sheet.is_hidden:
            message = f"the sheet `{sheet.title}` is not read, since it is hidden"
            loading.notices.append(Problem(message, "unhide it if it holds cases", name))
        elif {"prompt", "tool"}.isdisjoint(map(role_of, table.header[1])):
            message = f"the sheet `{sheet.title}` is not read, since no row of it is a header"
            loading.notices.append(Problem(message, f"if it holds cases, name them: {USUAL}", name))
        else:
            tables.append(table)
    if not tables:
        message = "no visible sheet here has a header"
        raise InvalidInput(Problem(message, f"name the columns: {USUAL}", name))
    return _read_tables(tables, "", name, loading)


def _read_tables(tables: list[Table], text: str, name: str, loading: Loading | None) -> Document:
    cases: list[Json] = []
    lines: Lines = {}
    document = Document(name, cases, text, lines)
    problems: list[Problem] = []

    def note(error: InvalidInput, table: Table, line: int) -> None:
        problems.extend(
            document.problem(line, table.placed(p.message), p.help) for p in error.problems
        )

    for table in tables:
        top, header = table.header
        try:
            others = check_columns(header)
        except InvalidInput as error:
            note(error, table, top)
            continue
        if others and loading:
            loading.notices.append(document.problem(top, *metadata_notice(others)))
        for line, cells in table.rows:
            if len(cases) > MAX_CASES:
                raise InvalidInput(document.problem(line, *too_many_cases()))
            try:
                table.require_values(line)
                cases.append(case_of(_row(header, cells)))
                lines[(len(cases) - 1,)] = line
            except InvalidInput as error:
                note(error, table, line)
            else:
                if loading and not cases[-1]["prompt"]:
                    message = table.placed("this row has no prompt, so an empty message is sent")
                    advice = "fill it in, or put all the tools of a case in one row"
                    loading.notices.append(document.problem(line, message, advice))
    if problems:
        raise InvalidInput(*problems)
    return document


def read_records(text: str, name: str) -> Document:
    """Read a sheet with any columns as a list of objects, guessing which row is the header."""
    (_, header), rows = read_table(text, name, _header_weight, "each one")
    records: list[Json] = []
    lines: Lines = {}
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise InvalidInput(
                Problem("a cell in this row has no column", "put quotes around it", name, line)
            )
        lines[(len(records),)] = line
        records.append(
            {column: cell for column, cell in zip(header, cells, strict=False) if column}
        )
    return Document(name, records, text, lines)


def known_columns(cells: list[str]) -> int:
    return sum(1 for cell in cells if role_of(cell))


def _header_weight(cells: list[str]) -> int:
    """Score a row as a header. A known column name counts far more than any other short name."""
    short_names = sum(1 for cell in cells if re.fullmatch(r"[\w :-]{1,40}", cell))
    return 100 * known_columns(cells) + short_names


def named_cells(header: list[str], cells: list[str]) -> JsonObject:
    if any(cell and (at >= len(header) or not header[at]) for at, cell in enumerate(cells)):
        advice = "name its column, or put quotes around the cell that holds the separator"
        raise InvalidInput(Problem("a cell in this row has no column", advice))
    return {column: cell for column, cell in zip(header, cells, strict=False) if column}


def _row(header: list[str], cells: list[str]) -> JsonObject:
    row = named_cells(header, cells)
    known = {role_of(column): cell for column, cell in row.items()}
    # An empty `expected_tool` means no call, so a footer would otherwise become a case.
    filled = [cell for cell in cells if cell]
    is_remark = len(filled) == 1 and " " in filled[0] and not known.get("prompt")
    if is_remark or not known.keys() >= {"tool", "prompt"}:
        raise InvalidInput(Problem("this row is not a whole case", "fill it in, or remove it"))
    return row


def _calls(cell: Json) -> list[JsonObject]:
    if not cell_values.holds_objects(cell):
        return [{"tool": name} for name in cell_values.items(cell)]
    written = cell_values.written_calls(cell)
    if unread := [key for each in written for key in each.unread]:
        advice = "keep only its name, arguments and result"
        raise InvalidInput(Problem(f"an expected call cannot have {listed(unread)}", advice))
    return [each.call for each in written]


def with_arguments(calls: list[JsonObject], cell: Json) -> list[JsonObject]:
    """Give the calls the arguments that stand in a cell of their own."""
    whole = []
    for call, given in zip(calls, _arguments(cell, [c["tool"] for c in calls]), strict=True):
        if given and call.get("arguments", given) != given:
            message = f"the arguments of `{call['tool']}` are given twice, and differ"
            raise InvalidInput(Problem(message, "keep them in one place"))
        whole.append(call | {"arguments": given} if given else call)
    return whole


def _arguments(value: Json, names: list[Json]) -> list[Json]:
    """Return the expected arguments of each tool in `names`, in order."""
    if isinstance(value, str):
        value = parsed_arguments(value.strip()) if value.strip() else None
    if not value:
        return [None] * len(names)
    if isinstance(value, dict) and len(names) == 1:
        return [value]
    if isinstance(value, list) and len(value) == len(names):
        return value
    distinct = set(map(str, names))
    if isinstance(value, dict) and len(distinct) == len(names) and value.keys() <= distinct:
        return [value.get(name) for name in names]
    advice = "give an object for one tool, or a list with an object for each"
    raise InvalidInput(Problem(f"these arguments do not fit {len(names)} expected tools", advice))


def parsed_arguments(text: str) -> Json:
    return cell_values.parsed(text, "the expected arguments")
