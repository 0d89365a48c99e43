"""Catch an expectation that is miswritten, or that no valid call could meet."""

from collections.abc import Callable, Iterator

from gate.core import patterns
from gate.core.chat import Json
from gate.core.errors import did_you_mean, nearest
from gate.core.jsontext import JsonPath, is_number, show
from gate.schema.flaws import Flaw, standard_flaws
from gate.schema.matchers.comparing import OPERATORS, Comparison, data_key, operator, render
from gate.schema.matchers.dates import read_date
from gate.schema.shapes import Form, Shape

Complaint = tuple[JsonPath, str, str]  # where, what is wrong, how to mend it


def regex_error(pattern: str) -> str | None:
    return patterns.syntax_error(pattern)


def _is_range(arg: Json) -> bool:
    if not isinstance(arg, list) or len(arg) != 2:
        return False
    ends = [end for end in arg if end is not None]
    return bool(ends) and all(map(is_number, ends)) and ends == sorted(ends)


_TAKES: dict[str, tuple[Callable[[Json], object], str]] = {
    "$any": (lambda arg: arg is True, "true"),
    "$absent": (lambda arg: arg is True, "true"),
    "$unchanged": (lambda arg: arg is True, "true"),
    "$one_of": (lambda arg: isinstance(arg, list) and arg, "a list of one or more values"),
    "$unordered": (lambda arg: isinstance(arg, list), "a list"),
    "$regex": (lambda arg: isinstance(arg, str) and not regex_error(arg), "a regular expression"),
    "$like": (lambda arg: isinstance(arg, str), "a string"),
    "$judge": (lambda arg: isinstance(arg, str) and arg.strip(), "a rubric in words"),
    "$approx": (is_number, "a number"),
    "$range": (_is_range, "[lowest, highest], where one end may be null"),
    "$date": (
        lambda arg: isinstance(arg, str) and read_date(arg),
        "a day such as 2027-01-05, or a time such as 2027-01-05T09:00Z",
    ),
}
_NEEDS_TYPE = {
    "$regex": {"string"},
    "$like": {"string"},
    "$date": {"string"},
    "$json": {"string"},
    "$contains": {"string", "array"},
    "$unordered": {"array"},
    "$approx": {"number", "integer"},
    "$range": {"number", "integer"},
}


def syntax_complaints(expected: Json, path: JsonPath = ()) -> Iterator[Complaint]:
    """Find matchers that are unknown, misplaced, or given the wrong kind of argument."""
    if isinstance(expected, list):
        for index, item in enumerate(expected):
            yield from syntax_complaints(item, (*path, index))
    if not isinstance(expected, dict):
        return
    op = operator(expected)
    for key, value in expected.items():
        here = (*path, key)
        if key == "$within":
            if op != "$approx" or not is_number(value) or value < 0:
                yield here, "`$within` takes a number of 0 or more, beside `$approx`", ""
        elif key.startswith("$") and not key.startswith("$$") and key not in OPERATORS:
            yield here, f"unknown matcher `{key}`", _unknown_matcher_advice(key)
        elif op and key != op:
            yield here, f"`{key}` cannot stand beside `{op}`", "give one matcher for a value"
        elif key in _TAKES and not _TAKES[key][0](value):
            yield here, f"`{key}` cannot take {show(value)}", f"give it {_TAKES[key][1]}"
        elif key != "$literal":
            yield from syntax_complaints(value, here)


def _unknown_matcher_advice(key: str) -> str:
    advice = f"to expect this as data, write `${key}` or wrap the object in {{$literal: ...}}"
    suggestion = nearest(key, OPERATORS)
    if suggestion is None:
        return advice
    return f"did you mean `{suggestion}`? Or, {advice}"


def schema_complaints(
    expected: Json, shape: Shape, path: JsonPath = (), *, required: bool = False
) -> list[Complaint]:
    """Say why no value that fits `shape` can meet `expected`. The list is empty if one can."""
    op = operator(expected)
    if op == "$absent" and required and not (shape.nullable or shape.keyword("default")):
        return [(path, "it is required, so it cannot be absent", "")]
    if op in ("$absent", "$any", "$not") or (op == "$optional" and not required):
        return []
    if op in ("$one_of", "$optional"):
        options = expected[op] if op == "$one_of" else [expected[op]]
        return min((schema_complaints(o, shape, path, required=required) for o in options), key=len)
    if op == "$literal" or not isinstance(expected, dict | list):
        value = expected[op] if op else expected
        flaws = standard_flaws(value, shape)
        if not flaws:
            return []
        flaw = flaws[0]
        message = f"the schema wants {flaw.expected}, not {flaw.actual}"
        return [((*path, *flaw.path), message, _advice(value, flaw))]
    kind = "array" if isinstance(expected, list) else "object"
    needed = _NEEDS_TYPE.get(op or "", {kind})
    if op and op not in _NEEDS_TYPE:
        return []
    forms = [form for form in shape.forms if form.types & needed]
    if not forms:
        types = " or ".join(sorted({name for form in shape.forms for name in form.types}))
        return [(path, f"the schema wants {types}, not {render(expected)}", "")]
    return min((list(_form_complaints(op, expected, form, path)) for form in forms), key=len)


def _form_complaints(
    op: str | None, expected: Json, form: Form, path: JsonPath
) -> Iterator[Complaint]:
    for members in form.keyword("enum"):
        try:
            fits_none = all(Comparison().flaws(expected, member, form) for member in members)
        except patterns.SlowPattern as slow:
            yield path, str(slow), ""
            return
        if fits_none:
            yield path, f"none of the schema's values {show(members)} is {render(expected)}", ""
            return
    if op in ("$range", "$approx"):
        within = expected.get("$within", 0)
        arg = expected[op]
        low, high = arg if op == "$range" else (arg - within, arg + within)
        below = high is not None and any(high < least for least in form.keyword("minimum"))
        if below or (low is not None and any(low > most for most in form.keyword("maximum"))):
            yield path, f"the schema's bounds leave out {render(expected)}", ""
    elif op == "$unordered" or isinstance(expected, list):
        items = expected[op] if op else expected
        too_few = any(len(items) < least for least in form.keyword("minItems"))
        if too_few or any(len(items) > most for most in form.keyword("maxItems")):
            yield path, f"the schema does not allow {len(items)} items", ""
        if op == "$unordered" and form.keyword("prefixItems"):
            return  # each position has its own schema, and an item may be at any of them
        for index, item in enumerate(items):
            yield from schema_complaints(item, form.child(index), (*path, index), required=True)
    elif op is None:
        for written, value in expected.items():
            key, here = data_key(written), (*path, written)
            if form.permits(key):
                required = key in form.required
                yield from schema_complaints(value, form.child(key), here, required=required)
            elif operator(value) != "$absent":
                yield here, "the schema has no such argument", did_you_mean(key, form.declared)


def _advice(value: Json, flaw: Flaw) -> str:
    if value is None:
        return "write {$absent: true} to expect no value"
    wants_string = flaw.expected_types[:1] == ("string",)
    if wants_string and not isinstance(value, dict | list):
        return "put the value in quotes"
    return ""
