"""Compare the limits that two alternatives put on values of one type."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from gate.core.chat import JsonObject
from gate.core.jsontext import show
from gate.schema.shapes import Form
from gate.verdict.compatibility.differences import Difference, additive, breaking, unproven
from gate.verdict.compatibility.forms import have_same_rules

_SIZES = {
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
    "object": ("minProperties", "maxProperties"),
}
# Keywords that work together. One group is known to be harmless only if it stays as it was.
_INTRICATE_FOR_ALL = [("not",), ("if", "then", "else")]
_INTRICATE: dict[str, list[tuple[str, ...]]] = {
    "array": [("contains", "minContains", "maxContains")],
    "object": [("dependentSchemas",), ("dependentRequired",), ("propertyNames",)],
}


class _Bound(NamedTuple):
    """A lower bound, or an upper one negated, so that the greater is always the tighter."""

    value: float
    is_exclusive: bool = False


def limit_differences(old: Form, new: Form, kind: str) -> Iterator[Difference]:
    if kind in ("integer", "number"):
        yield from _number_differences(old, new)
    if kind in _SIZES:
        least, most = _SIZES[kind]
        yield from _moved(least, _least(old, least), _least(new, least), 1)
        yield from _moved(most, _most(old, most), _most(new, most), -1)
    if kind == "string":
        yield from _named_rules(old, new, "pattern")
        yield from _named_rules(old, new, "format")
    if kind == "array":
        was, is_now = any(old.keyword("uniqueItems")), any(new.keyword("uniqueItems"))
        if is_now and not was:
            yield breaking("no longer takes repeated items")
        elif was and not is_now:
            yield additive("now takes repeated items")
    for keywords in (*_INTRICATE_FOR_ALL, *_INTRICATE.get(kind, ())):
        yield from _intricate_rules(old, new, keywords)


def _number_differences(old: Form, new: Form) -> Iterator[Difference]:
    is_whole = "number" not in old.types
    for name, exclusive, sign in (
        ("minimum", "exclusiveMinimum", 1),
        ("maximum", "exclusiveMaximum", -1),
    ):
        was, is_now = (_bound(form, name, exclusive, sign) for form in (old, new))
        if not is_whole or _as_whole(was) != _as_whole(is_now):
            yield from _moved(name, was, is_now, sign)
    before, now = _steps(old), _steps(new)
    if is_whole:
        before.append(Fraction(1))
        now.append(Fraction(1))
    dropped = [step for step in before if all(each % step for each in now)]
    if added := [step for step in now if all(each % step for each in before)]:
        yield breaking(f"must now be a multiple of {float(added[0]):g}", two_way=bool(dropped))
    elif dropped:
        yield additive(f"need no longer be a multiple of {float(dropped[0]):g}")


def _steps(form: Form) -> list[Fraction]:
    return [Fraction(str(step)) for step in form.keyword("multipleOf") if math.isfinite(step)]


def _bound(form: Form, inclusive: str, exclusive: str, sign: int) -> _Bound:
    bounds = [_Bound(sign * value) for value in form.keyword(inclusive)]
    bounds += [_Bound(sign * value, True) for value in form.keyword(exclusive)]
    return max(bounds, default=_Bound(-math.inf))


def _as_whole(bound: _Bound) -> float:
    if math.isinf(bound.value):
        return bound.value
    return math.floor(bound.value) + 1 if bound.is_exclusive else math.ceil(bound.value)


def _least(form: Form, keyword: str) -> _Bound:
    return _Bound(max(form.keyword(keyword), default=0) or -math.inf)


def _most(form: Form, keyword: str) -> _Bound:
    limits = form.keyword(keyword)
    if keyword == "maxItems":
        ended = (part for part in form.objects if part.get("items") is False)
        limits += [len(part.get("prefixItems", ())) for part in ended]
    return _Bound(-min(limits, default=math.inf))


def _moved(name: str, was: _Bound, is_now: _Bound, sign: int) -> Iterator[Difference]:
    if was == is_now:
        return
    summary = f"has its `{name}` changed from {_shown(was, sign)} to {_shown(is_now, sign)}"
    yield breaking(summary) if is_now > was else additive(summary)


def _shown(bound: _Bound, sign: int) -> str:
    if math.isinf(bound.value):
        return "none"
    number = show(sign * bound.value)
    return f"{number} (exclusive)" if bound.is_exclusive else number


def _named_rules(old: Form, new: Form, keyword: str) -> Iterator[Difference]:
    before, now = old.keyword(keyword), new.keyword(keyword)
    dropped = [each for each in before if each not in now]
    if added := [each for each in now if each not in before]:
        yield breaking(f"must now have the {keyword} {show(added[0])}", two_way=bool(dropped))
    elif dropped:
        yield additive(f"need no longer have the {keyword} {show(dropped[0])}")


def _intricate_rules(old: Form, new: Form, keywords: tuple[str, ...]) -> Iterator[Difference]:
    before, now = groups_of(old, keywords), groups_of(new, keywords)
    if not all(any(have_same_rules(each, other) for other in before) for each in now):
        yield unproven(f"has a new or changed `{keywords[0]}`, which may refuse valid calls")
    elif len(now) < len(before):
        yield additive(f"has lost a condition under `{keywords[0]}`")


def groups_of(form: Form, keywords: tuple[str, ...]) -> list[JsonObject]:
    """Give these keywords of each of the form's schemas that has the first of them."""
    holders = (part for part in form.objects if keywords[0] in part)
    return [{key: part[key] for key in keywords if key in part} for part in holders]
