"""Find where a config and its cases mention a tool or an argument, and plan the edits."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from gate.authoring.rename.names import Renaming
from gate.core import jsontext
from gate.core.chat import Json
from gate.core.errors import Problem
from gate.privacy.masking import Masker
from gate.schema.matchers.comparing import ABSENT, operator, value_at, written_key
from gate.suite.cases.expectations import looks_like_a_glob
from gate.suite.editing.edits import Edit, RenameKey, SetValue
from gate.suite.editing.files import edited
from gate.suite.formats.document import Document, Location

_CHOICES = ("auto", "none", "required")
_ARGUMENT_SETTINGS = ("coerce", "allow_extra", "operation_id", "path_argument")


@dataclass(slots=True)
class Mentions:
    """Gathers the edits for each document, and the places that need a person."""

    renaming: Renaming
    tools: frozenset[str]  # every name that is known
    namespaces: frozenset[str] = frozenset()  # those that the renamed tool is in
    may_grow: bool = False  # an application may have tools that are not known
    edits: dict[Document, list[Edit]] = field(default_factory=dict)
    left_alone: list[Problem] = field(default_factory=list)
    guards: set[Location] = field(default_factory=set)  # edits whose lack no run would notice

    def in_config(self, top: Location) -> None:
        self._picks(top)
        for target in _children(top.at("targets")):
            self._picks(target)
            for entry in _items(target.at("run_tools")):
                self._name_or_glob(entry)
        renaming, settings = self.renaming, top.at("tool_settings")
        for own in map(settings.at, sorted(renaming.owners)):
            self._arguments(own.at("example"), are_matchers=False)
            for key in _ARGUMENT_SETTINGS:
                for entry in _items(own.at(key)):
                    self._field(entry)
        if not renaming.tool and _value(settings.at(renaming.old)) is not ABSENT:
            self._rename_key(settings.at(renaming.old), renaming.new)

    def in_mask(self, top: Location, masker: Masker) -> None:
        """Mask an argument's new name too. Other tools and results may still use the old one."""
        old, new, mask = self.renaming.old, self.renaming.new, top.at("mask")
        if not self.renaming.tool or not masker.is_field(old) or masker.is_field(new):
            return
        if isinstance(_value(mask), dict):
            self._add_guard(mask.at("fields"), new)
        else:
            self._set(mask, {"fields": [new]})
            self.guards.add(mask)

    def in_defaults(self, place: Location) -> None:
        """Look at the keys that both a case and the top of its file can have."""
        self._picks(place)
        self._tool_choice(place.at("tool_choice"))
        self._forbid(place.at("forbid"))
        for entry in _items(place.at("allow")):
            self._name_or_glob(entry)
        for message in _items(place.at("history")):
            if _value(message.at("role")) == "tool":
                self._name(message.at("name"))
            for call in _items(message.at("tool_calls")):
                has_function = _value(call.at("function")) is not ABSENT
                self._earlier_call(call.at("function") if has_function else call)

    def in_case(self, case: Location) -> None:
        self.in_defaults(case)
        self._expectation(case.at("expect"))
        for step in _items(case.at("steps")):
            self._picks(step)
            self._expectation(step.at("expect"))

    def _forbid(self, place: Location) -> None:
        """Whatever was forbidden stays so. A glob is kept for as long as it can match a tool."""
        renaming, entries = self.renaming, _items(place)
        written = [str(_value(entry)) for entry in entries]
        others = self.tools - {renaming.old}
        for entry, glob in zip(entries, list(written), strict=True):
            prefix = self._prefix_lost_by(glob)
            if prefix is None:
                self._name_or_glob(entry)
                continue
            new = prefix + renaming.new
            is_guarded = prefix + renaming.old in written or any(
                fnmatchcase(new, each) for each in written
            )
            if not self.may_grow and not any(fnmatchcase(prefix + name, glob) for name in others):
                self._set(entry, new)
            elif not is_guarded:
                self._add_guard(place, new)
            written.append(new)

    def _prefix_lost_by(self, glob: str) -> str | None:
        """Give the namespace, or "", under which a glob matches the old name and not the new."""
        if self.renaming.tool or not looks_like_a_glob(glob):
            return None
        for prefix in self._prefixes():
            old, new = prefix + self.renaming.old, prefix + self.renaming.new
            if fnmatchcase(old, glob) and not fnmatchcase(new, glob):
                return prefix
        return None

    def _prefixes(self) -> list[str]:
        return ["", *(f"{namespace}." for namespace in sorted(self.namespaces))]

    def _expectation(self, place: Location) -> None:
        for inner in (*_items(place.at("any_of")), *_items(place.at("calls"))):
            self._expectation(inner)
        name, owners = _value(place.at("tool")), self.renaming.owners
        self._name_or_glob(place.at("tool"))
        if not owners or not isinstance(name, str):
            return
        if name in self.tools or not looks_like_a_glob(name):
            meant = {name}
        else:
            meant = {each for each in self.tools if fnmatchcase(each, name)}
        arguments = place.at("arguments")
        if meant and meant <= owners:
            self._arguments(arguments, are_matchers=True)
        elif meant & owners and any(self._keys(arguments, self.renaming.parents, True)):
            self._leave(arguments, f"`{name}` matches other tools too", "split it with `any_of`")

    def _picks(self, place: Location) -> None:
        for entry in _items(place.at("tools")):
            self._name(entry)

    def _tool_choice(self, place: Location) -> None:
        if _value(place) not in _CHOICES:
            function = place.at("function")
            for spelling in (place, place.at("name"), function, function.at("name")):
                self._name(spelling)

    def _earlier_call(self, call: Location) -> None:
        self._name(call.at("name"))
        if str(_value(call.at("name"))) not in self.renaming.owners:
            return
        arguments = call.at("arguments")
        text = _value(arguments)
        if not isinstance(text, str):
            self._arguments(arguments, are_matchers=False)
            return
        try:
            inner = Document(call.document.name, jsontext.loads(text or "{}"))
        except ValueError:
            if "{{" in text:
                self._leave(arguments, "these arguments are JSON only once `vars` are filled in")
            return
        within = Mentions(self.renaming, self.tools)
        within._arguments(Location(inner), are_matchers=False)
        if within.left_alone:
            self._leave(arguments, "these arguments hold a variable, or the new name")
        elif within.edits:
            self._set(arguments, edited(text, "arguments.json", within.edits[inner]))

    def _name(self, place: Location) -> None:
        if not self.renaming.tool and _value(place) == self.renaming.old:
            self._set(place, self.renaming.new)

    def _name_or_glob(self, place: Location) -> None:
        written, renaming = _value(place), self.renaming
        if renaming.tool or not isinstance(written, str):
            return
        for prefix in self._prefixes():
            old, new = prefix + renaming.old, prefix + renaming.new
            if written == old:
                self._set(place, new)
            elif looks_like_a_glob(written):
                self._glob(place, written, old, new)

    def _glob(self, place: Location, glob: str, old: str, new: str) -> None:
        if fnmatchcase(old, glob) and not fnmatchcase(new, glob):
            self._leave(place, f"`{glob}` matched `{old}`, and does not match `{new}`")
        elif fnmatchcase(new, glob) and not fnmatchcase(old, glob):
            self._leave(place, f"`{glob}` did not match `{old}`, and matches `{new}`")

    def _field(self, place: Location) -> None:
        """Rename within a dotted path of `tool_settings`, such as `lines[].sku`."""
        written, renaming = str(_value(place)), self.renaming
        parts, depth = written.split("."), len(renaming.parents)
        bare = written.replace("[]", "")
        if bare.split(".")[: depth + 1] == [*renaming.parents, renaming.old]:
            parts[depth] = renaming.new + parts[depth].removeprefix(renaming.old)
            self._set(place, ".".join(parts))
        elif looks_like_a_glob(bare):
            below = parts[depth + 1 :]
            old, new = ([*renaming.parents, name, *below] for name in (renaming.old, renaming.new))
            self._glob(place, bare, ".".join(old), ".".join(new))

    def _arguments(self, place: Location, *, are_matchers: bool) -> None:
        for key, new in self._keys(place, self.renaming.parents, are_matchers):
            self._rename_key(key, new)

    def _keys(
        self, place: Location, parents: tuple[str, ...], are_matchers: bool
    ) -> Iterator[tuple[Location, str]]:
        """Yield each key that has the old name, with its new spelling. Lists have no name."""
        value = _value(place)
        if isinstance(value, str) and value.startswith("{{"):
            self._leave(place, f"`{value}` may hold `{self.renaming.old}`", "look in `vars`")
        elif isinstance(value, list):
            for item in _items(place):
                yield from self._keys(item, parents, are_matchers)
        elif are_matchers and (matcher := operator(value)):
            yield from self._keys(place.at(matcher), parents, matcher != "$literal")
        elif isinstance(value, dict):
            spell = written_key if are_matchers else str
            if parents:
                yield from self._keys(place.at(spell(parents[0])), parents[1:], are_matchers)
            elif spell(self.renaming.old) in value:
                yield place.at(spell(self.renaming.old)), spell(self.renaming.new)

    def _rename_key(self, place: Location, new: str) -> None:
        if new in value_at(place.document.data, place.path[:-1]):
            self._leave(place, f"`{new}` is already beside `{place.path[-1]}`", "keep one")
        else:
            self.edits.setdefault(place.document, []).append(RenameKey(place.path, new))

    def _add_guard(self, place: Location, name: str) -> None:
        items = [_value(item) for item in _items(place)]
        if isinstance(_value(place), list):
            place = place.at(len(items))
            self._set(place, name)
        else:
            self._set(place, [*items, name])
        self.guards.add(place)

    def _set(self, place: Location, value: Json) -> None:
        self.edits.setdefault(place.document, []).append(SetValue(place.path, value))

    def _leave(self, place: Location, reason: str, advice: str = "change it by hand") -> None:
        self.left_alone.append(place.problem(f"left alone: {reason}", advice))


def _value(place: Location) -> Json:
    return value_at(place.document.data, place.path)


def _items(place: Location) -> list[Location]:
    """Give the items of a list. One value may stand for a list of one."""
    value = _value(place)
    if isinstance(value, list):
        return [place.at(index) for index in range(len(value))]
    return [] if value is ABSENT or value is None else [place]


def _children(place: Location) -> list[Location]:
    value = _value(place)
    return [place.at(key) for key in value] if isinstance(value, dict) else []
