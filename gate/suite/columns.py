"""Cases from rows whose columns have the names that people usually give them."""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem, did_you_mean
from gate.core.figures import listed
from gate.core.jsontext import show
from gate.suite.checking import Loading
from gate.suite.formats.document import Document, Lines
from gate.suite.formats.tables import read_table
from gate.suite.formats.writing import expectation
from gate.suite.formats.yaml12 import MAX_CASES, too_many_cases

_NAMES = {
    "id": ("id", "testid"),
    "prompt": ("prompt", "query", "input"),
    "tool": ("expectedtool", "expectedtools"),
    "arguments": ("expectedargs", "expectedarguments", "arguments", "params"),
    "mandatory": ("mandatory",),
    "tags": ("tags", "category"),
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names}
_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "1", "x", "да", "истина", "wahr", "vrai"), True),
    **dict.fromkeys(("false", "no", "n", "0", "", "нет", "ложь", "falsch", "faux"), False),
}
USUAL = "id, prompt, expected_tool, expected_args"


def role_of(column: str) -> str:
    return _ROLES.get(re.sub(r"[\W_]", "", column).lower(), "")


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
            raise InvalidInput(
                Problem(f"there is no `{name}` column, only {seen}", f"name them: {USUAL}")
            )
    return by_role.get("", [])


def metadata_notice(columns: list[str]) -> tuple[str, str]:
    known = ("expected_args", "expected_tool", "mandatory", "tags")
    near = [c for c in columns if get_close_matches(c.lower(), known, cutoff=0.8)]
    advice = f"for `{near[0]}`, {did_you_mean(near[0], known)}" if near else ""
    return f"kept as metadata, with no effect on grading: {listed(columns, 12)}", advice


def case_of(row: JsonObject) -> JsonObject:
    """Make a case from a row, which holds text from a sheet or values from JSON."""
    known = {role_of(column): value for column, value in row.items()}
    names = _items(known.get("tool"))
    arguments = _arguments(known.get("arguments"), names)
    calls = [{"tool": n, "arguments": a} for n, a in zip(names, arguments, strict=True)]
    word = str(known.get("mandatory") or "").strip().lower()
    mandatory = _WORDS.get(word)
    if mandatory is None:
        raise InvalidInput(Problem(f"`mandatory` cannot be {show(word)}", "write yes or no"))
    optional = {
        "mandatory": mandatory,
        "tags": [
            tag for column, v in row.items() if role_of(column) == "tags" for tag in _items(v)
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
    (top, header), rows = read_table(text, name, known_columns, USUAL)
    cases: list[Json] = []
    lines: Lines = {}
    document, problems = Document(name, cases, text, lines), []
    try:
        others = check_columns(header)
        if others and loading:
            loading.notices.append(document.problem(top, *metadata_notice(others)))
    except InvalidInput as error:
        raise InvalidInput(
            *(document.problem(top, p.message, p.help) for p in error.problems)
        ) from None
    for line, cells in rows:
        if len(cases) > MAX_CASES:
            raise InvalidInput(document.problem(line, *too_many_cases()))
        try:
            cases.append(case_of(_row(header, cells)))
            lines[(len(cases) - 1,)] = line
        except InvalidInput as error:
            problems += [document.problem(line, p.message, p.help) for p in error.problems]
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


def _row(header: list[str], cells: list[str]) -> JsonObject:
    if any(cell and (at >= len(header) or not header[at]) for at, cell in enumerate(cells)):
        advice = "name its column, or put quotes around the cell that holds the separator"
        raise InvalidInput(Problem("a cell in this row has no column", advice))
    row = {column: cell for column, cell in zip(header, cells, strict=False) if column}
    known = {role_of(column): cell for column, cell in row.items()}
    # An empty `expected_tool` means no call, so a footer would otherwise become a case.
    filled = [cell for cell in cells if cell]
    is_remark = len(filled) == 1 and " " in filled[0] and not known.get("prompt")
    if is_remark or not known.keys() >= {"tool", "prompt"}:
        raise InvalidInput(Problem("this row is not a whole case", "fill it in, or remove it"))
    return row


def _items(value: Json) -> list[Json]:
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = value.strip()[1:].removesuffix("]")
    if isinstance(value, str):
        words = (item.strip().strip("'\"") for item in re.split(r"[,;|\n]", value))
        return [word for word in words if word]
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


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
    try:
        return jsontext.loads(text)
    except ValueError as error:
        # A data frame writes its objects as Python does.
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if "'" in text and len(text) < 100_000:
                return jsontext.loads(jsontext.dumps(ast.literal_eval(text)))
        advice = 'write them as {"name": "value"}'
        if "“" in text:
            advice += ", with straight quotes"
        raise InvalidInput(
            Problem(f"the expected arguments are not JSON ({error})", advice)
        ) from None
