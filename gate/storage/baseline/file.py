"""Turn a baseline into a file of format 2, and back. docs/baseline.md describes the file."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import TypeAdapter

from gate.core import jsontext
from gate.core.baseline import Baseline, BaselineCase, BaselineTarget
from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput
from gate.core.limits import Rules
from gate.core.snapshot import Snapshot
from gate.storage import validation
from gate.storage.baseline.usage import CaseUsage, UsageByCase, shared_tokens_of, typical
from gate.storage.records import fields_of
from gate.suite.formats.document import Location

_flat = json.JSONEncoder(ensure_ascii=False, default=fields_of).encode
_indented = json.JSONEncoder(ensure_ascii=False, default=fields_of, indent=2).encode


class Entries(JsonObject):
    """A mapping whose entries different branches may add, edit or remove.

    Git cannot merge changes to lines that touch. Each comma therefore has a line of its own, so
    that adding an entry changes no line of its neighbours.
    """


class Section(JsonObject):
    """A mapping with fixed keys, which may hold `Entries`."""


class OneLine(JsonObject):
    """A mapping whose values belong together, so that git must never merge two versions of it."""


def lay_out(top: Section) -> str:
    return "".join(_pieces(top, "\n")) + "\n"


def _pieces(value: Json, margin: str) -> Iterator[str]:
    inner = margin + "  "
    if isinstance(value, OneLine):
        yield "{" + inner + _flat(value)[1:-1] + margin + "}"
    elif value and isinstance(value, Entries | Section):
        comma = inner + "," if isinstance(value, Entries) else ","
        separator = "{"
        for key, item in value.items():
            yield f"{separator}{inner}{_flat(key)}: "
            yield from _pieces(item, inner)
            separator = comma
        yield margin + "}"
    else:
        yield _indented(value).replace("\n", margin)


VERSION = 2
REPAIR = "restore the file from git, or delete it and record it again"
_SHARED_FIELDS = ("system", "tools")


@dataclass(slots=True)
class StoredBaseline:
    """A baseline, with each case's usage in the form in which the file keeps it."""

    baseline: Baseline
    usage: dict[str, UsageByCase] = field(default_factory=dict)  # by target


@dataclass(slots=True)
class _CaseAdditions:
    usage: CaseUsage | None = None


@dataclass(slots=True)
class _TargetAdditions:
    cases: dict[str, _CaseAdditions]
    # Where it differs from the shared ones: its own, the name of a target with the same, or none.
    system: dict[str, list[str] | str | None] = field(default_factory=dict)
    tools: dict[str, JsonObject | str | None] = field(default_factory=dict)
    digests: dict[str, str | None] = field(default_factory=dict)  # those that cannot be derived


@dataclass(slots=True)
class Additions:
    """The keys that format 2 has beside those of a `Baseline`."""

    targets: dict[str, _TargetAdditions]
    system: dict[str, list[str]]
    tools: dict[str, JsonObject]


def complete(baseline: Baseline, additions: Additions, top: Location) -> StoredBaseline:
    """Fill in what the file stores once, or not at all: tools, prompts, digests and spending."""
    stored = StoredBaseline(baseline)
    for name, target in baseline.targets.items():
        added = additions.targets[name]
        system, tools = (_resolved(part, name, additions, top) for part in _SHARED_FIELDS)
        setup = replace(target.setup, system=system, tools=tools)
        validation.require_sound(setup, top.at("targets", name), REPAIR)
        digests = setup.digested().digests | added.digests
        known = {piece: digest for piece, digest in digests.items() if digest is not None}
        target.setup = setup = replace(setup, digests=known)
        usage = {case: entry.usage for case, entry in added.cases.items() if entry.usage}
        stored.usage[name] = usage
        shared = shared_tokens_of(setup)
        spending = {case: each.spending(shared) for case, each in usage.items()}
        for case, spent in spending.items():
            target.cases[case].spending = spent
        if spending and len(spending) == len(target.cases):
            target.spending = typical(list(spending.values()))
    return stored


def _resolved(part: str, target: str, additions: Additions, top: Location) -> dict[str, Any]:
    pieces = dict(getattr(additions, part))
    for label, value in getattr(additions.targets[target], part).items():
        pieces[label] = value
        if isinstance(value, str):
            other = additions.targets.get(value)
            pieces[label] = getattr(other, part).get(label) if other else None
            if not isinstance(pieces[label], list | dict):
                message = f"`{label}` is said to be as in the target `{value}`, which lacks it"
                raise InvalidInput(top.at("targets", target, part, label).problem(message, REPAIR))
    return {label: pieces[label] for label in sorted(pieces) if pieces[label] is not None}


def render(stored: StoredBaseline) -> str:
    targets = dict(sorted(stored.baseline.targets.items()))
    top = Section(version=VERSION)
    differences: dict[str, JsonObject] = {name: {} for name in targets}
    for part in _SHARED_FIELDS:
        top[part], own = _share({name: getattr(t.setup, part) for name, t in targets.items()})
        for name in targets:
            differences[name][part] = own[name]
    top["targets"] = Entries(
        (name, _target(target, differences[name], stored.usage.get(name, {})))
        for name, target in targets.items()
    )
    return lay_out(top)


def _share(by_target: Mapping[str, JsonObject]) -> tuple[Entries, dict[str, Entries]]:
    """Split pieces into those that most targets have alike, and how each target differs."""
    shared = Entries()
    own = {name: Entries() for name in by_target}
    for label in sorted({label for pieces in by_target.values() for label in pieces}):
        texts = {name: jsontext.dumps(pieces.get(label)) for name, pieces in by_target.items()}
        usual, holders = Counter(texts.values()).most_common(1)[0]
        if 2 * holders <= len(texts):
            usual = "null"
        first_holder: dict[str, str] = {}
        for name, text in texts.items():
            value = by_target[name].get(label)
            if text == usual:
                if value is not None:
                    shared[label] = value
            elif value is not None and text in first_holder:
                own[name][label] = first_holder[text]
            else:
                own[name][label] = value
                first_holder[text] = name
    return shared, own


def _target(target: BaselineTarget, differences: JsonObject, usage: UsageByCase) -> Section:
    apart = (*_SHARED_FIELDS, "digests")
    section = Section(_without(target, "cases"))
    unused = () if target.setup.own else ("own", "overrides_model")
    setup = _as_read(Snapshot, _without(target.setup, *apart))
    section["setup"] = _without(setup, *apart, *unused)
    if target.rules:
        section["rules"] = _as_read(Rules, fields_of(target.rules))
    # Format 1 had one figure for all cases. It serves until each case has its own.
    if target.spending is None or target.cases.keys() <= usage.keys():
        del section["spending"]
    section.update(differences)
    # A piece that held a key is stored masked, and so no longer gives its digest.
    derived, real = target.setup.digested().digests, target.setup.digests
    section["digests"] = Entries(
        (piece, real.get(piece))
        for piece in sorted(derived | real)
        if derived.get(piece) != real.get(piece)
    )
    section["cases"] = Entries(
        (name, _case(target.cases[name], usage.get(name))) for name in sorted(target.cases)
    )
    return section


def _case(case: BaselineCase, usage: CaseUsage | None) -> OneLine:
    unused = ["app_did"] if case.app_did is None else []
    unused += [] if case.varied else ["varied"]
    return OneLine(_without(case, "spending", *unused), usage=usage)


def _without(record: object, *names: str) -> JsonObject:
    return {name: value for name, value in fields_of(record).items() if name not in names}


def _as_read(kind: type, values: JsonObject) -> Json:
    """Give values the types that reading gives them, or `0` would be rewritten as `0.0` later."""
    return TypeAdapter(kind).validate_python(values)
