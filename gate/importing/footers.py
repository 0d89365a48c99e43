"""Tell the lines under a table from its cases, since a blank tool would make each a `no_call`."""

import re
from itertools import pairwise

from gate.importing.gathering import Unusable
from gate.importing.row_fields import EXPECTING, Fields, fields_of
from gate.importing.row_files import Record

_WHY = "it looks like a footer; if it is a case that expects no call, write `none` as its tool"
_WORDING = re.compile(
    r"""(?ix)
    (grand\ |sub-?)?totals?(\ (cases|tests|rows))?\s*([:=].*|\d+(\ \w+)?)?
    | \d+\ (test\ )?(cases|tests|rows)\b.* | page\ \d+(\ of\ \d+)? | end\ of\ \w+ | [*†©].*
    | (notes?|source|legend|owner|author|version|sum|count|average)\s*(:.*)?
    | (last\ )?(updated|edited|modified|reviewed|exported|generated|prepared)
      (\s*:.*|\ (by|on|at|from|\d).*)?
    """
)


def without_footer(rows: list[Record], mapping: dict[str, str]) -> list[Record]:
    """Mark as unusable the last rows that expect nothing, and stand out from the cases above."""
    read = [fields_of(row, mapping) if isinstance(row, dict) else Fields() for row, _ in rows]
    cases = [fields for fields in read if _expects_something(fields)]
    have_ids = bool(cases) and all(fields.values.get("id") for fields in cases)
    is_last_apart = _rows_after_gaps(rows) == [len(rows) - 1]
    marked = list(rows)
    for index in reversed(range(len(rows))):
        row, location = rows[index]
        if isinstance(row, Unusable):
            continue
        values = read[index].values
        if values.get("id"):
            stands_out = bool(_WORDING.fullmatch(str(values["id"])))
        else:
            is_apart = is_last_apart and index == len(rows) - 1
            stands_out = have_ids or is_apart or bool(_WORDING.fullmatch(str(values.get("prompt"))))
        if _expects_something(read[index]) or not stands_out:
            break
        marked[index] = Unusable(_WHY), location
    return marked


def _expects_something(fields: Fields) -> bool:
    return any(fields.values.get(name) for name in (*EXPECTING, "contains"))


def _rows_after_gaps(rows: list[Record]) -> list[int]:
    """List the rows that come after an empty one. A cell may take several lines."""
    found = []
    for index, ((above, start), (_, location)) in enumerate(pairwise(rows), 1):
        text = "".join(above.values()) if isinstance(above, dict) else ""
        if location.line > start.line + text.count("\n") + 1:
            found.append(index)
    return found
