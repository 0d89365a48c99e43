"""Compare two sets of tool definitions, and recognise a tool that was renamed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from functools import lru_cache

from gate.core import jsontext
from gate.core.chat import OUTPUT_SCHEMA, Json, JsonObject
from gate.core.errors import NoAnswer
from gate.core.figures import listed
from gate.core.judgement import ToolChange
from gate.core.kinds import ChangeKind
from gate.core.snapshot import Piece
from gate.schema.shapes import compile_schema
from gate.schema.syntax import BadSchema
from gate.suite.tools.dialects import as_json_schema
from gate.verdict.compatibility.differences import (
    Difference,
    additive,
    breaking,
    overlap,
    renaming,
    wording,
)
from gate.verdict.compatibility.schemas import schema_differences

Definitions = Mapping[str, JsonObject]  # by label
_LEAST_LIKENESS = 0.7


def tool_changes(old: Definitions, new: Definitions) -> list[ToolChange]:
    """List every change, the breaking ones first."""
    renamed, changes = renamed_tools(old, new), []
    for label, definition in old.items():
        now = renamed.get(label, label)
        if now not in new:
            changes.append(tool_change(label, breaking("was removed")))
            continue
        if now != label:
            changes.append(tool_change(label, renaming(new[now]["name"])))
        differences = _differences(jsontext.dumps(definition), jsontext.dumps(new[now]))
        changes += [tool_change(now, each) for each in differences]
    successors = set(renamed.values())
    added = [label for label in new if label not in old and label not in successors]
    changes += [tool_change(label, additive("was added")) for label in added]
    return sorted(changes, key=lambda change: list(ChangeKind).index(change.kind))


def renamed_tools(old: Definitions, new: Definitions) -> dict[str, str]:
    """Pair each tool that is gone with the new one that is most like it, if one is like enough."""
    gone, added = (
        {k: one[k] for k in one if k not in other} for one, other in ((old, new), (new, old))
    )
    # Most renames change nothing else, and those are found without comparing every pair.
    before, after = _by_content(gone), _by_content(added)
    renamed = {
        labels[0]: after[content][0]
        for content, labels in before.items()
        if content[1] and len(labels) == len(after.get(content, ())) == 1
    }
    taken = set(renamed.values())
    free = [label for label in added if label not in taken]
    scored = [
        (_likeness(old[was], new[now]), was, now)
        for was in gone
        if was not in renamed
        for now in free
        if Piece.of_tool(was).owner == Piece.of_tool(now).owner
    ]
    for likeness, was, now in sorted(scored, key=lambda each: -each[0]):
        if likeness >= _LEAST_LIKENESS and was not in renamed and now not in taken:
            renamed[was] = now
            taken.add(now)
    return renamed


def _by_content(tools: Definitions) -> dict[tuple[object, ...], list[str]]:
    labels: dict[tuple[object, ...], list[str]] = defaultdict(list)
    for label, each in tools.items():
        labels[Piece.of_tool(label).owner, _words(each), _argument_names(each)].append(label)
    return dict(labels)


def _likeness(old: JsonObject, new: JsonObject) -> float:
    """Weigh the description, the arguments' names and the name. What both lack says nothing."""
    described = overlap(_words(old), _words(new))
    if old.get("description") and old["description"] == new.get("description"):
        described = 1
    argued = overlap(_argument_names(old), _argument_names(new))
    if described is not None and described < 0.4:
        return 0  # not even the same name and arguments would make up for it
    named = SequenceMatcher(None, old["name"].lower(), new["name"].lower()).ratio()
    weighed = [(described, 0.5), (argued, 0.3), (named, 0.2)]
    known = [(score, weight) for score, weight in weighed if score is not None]
    return sum(score * weight for score, weight in known) / sum(weight for _, weight in known)


def _words(definition: JsonObject) -> frozenset[str]:
    return _split(definition.get("description", ""), definition["name"])


@lru_cache(maxsize=1024)
def _split(description: str, own_name: str) -> frozenset[str]:
    return frozenset(description.replace(own_name, "").lower().split())


def _argument_names(definition: JsonObject) -> frozenset[str]:
    properties = definition.get("parameters", {}).get("properties")
    return frozenset(properties) if isinstance(properties, dict) else frozenset()


def tool_change(label: str, difference: Difference) -> ToolChange:
    name, path = Piece.of_tool(label).name, difference.path_text
    subject = f"{name}.{path}" if path else name
    summary = f"`{subject}` {difference.summary}"
    predicate = f"`{path}` {difference.summary}" if path else difference.summary
    return ToolChange(name, difference.kind, path, summary, difference.renamed_to, predicate)


def told_once(changes: Iterable[ToolChange], most_named: int = 12) -> list[str]:
    """Give a sentence for each change, and one for a change that many tools share."""
    alike: dict[str, list[ToolChange]] = defaultdict(list)
    for change in changes:
        alike[change.predicate or change.summary].append(change)
    sentences = []
    for predicate, group in alike.items():
        tools = list(dict.fromkeys(change.tool for change in group))
        if len(tools) == 1:
            sentences.append(group[0].summary)
        elif group[0].path:
            sentences.append(f"in {len(tools):,} tools, {predicate}: {listed(tools, most_named)}")
        else:
            sentences.append(f"each of {listed(tools, most_named)} {predicate}")
    return sentences


@lru_cache(maxsize=1024)  # a run decides again after each round
def _differences(old_text: str, new_text: str) -> tuple[Difference, ...]:
    old, new = jsontext.loads(old_text), jsontext.loads(new_text)
    found = list(_own_differences(old, new))
    before, now = old.get("parameters", {}), new.get("parameters", {})
    if jsontext.dumps(before) != jsontext.dumps(now):
        # Arguments are an object, whether or not the schema says so.
        in_schema = _schema_differences(before | {"type": "object"}, now | {"type": "object"})
        found += in_schema or [wording("has its schema rewritten, with the same meaning")]
    return (*found, *_output_differences(old.get(OUTPUT_SCHEMA), new.get(OUTPUT_SCHEMA)))


def _output_differences(old: JsonObject | None, new: JsonObject | None) -> Iterator[Difference]:
    if old and not new:
        yield breaking("no longer has an output schema")
    elif old and new and old != new:
        for each in _schema_differences(old, new) or [wording("has its schema rewritten")]:
            place = f"`{each.path_text}` in its result" if each.path else "its result"
            yield Difference(each.for_readers.kind, f"has changed: {place} {each.summary}")


def _schema_differences(old: JsonObject, new: JsonObject) -> list[Difference]:
    try:
        return schema_differences(*(compile_schema(as_json_schema(each)) for each in (old, new)))
    except (BadSchema, NoAnswer) as error:
        return [breaking(f"has a schema that cannot be compared ({error})", two_way=True)]


def _own_differences(old: JsonObject, new: JsonObject) -> Iterator[Difference]:
    hints, new_hints = old.get("annotations", {}), new.get("annotations", {})
    if hints.get("readOnlyHint") is True and new_hints.get("readOnlyHint") is not True:
        yield breaking("was read-only, and may now write")
    elif hints != new_hints:
        yield wording("has its annotations changed")
    native, new_native = old.get("native", {}), new.get("native", {})
    if native.get("kind", "function") != new_native.get("kind", "function"):
        yield breaking("is now another kind of tool")
    elif native.get("namespace", {}).get("name") != new_native.get("namespace", {}).get("name"):
        yield breaking("has moved to another namespace")
    elif _grammar(new_native) not in (None, _grammar(native)):
        yield breaking("has a new or changed grammar, which may refuse valid calls")
    elif native != new_native:
        yield wording("has its provider's own keys changed")
    for key in ("description", "strict"):
        if old.get(key) != new.get(key):
            yield wording(f"has its `{key}` changed")


def _grammar(native: JsonObject) -> Json:
    """Give the `format` that limits a custom tool's text, in either of OpenAI's spellings."""
    if native.get("kind") != "custom":
        return None
    keys = native.get("keys", {})
    holder = keys["custom"] if isinstance(keys.get("custom"), dict) else keys
    written = holder.get("format")
    return written if isinstance(written, dict) and written.get("type") == "grammar" else None
