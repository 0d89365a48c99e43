"""Compare an expected value, literal or matcher, with what a model sent."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from fractions import Fraction
from typing import Final

from gate.core import patterns
from gate.core.chat import Json, JsonObject
from gate.core.jsontext import JsonPath, as_text, equal, is_number, loads, show
from gate.core.kinds import FindingKind
from gate.schema.flaws import Flaw
from gate.schema.matchers.dates import is_same_date, read_date
from gate.schema.matchers.likeness import plain_form as plain_form
from gate.schema.shapes import Form, Shape, compile_schema

ABSENT: Final = object()
OPERATORS = (
    *("$any", "$absent", "$optional", "$one_of", "$not", "$literal", "$regex", "$contains"),
    *("$like", "$approx", "$range", "$unordered", "$date", "$unchanged", "$judge", "$json"),
)
# What `$approx` forgives by itself: a share of the number, which never adds up to a cent.
_ROUNDING, _MOST_ROUNDING, _ROUNDING_AT_ZERO = 1e-9, 1e-4, 1e-12
# Takes a rubric and a text. Gives the reason why the text fails it, or None.
AskJudge = Callable[[str, str], str | None]


def operator(expected: Json) -> str | None:
    if isinstance(expected, dict):
        return next((key for key in expected if key in OPERATORS), None)
    return None


def data_key(written: str) -> str:
    """Give the key that an expected object means: `$$lt` stands for `$lt`."""
    return written[1:] if written.startswith("$$") else written


def written_key(key: str) -> str:
    """Give the way to write a key in an expected object, so that it is not read as a matcher."""
    return f"${key}" if key.startswith("$") else key


def uses(expected: Json, op: str) -> bool:
    if isinstance(expected, dict):
        return op in expected or any(uses(v, op) for k, v in expected.items() if k != "$literal")
    return isinstance(expected, list) and any(uses(item, op) for item in expected)


def value_at(value: Json, path: JsonPath) -> Json:
    for part in path:
        if isinstance(value, dict) and isinstance(part, str):
            value = value.get(part, ABSENT)
        elif isinstance(value, list) and isinstance(part, int) and part < len(value):
            value = value[part]
        else:
            return ABSENT
    return value


@dataclass(frozen=True, slots=True)
class Comparison:
    exact: bool = False
    previous: Json = ABSENT  # the arguments of the previous call to this tool
    judge: AskJudge | None = None

    def flaws(self, expected: Json, actual: Json, shape: Shape, path: JsonPath = ()) -> list[Flaw]:
        op = operator(expected)
        if op == "$unchanged":
            before = value_at(self.previous, path)
            same = {"$absent": True} if _missing(before, shape) else {"$literal": before}
            hint = "it must be what the previous call sent"
            return [replace(flaw, hint=hint) for flaw in self.flaws(same, actual, shape, path)]
        if op == "$optional":
            if _unset(actual, shape):
                return []
            return self.flaws(expected[op], actual, shape, path)
        if op in ("$any", "$absent", "$one_of", "$not"):
            passed = self._presence_or_logic(op, expected[op], actual, shape, path)
            return [] if passed else [_mismatch(expected, actual, path)]

        if op == "$literal" and expected[op] is None:
            return [] if actual is None else [_mismatch(expected, actual, path)]

        missing = _missing(actual, shape)
        if missing and expected is None:
            return []
        value = _default(shape) if missing else actual
        if op == "$judge" and value is not ABSENT:
            if self.judge is None:
                return []
            objection = self.judge(expected[op], as_text(value))
            if not objection:
                return []
            return [replace(_mismatch(expected, actual, path), hint=objection)]
        if op == "$json" and isinstance(value, str):
            return self._json_flaws(expected, value, path)
        if op is None and isinstance(expected, dict) and isinstance(value, dict):
            return self._object_flaws(expected, value, shape, path)
        if isinstance(expected, list) and isinstance(value, list) and len(expected) == len(value):
            form = shape.form_for(value)
            flaws = []
            for index, (wanted, item) in enumerate(zip(expected, value, strict=True)):
                flaws += self.flaws(wanted, item, form.child(index), (*path, index))
            if flaws and self._test("$unordered", {"$unordered": expected}, value, shape, path):
                return [replace(_mismatch(expected, actual, path), hint="only the order differs")]
            return flaws
        passed = value is not ABSENT and self._test(op, expected, value, shape, path)
        return [] if passed else [_mismatch(expected, actual, path)]

    def _presence_or_logic(
        self, op: str, arg: Json, actual: Json, shape: Shape, at: JsonPath
    ) -> bool:
        if op == "$any":
            return not _missing(actual, shape)
        if op == "$absent":
            return _unset(actual, shape)
        if op == "$not":
            return bool(self.flaws(arg, actual, shape, at))
        return any(not self.flaws(option, actual, shape, at) for option in arg)

    def _json_flaws(self, expected: JsonObject, text: str, path: JsonPath) -> list[Flaw]:
        try:
            value = loads(text)
        except ValueError as error:
            return [replace(_mismatch(expected, text, path), hint=f"not JSON: {error}")]
        inside = replace(self, previous=_json_in(value_at(self.previous, path)))
        flaws = inside.flaws(expected["$json"], value, compile_schema({}))
        return [replace(flaw, path=(*path, *flaw.path)) for flaw in flaws]

    def _object_flaws(
        self, expected: JsonObject, actual: JsonObject, shape: Shape, path: JsonPath
    ) -> list[Flaw]:
        form = shape.form_for(actual)
        expected = {data_key(key): wanted for key, wanted in expected.items()}
        flaws = []
        for key, wanted in expected.items():
            flaws += self.flaws(wanted, actual.get(key, ABSENT), form.child(key), (*path, key))
        for key, value in actual.items():
            compared = self.exact if key in form.declared else form.permits(key)
            if key not in expected and compared:
                flaws += self.flaws({"$absent": True}, value, form.child(key), (*path, key))
        return flaws

    def _test(
        self, op: str | None, expected: Json, value: Json, shape: Shape, at: JsonPath
    ) -> bool:
        if op is None:
            return not isinstance(expected, dict | list) and equal(expected, value)
        arg = expected[op]
        if op == "$literal":
            return equal(arg, value)
        if op == "$approx":
            return is_number(value) and _is_near(value, arg, expected.get("$within"))
        if op == "$range":
            low, high = (value if end is None else end for end in arg)
            return is_number(value) and bool(low <= value <= high)
        if isinstance(value, list) and op in ("$contains", "$unordered"):
            form = shape.form_for(value)
            wanted = [arg] if op == "$contains" else arg
            if op == "$unordered" and len(wanted) != len(value):
                return False
            return self._each_has_a_match(wanted, value, form, at)
        test = _TEXT_TESTS.get(op)
        return bool(test and isinstance(value, str) and isinstance(arg, str) and test(arg, value))

    def _each_has_a_match(
        self, wanted: list[Json], items: list[Json], form: Form, at: JsonPath
    ) -> bool:
        """Tell whether every expected item can be paired with an item of its own."""

        def cost(expected: Json, index: int) -> int:
            return 1 if self.flaws(expected, items[index], form.child(index), (*at, index)) else 0

        costs = []
        for expected in wanted:
            costs.append([cost(expected, index) for index in range(len(items))])
            if all(costs[-1]):
                return False
        matches = [(row, column) for row, column in best_pairs(costs) if costs[row][column] == 0]
        return len(matches) == len(wanted)


def render(expected: Json) -> str:
    """Put an expected value into words, for a report."""
    op = operator(expected)
    if op is None and isinstance(expected, dict):
        fields = (f"{show(data_key(key))}: {render(value)}" for key, value in expected.items())
        return "{" + ", ".join(fields) + "}"
    if op is None:
        is_list = isinstance(expected, list)
        return f"[{', '.join(map(render, expected))}]" if is_list else show(expected)
    arg = expected[op]
    if op == "$one_of":
        return " or ".join(map(render, arg))
    if op == "$approx":
        return f"{arg} ± {expected['$within']}" if "$within" in expected else f"about {arg}"
    if op == "$range":
        return " and ".join(f"{s} {n}" for s, n in zip("≥≤", arg, strict=True) if n is not None)
    if op == "$date" and isinstance(read_date(str(arg)), datetime):
        return f"the time {show(arg)}"
    return _WORDING[op].format(show(arg) if op == "$literal" else render(arg))


_TEXT_TESTS: dict[str, Callable[[str, str], object]] = {
    "$regex": patterns.search,
    "$contains": lambda wanted, text: wanted in text,
    "$like": lambda wanted, text: plain_form(wanted) == plain_form(text),
    "$date": is_same_date,
}
_WORDING = {
    "$any": "any value",
    "$absent": "nothing",
    "$optional": "nothing or {}",
    "$not": "not {}",
    "$literal": "{}",
    "$regex": "a match for {}",
    "$contains": "something containing {}",
    "$like": "text like {}",
    "$unordered": "{} in any order",
    "$date": "the day {}",
    "$json": "a string of JSON that holds {}",
    "$unchanged": "the same as before",
    "$judge": "a value that meets {}",
}


def _is_near(value: float, centre: float, within: float | None) -> bool:
    # Decimal fractions, so that 9.6 is within 0.1 of 9.5.
    gap = abs(Fraction(str(value)) - Fraction(str(centre)))
    if within is None:
        within = min(abs(centre) * _ROUNDING, _MOST_ROUNDING) or _ROUNDING_AT_ZERO
    return gap <= Fraction(str(within))


def _json_in(text: Json) -> Json:
    try:
        return loads(text) if isinstance(text, str) else ABSENT
    except ValueError:
        return ABSENT


def _missing(actual: Json, shape: Shape) -> bool:
    return actual is ABSENT or (actual is None and shape.nullable)


def _default(shape: Shape) -> Json:
    return next((value for value in shape.keyword("default") if value is not None), ABSENT)


def _unset(actual: Json, shape: Shape) -> bool:
    """Tell whether a value is missing or equal to the schema's default."""
    return _missing(actual, shape) or equal(actual, _default(shape))


def _mismatch(expected: Json, actual: Json, path: JsonPath) -> Flaw:
    got = "nothing" if actual is ABSENT else show(actual)
    return Flaw(FindingKind.WRONG_VALUE, path, render(expected), got)


def best_pairs(cost: Sequence[Sequence[float]]) -> list[tuple[int, int]]:
    """Return (row, column) pairs, as many as the shorter side has, sorted by row."""
    if not cost or not cost[0]:
        return []
    rows, columns = len(cost), len(cost[0])
    if rows > columns:
        return sorted((r, c) for c, r in best_pairs(list(zip(*cost, strict=True))))

    # One spare column, at the end, holds each new row until a path to a free column is found.
    spare = columns
    row_price, column_price = [0.0] * rows, [0.0] * (columns + 1)
    owner = [-1] * (columns + 1)
    for new_row in range(rows):
        owner[spare], column = new_row, spare
        slack, came_from = [math.inf] * columns, [spare] * columns
        visited, unvisited = [], set(range(columns))
        while owner[column] != -1:
            visited.append(column)
            unvisited.discard(column)
            row = owner[column]
            for other in unvisited:
                reduced = cost[row][other] - row_price[row] - column_price[other]
                if reduced < slack[other]:
                    slack[other], came_from[other] = reduced, column
            column = min(unvisited, key=lambda c: (slack[c], c))
            step = slack[column]
            for seen in visited:
                row_price[owner[seen]] += step
                column_price[seen] -= step
            for other in unvisited:
                slack[other] -= step
        while column != spare:
            owner[column] = owner[came_from[column]]
            column = came_from[column]
    return sorted((owner[c], c) for c in range(columns) if owner[c] != -1)
