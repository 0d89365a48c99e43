"""Compare two schemas, at every depth and through `$ref`.

A change is breaking unless it can be shown that every value which fitted still does. As in
grading, a key that an object's `properties` do not list never fitted, unless the schema says so.
"""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from itertools import combinations

from gate.core.chat import Json
from gate.core.jsontext import dumps, equal, show
from gate.core.kinds import ChangeKind
from gate.schema.shapes import Form, Shape
from gate.schema.syntax import ALL_TYPES
from gate.verdict.compatibility.differences import (
    ANY_ITEM,
    ANY_KEY,
    Difference,
    additive,
    breaking,
    count_breaking,
    overlap,
    renaming,
    unproven,
    wording,
)
from gate.verdict.compatibility.forms import (
    WORDING,
    are_disjoint,
    have_same_rules,
    is_closed,
    listed_values,
    refuses_key,
    types_of,
)
from gate.verdict.compatibility.limits import groups_of, limit_differences

_MOST_DIFFERENCES = 200  # at one place and below; a shared `$ref` could multiply them without end
_MOST_VALUES_SHOWN = 6
_UNLISTED_KEY = "\0"
_LEAST_LIKENESS = 0.5
_WORD = re.compile(r"\w+")
_SEVERITY = list(ChangeKind)
_Pair = tuple[Shape, Shape]


def schema_differences(old: Shape, new: Shape) -> list[Difference]:
    """List how `new` differs from `old`, the breaking differences first."""
    try:
        return _Comparison().of(old, new)
    except RecursionError:
        return [unproven("is nested too deeply to compare, and may refuse valid calls")]


class _Comparison:
    def __init__(self) -> None:
        self._known: dict[_Pair, list[Difference]] = {}
        self._open: set[_Pair] = set()
        self._assumed: set[_Pair] = set()

    def of(self, old: Shape, new: Shape) -> list[Difference]:
        """A pair that is met again inside itself is taken as unchanged there."""
        pair = (old, new)
        if pair in self._open:
            self._assumed.add(pair)
            return []
        if pair not in self._known:
            known_before = len(self._known)
            self._open.add(pair)
            found = _in_order(self._differences(old, new))
            self._open.remove(pair)
            if pair in self._assumed and count_breaking(found):
                # What was cleared on that assumption must be looked at again.
                for later in list(self._known)[known_before:]:
                    if not count_breaking(self._known[later]):
                        del self._known[later]
            self._known[pair] = found
        return self._known[pair]

    def _differences(self, old: Shape, new: Shape) -> Iterator[Difference]:
        if _is_flat(old) and equal(old.parts, new.parts):
            return
        if not old.has_all_forms or not new.has_all_forms:
            if not _are_alike(old, new):
                yield unproven("has too many alternatives to compare, and may refuse valid calls")
            return
        yield from _wording_differences(old, new)
        if _may_overlap(new) and not _are_alike(old, new):
            yield unproven("has changed `oneOf` alternatives that overlap, so a call may fit two")
        was, is_now = _types(old), _types(new)
        if was - is_now and is_now - was:
            yield breaking(
                f"was {_type_names(was)}, and is now {_type_names(is_now)}", two_way=True
            )
            if not was & is_now:
                return
        elif was - is_now:
            yield breaking(f"was {_type_names(was)}, and is now only {_type_names(is_now)}")
        elif is_now - was:
            yield additive(f"was {_type_names(was)}, and is now {_type_names(is_now)}")
        yield from _value_differences(old, new)
        yield from self._form_differences(old, new, was & is_now)

    def _form_differences(
        self, old: Shape, new: Shape, kinds: frozenset[str]
    ) -> Iterator[Difference]:
        """Hold each old alternative against the new one that comes nearest to it."""
        for kind in sorted(kinds):
            unlisted = [form for form in new.forms if _is_unlisted(form, kind)]
            before = [form for form in old.forms if _is_unlisted(form, kind)]
            if unlisted and not before:
                yield additive("is no longer limited to listed values")
            elif before and not unlisted and not _is_covered(kind, new):
                values = [value for form in new.forms for value in listed_values(form) or ()]
                yield breaking(f"is now limited to {_shown(values)}")
            if not before or not unlisted:
                continue
            matched = []
            for form in before:
                rivals = [each for each in unlisted if not are_disjoint(form, each)]
                if not rivals and len(before) > 1:
                    yield breaking(f"has lost {_alternative(form)}")
                    continue
                tries = {each: self._within(old, form, each, kind) for each in rivals or unlisted}
                nearest = min(tries, key=lambda each: _distance(tries[each]))
                matched.append(nearest)
                yield from tries[nearest]
            for form in unlisted:
                if form not in matched:
                    yield additive(f"has gained {_alternative(form)}")

    def _within(self, whole: Shape, old: Form, new: Form, kind: str) -> list[Difference]:
        found = list(limit_differences(old, new, kind))
        if kind == "array":
            found += self._item_differences(old, new)
        elif kind == "object":
            found += self._key_differences(whole, old, new)
        if _leaves_some_unevaluated(new) and not have_same_rules(_all_of(old), _all_of(new)):
            found.append(unproven("has changed beside an `unevaluated` rule, which may refuse it"))
        return found

    def _item_differences(self, old: Form, new: Form) -> Iterator[Difference]:
        fixed = max(map(len, old.keyword("prefixItems") + new.keyword("prefixItems")), default=0)
        for index in range(fixed + 1):
            step = ANY_ITEM if index == fixed else f"[{index}]"
            yield from (each.under(step) for each in self.of(old.child(index), new.child(index)))

    def _key_differences(self, whole: Shape, old: Form, new: Form) -> Iterator[Difference]:
        before = [key for key in old.declared if not refuses_key(old, key)]
        now = [key for key in new.declared if not refuses_key(new, key)]
        removed = [key for key in before if key not in now]
        added = [key for key in now if key not in before]
        for key in removed:
            likeness = {each: self._likeness(old.child(key), new.child(each)) for each in added}
            best = max([_LEAST_LIKENESS, *likeness.values()])
            heirs = [each for each in added if likeness[each] == best]
            if len(heirs) > 1:
                heirs = get_close_matches(key, heirs, 1, 0.4)
            if len(heirs) == 1:
                added.remove(heirs[0])
                yield renaming(heirs[0]).under(key)
            else:
                yield breaking("was removed", two_way=True).under(key)
        for key in added:
            if key in new.required:
                yield breaking(
                    f"was added, and is required{_despite_default(new.child(key))}"
                ).under(key)
            elif _could_be_sent(key, old, whole) and self._narrows(old.child(key), new.child(key)):
                yield breaking("was added, and limits a key that was free").under(key)
            else:
                yield additive("was added", two_way=True).under(key)
        for key in filter(now.__contains__, before):
            if key in new.required and key not in old.required:
                yield breaking(f"is now required{_despite_default(new.child(key))}").under(key)
            elif key in old.required and key not in new.required:
                yield additive("is no longer required").under(key)
            yield from (each.under(key) for each in self.of(old.child(key), new.child(key)))
        for key in new.required:
            if key not in now and key not in old.required:
                yield breaking("is now required").under(key)
        yield from self._unlisted_key_differences(whole, old, new)

    def _unlisted_key_differences(self, whole: Shape, old: Form, new: Form) -> Iterator[Difference]:
        patterns = ("patternProperties",)
        if not have_same_rules(*({"allOf": groups_of(form, patterns)} for form in (old, new))):
            yield unproven("has changed `patternProperties`, which may refuse valid calls")
        if is_closed(old):
            if not is_closed(new):
                yield additive("now takes keys that it does not list", two_way=True)
        elif is_closed(new) or (old.is_open and not new.is_open):
            yield breaking("no longer takes keys that it does not list")
        elif old.is_open or len(whole.forms) > 1:
            extras = self.of(old.child(_UNLISTED_KEY), new.child(_UNLISTED_KEY))
            yield from (each.under(ANY_KEY) for each in extras)
        elif new.is_open:
            yield additive("now takes keys that it does not list", two_way=True)

    def _narrows(self, old: Shape, new: Shape) -> bool:
        return count_breaking(self.of(old, new)) > 0

    def _likeness(self, old: Shape, new: Shape) -> float:
        """A key may have been renamed if it has the same rules, and much the same description."""
        was, is_now = (
            _WORD.findall(" ".join(map(str, s.keyword("description")))) for s in (old, new)
        )
        shared = overlap(frozenset(was), frozenset(is_now))
        likeness = 1 if shared is None else shared
        if likeness < _LEAST_LIKENESS:
            return 0
        return likeness if all(d.kind is ChangeKind.WORDING for d in self.of(old, new)) else 0


def _despite_default(shape: Shape) -> str:
    defaults = shape.keyword("default")
    return f", though it has the default {show(defaults[0], 40)}" if defaults else ""


def _in_order(differences: Iterable[Difference]) -> list[Difference]:
    distinct = sorted(dict.fromkeys(differences), key=lambda each: _SEVERITY.index(each.kind))
    return distinct[:_MOST_DIFFERENCES]


def _distance(differences: list[Difference]) -> tuple[int, int]:
    return count_breaking(differences), len(differences)


def _all_of(shape: Shape) -> Json:
    return {"allOf": shape.parts}


def _are_alike(old: Shape, new: Shape) -> bool:
    return have_same_rules(_all_of(old), _all_of(new))


def _may_overlap(shape: Shape) -> bool:
    if not shape.keyword("oneOf"):
        return False
    forms = [form for form in shape.forms if types_of(form)]
    has_twins = any(len(each) > len(shape.forms) for each in shape.keyword("oneOf"))
    return has_twins or not all(are_disjoint(*pair) for pair in combinations(forms, 2))


def _leaves_some_unevaluated(form: Form) -> bool:
    """`unevaluatedProperties: false` is not among these, since it only closes the object."""
    rules = [rule for rule in form.keyword("unevaluatedProperties") if rule is not False]
    return any(rule is not True for rule in [*rules, *form.keyword("unevaluatedItems")])


def _could_be_sent(key: str, form: Form, whole: Shape) -> bool:
    if refuses_key(form, key):
        return False
    siblings = (each for each in whole.forms if each is form or not are_disjoint(form, each))
    return any(each.permits(key) for each in siblings if "object" in types_of(each))


def _types(shape: Shape) -> frozenset[str]:
    return frozenset().union(*map(types_of, shape.forms))


def _type_names(types: frozenset[str]) -> str:
    if types == ALL_TYPES:
        return "of any type"
    named = types - {"integer"} if "number" in types else types
    return " or ".join(sorted(named, key=lambda name: (name == "null", name))) or "impossible"


def _is_unlisted(form: Form, kind: str) -> bool:
    return kind in types_of(form) and listed_values(form) is None


def _is_covered(kind: str, shape: Shape) -> bool:
    every_value: dict[str, list[Json]] = {"null": [None], "boolean": [True, False]}
    return kind in every_value and all(map(shape.accepts, every_value[kind]))


def _value_differences(old: Shape, new: Shape) -> Iterator[Difference]:
    if lost := _values_refused(old, new):
        yield breaking(f"no longer takes {_shown(lost)}")
    if gained := _values_refused(new, old):
        yield additive(f"now also takes {_shown(gained)}")


def _values_refused(listing: Shape, other: Shape) -> list[Json]:
    values = (value for form in listing.forms for value in listed_values(form) or ())
    return [value for value in values if not other.accepts(value) and listing.accepts(value)]


def _shown(values: list[Json]) -> str:
    shown = list(dict.fromkeys(show(value, 40) for value in values))
    if len(shown) > _MOST_VALUES_SHOWN:
        more = len(shown) - _MOST_VALUES_SHOWN
        return f"{', '.join(shown[:_MOST_VALUES_SHOWN])} and {more} more"
    return ", ".join(shown)


def _alternative(form: Form) -> str:
    for key in form.declared:
        values = [value for each in form.child(key).forms for value in listed_values(each) or ()]
        if len(values) == 1:
            return f"the alternative whose `{key}` is {show(values[0], 40)}"
    return "an alternative"


def _wording_differences(old: Shape, new: Shape) -> Iterator[Difference]:
    for keyword in WORDING:
        was, is_now = (list(dict.fromkeys(map(dumps, s.keyword(keyword)))) for s in (old, new))
        if was == is_now:
            continue
        if keyword == "default":
            before, now = (_shown(each.keyword(keyword)) or "none" for each in (old, new))
            yield wording(f"has its default changed from {before} to {now}")
        else:
            yield wording(f"has its `{keyword}` changed")


def _is_flat(shape: Shape) -> bool:
    """Whether it holds only scalars, as most arguments do, and so leads to no other schema."""
    values = [value for part in shape.parts if isinstance(part, dict) for value in part.values()]
    # The exact type, since a `$ref` is held as a subclass of `str`.
    return all(type(value) in (str, int, float, bool) for value in values)
