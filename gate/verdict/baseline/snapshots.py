"""Record what produced a run's answers, and say how that differs from the baseline."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher, unified_diff
from functools import lru_cache

from gate.core.baseline import BaselineTarget
from gate.core.chat import OUTPUT_SCHEMA, Json, JsonObject, NativeTool, Tool
from gate.core.figures import listed
from gate.core.jsontext import as_text, digest
from gate.core.judgement import Change
from gate.core.programs import instructions_of
from gate.core.run import CaseRun, TargetRun
from gate.core.snapshot import After, Aside, Piece, PieceKind, Snapshot, SomeCases, WithTool
from gate.privacy.hidden_keys import spelled_like
from gate.protocols.tools import NO_ARGUMENTS, native_parts
from gate.schema.shapes import Shape, compile_schema
from gate.schema.syntax import BadSchema
from gate.suite.model import Case, SuiteTarget


def system_piece(case: Case) -> Piece:
    return Piece(PieceKind.SYSTEM, owner=case.system.label)


def setup_of(target: SuiteTarget) -> Snapshot:
    endpoint = target.endpoint
    limit = {"max_tokens": endpoint.max_tokens} if endpoint.max_tokens else {}
    setup = Snapshot(
        endpoint.protocol,
        endpoint.model,
        params=limit | endpoint.params,
        temperatures=list(target.temperatures),
        streams=list(endpoint.streams),
        is_apps=endpoint.app is not None,
        overrides_model=bool(endpoint.app and endpoint.model),
    )
    if setup.is_apps:  # which shows its prompts and tools only as it runs
        return setup.digested()
    systems = {str(system_piece(case)): case.system.text for case in target.cases}
    offered = {each.label: each for each in target.tools.values()}
    offered |= {each.label: each for case in target.cases for each in case.every_tool}
    instructions = instructions_of(each.server for each in offered.values())
    systems |= {str(piece): text for piece, text in instructions.items() if text}
    return replace(
        setup,
        system={piece: systems[piece].split("\n") for piece in sorted(systems)},
        tools={label: offered[label].tool.definition() for label in sorted(offered)},
    ).digested()


def with_pieces_of(setup: Snapshot, other: Snapshot) -> Snapshot:
    """Add the prompts and tools that only some cases bring out, and that only `other` has met."""
    if setup.is_apps and not setup.system:  # it offered no tool in these cases
        return replace(other, served_models=setup.served_models)
    system = {k: v for k, v in other.system.items() if Piece.parse(k).owner} | setup.system
    tools = {k: v for k, v in other.tools.items() if Piece.of_tool(k).owner} | setup.tools
    joined = replace(setup, system=dict(sorted(system.items())), tools=dict(sorted(tools.items())))
    joined = replace(joined, own=dict(sorted((other.own | setup.own).items())))
    known = other.digests | setup.digests
    return replace(joined, digests={str(piece): known[str(piece)] for piece in joined.pieces()})


def with_new_owners(setup: Snapshot, other: Snapshot) -> Snapshot:
    """Add the prompts and tools of the files, cases and hand-offs that only `other` has."""
    owners = {piece.owner for piece in setup.pieces()}
    system = {k: v for k, v in other.system.items() if Piece.parse(k).owner not in owners}
    tools = {k: v for k, v in other.tools.items() if Piece.of_tool(k).owner not in owners}
    if not system and not tools:
        return setup
    return with_pieces_of(setup, replace(other, system=system, tools=tools))


def comparable_setup(baseline: BaselineTarget, new: Snapshot) -> Snapshot:
    """Return the baseline's setup, in the form in which it can be held against `new`."""
    old = _masked_alike(_with_new_outputs(_with_unrecorded_parts(baseline, new), new), new)
    return (
        _with_asides_paired(old, new)
        if old.is_apps or new.is_apps
        else with_moves_followed(old, new)
    )


def unrecorded_outputs(old: Snapshot, new: Snapshot) -> list[str]:
    """Name the tools that have an output schema now, and none on record."""
    described = (label for label, each in new.tools.items() if OUTPUT_SCHEMA in each)
    return [
        label for label in described if OUTPUT_SCHEMA not in old.tools.get(label, new.tools[label])
    ]


def _with_new_outputs(old: Snapshot, new: Snapshot) -> Snapshot:
    """To gain an output schema changes nothing for a model or for a caller."""
    tools, digests = dict(old.tools), dict(old.digests)
    for label in unrecorded_outputs(old, new):
        piece, rest = str(Piece.of_tool(label)), dict(new.tools[label])
        tools[label] = tools[label] | {OUTPUT_SCHEMA: rest.pop(OUTPUT_SCHEMA)}
        if digests.get(piece) == digest(rest):
            digests[piece] = new.digests[piece]
    return replace(old, tools=tools, digests=digests)


def with_tools_of(old: Snapshot, new: Snapshot) -> Snapshot:
    """Give a snapshot that differs from `old` in nothing but its tools."""
    digests = {piece: value for piece, value in old.digests.items() if not _is_tool(piece)}
    digests |= {piece: value for piece, value in new.digests.items() if _is_tool(piece)}
    return replace(old, tools=new.tools, digests=digests)


def _is_tool(piece: str) -> bool:
    return Piece.parse(piece).kind is PieceKind.TOOL


def _with_asides_paired(old: Snapshot, new: Snapshot) -> Snapshot:
    """An aside has no name, so each old one takes the number of the new one that is most alike."""
    was, now = (
        {key: "\n".join(lines) for key, lines in each.system.items() if _is_aside(key)}
        for each in (old, new)
    )
    likeness = {
        (one, other): SequenceMatcher(None, was[one].split(), now[other].split()).quick_ratio()
        for one in was
        for other in now
    }
    moved: dict[str, str] = {}
    for one, other in sorted(likeness, key=lambda pair: -likeness[pair]):
        if one not in moved and other not in moved.values():
            moved[one] = other
    for number, key in enumerate(sorted(was.keys() - moved.keys()), len(now) + 1):
        moved[key] = str(Piece(PieceKind.SYSTEM, owner=str(Aside(number))))
    return replace(
        old,
        system={moved.get(key, key): lines for key, lines in old.system.items()},
        digests={moved.get(key, key): each for key, each in old.digests.items()},
    )


def _is_aside(key: str) -> bool:
    return isinstance(Piece.parse(key).scope, Aside)


def _masked_alike(old: Snapshot, new: Snapshot) -> Snapshot:
    alike = replace(
        old,
        params=spelled_like(old.params, new.params),
        system=spelled_like(old.system, new.system),
        tools=spelled_like(old.tools, new.tools),
    )
    if not old.is_apps or alike == old:
        return alike
    # An application's digests are taken after masking, so they differ with it.
    before, after, now = old.pieces(), alike.pieces(), new.pieces()
    same = {str(p) for p, value in after.items() if before[p] != value == now.get(p)}
    return replace(alike, digests=old.digests | {p: new.digests[p] for p in same})


def _with_unrecorded_parts(baseline: BaselineTarget, new: Snapshot) -> Snapshot:
    """Return the baseline's setup, taking as unchanged what its release did not record of tools.

    The first release stored every tool as a plain function, without annotations. Its baselines
    have no `rules`.
    """
    old = baseline.setup
    if baseline.rules or not old.digests or any(map(_unrecorded_parts, old.tools.values())):
        return old
    tools, digests = dict(old.tools), dict(old.digests)
    for label, definition in new.tools.items():
        unrecorded = _unrecorded_parts(definition)
        if not unrecorded:
            continue
        piece, tool = Piece.of_tool(label), Tool.from_definition(definition)
        recorded = _as_first_recorded(tool)
        recorded_label = recorded["name"] + label.removeprefix(tool.name)
        recorded_piece = str(Piece.of_tool(recorded_label))
        is_same = old.digests.get(recorded_piece) == digest(recorded)
        if is_same:
            if recorded_label not in new.tools:
                tools.pop(recorded_label, None)
                digests.pop(recorded_piece, None)
            tools[label], digests[str(piece)] = definition, new.digests[str(piece)]
        elif label in tools and tool.is_function:
            tools[label] = tools[label] | unrecorded
    return replace(old, tools=tools, digests=digests)


def _unrecorded_parts(definition: JsonObject) -> JsonObject:
    return {key: definition[key] for key in ("native", "annotations") if key in definition}


def _as_first_recorded(tool: Tool) -> JsonObject:
    """The first release took a namespace, or a tool of another kind, for a function."""
    if tool.native and (namespace := tool.native.namespace):
        return Tool(namespace["name"], namespace.get("description", ""), NO_ARGUMENTS).definition()
    if tool.is_function:
        return tool.as_function()
    return Tool(tool.name, tool.description, NO_ARGUMENTS).definition()


def changes_since(baseline: BaselineTarget, target: TargetRun) -> list[Change]:
    old, new = comparable_setup(baseline, target.setup), target.setup
    changes = list(_edits(old, new))
    for key, was, is_now in own_edits(old, new):
        if key != "model" or new.overrides_model:  # or else it is told as the model
            what, _, after = key.partition("@")
            where = f" after `{after}`" if after else ""
            summary = f"the app's own {what}{where}, `{as_text(was)}` → `{as_text(is_now)}`"
            changes.append(Change(PieceKind.OWN_SETTING, summary))
    served_anew = set(new.served_models) - set(old.served_models)
    if old.model == new.model and old.served_models and served_anew:
        was, is_now = ", ".join(old.served_models), ", ".join(new.served_models)
        summary = f"the served model version, `{was}` → `{is_now}`"
        changes.append(Change(PieceKind.SERVED_MODEL, summary))
    if old.temperatures and old.temperatures != new.temperatures:
        changes.append(Change(PieceKind.TEMPERATURES, "the temperatures"))
    if old.streams != new.streams:
        changes.append(Change(PieceKind.STREAM, "the `stream` setting"))
    if baseline.sampling != target.sampling and new.served_models:
        summary = f"`temperature` was {baseline.sampling} and is now {target.sampling}"
        changes.append(Change(PieceKind.SAMPLING, summary))
    return changes


def changed_tools(baseline: BaselineTarget, target: TargetRun) -> frozenset[str]:
    """Name the tools that were edited or added."""
    old, new = comparable_setup(baseline, target.setup).digests, target.setup.digests
    pieces = map(Piece.of_tool, target.setup.tools if old else ())
    return frozenset(piece.name for piece in pieces if old.get(str(piece)) != new[str(piece)])


def own_edits(old: Snapshot, new: Snapshot) -> Iterator[tuple[str, Json, Json]]:
    """Give each of an application's own settings that has changed, with its old and new value."""
    for key, is_now in new.own.items():
        if old.own.get(key, is_now) != is_now:
            yield key, old.own[key], is_now


def _edits(old: Snapshot, new: Snapshot) -> Iterator[Change]:
    if not old.digests or (new.is_apps and not new.system):  # nothing was seen to compare
        return
    before, now = old.pieces(), new.pieces()
    lasting = _lasting_owners(old) & _lasting_owners(new)
    for piece in now | before:
        was, is_now = before.get(piece), now.get(piece)
        if new.is_apps and isinstance(piece.scope, Aside):
            if old.digests.get(str(piece)) != new.digests.get(str(piece)):
                how = ", added" if was is None else ", removed" if is_now is None else ""
                summary = (
                    f"the prompt or model of a request without tools, such as a guardrail's{how}"
                )
                yield Change(str(piece), summary, _diff(piece, was, is_now))
            continue
        if piece.owner and (was is None or is_now is None):
            lacking = old if was is None else new
            # A tool that equals the first agent's is stored only once, so it may still be there.
            may_be_there = lacking.is_apps and piece.name in lacking.tools
            if piece.kind is not PieceKind.TOOL or may_be_there or piece.owner not in lasting:
                continue  # it came or went with its case, and is told as that case's change
        if old.digests.get(str(piece)) != new.digests.get(str(piece)):
            summary = _summary(piece, was, is_now, _where(piece, new))
            yield Change(str(piece), summary, _diff(piece, was, is_now))


def _lasting_owners(setup: Snapshot) -> set[str]:
    """Name the files and cases with tools of their own, or an application's hand-offs."""
    if not setup.is_apps:
        return tool_owners(setup)
    return {piece.owner for piece in setup.pieces() if isinstance(piece.scope, After)}


def _where(piece: Piece, setup: Snapshot) -> str:
    if not setup.is_apps:
        return f" in `{piece.owner}`" if piece.owner else ""
    match piece.scope:
        case SomeCases():
            return " in some cases"
        case WithTool(name):
            return f" that comes with `{name}`"
        case After(name):
            return f" after `{name}`"
    return ""


def newly_required(case: CaseRun, old: Snapshot) -> Iterator[str]:
    """Each `tool.argument` that the baseline did not require, and the case says nothing of."""
    for label, paths in case.unmentioned.items():
        if (tool := old.tools.get(label)) is not None:
            try:
                shape = compile_schema(tool.get("parameters", {}))
            except BadSchema:
                continue
            name = Piece.of_tool(label).name
            yield from (f"{name}.{path}" for path in paths if not _requires(shape, path))


@lru_cache(maxsize=4096)
def _requires(shape: Shape, path: str) -> bool:
    if any(path in form.required for form in shape.forms):
        return True
    key, dot, rest = path.partition(".")
    children = [form.child(key.removesuffix("[]")) for form in shape.forms if dot]
    if key.endswith("[]"):
        children = [form.child(0) for child in children for form in child.forms]
    return any(_requires(child, rest) for child in children)


def _summary(piece: Piece, before: Json, now: Json, where: str) -> str:
    if piece.kind is PieceKind.MODEL:
        key = "model" if before["model"] != now["model"] else "protocol"
        return f"the {key}, `{before[key]}` → `{now[key]}`"
    if piece.kind is PieceKind.PARAMS:
        return "the request's `params`"
    if piece.kind is PieceKind.SYSTEM:
        return f"the system prompt{where}"
    if piece.kind is PieceKind.INSTRUCTIONS:
        return f"the instructions of the MCP server `{piece.name}`"
    if before is None:
        return f"the tool `{piece.name}`{where}, added"
    if now is None:
        return f"the tool `{piece.name}`{where}, removed"
    words = {"description": "description", "parameters": "schema", "strict": "strictness"}
    words |= {"annotations": "annotations", OUTPUT_SCHEMA: "output schema"}
    parts = [word for key, word in words.items() if before.get(key) != now.get(key)]
    was, is_now = _native_parts(before), _native_parts(now)
    keys = [key for key in is_now | was if was.get(key) != is_now.get(key) and key not in parts]
    if keys:
        parts.append(listed(keys))
    return f"the {' and '.join(parts) or 'definition'} of `{piece.name}`{where}"


def _native_parts(definition: JsonObject) -> JsonObject:
    return native_parts(NativeTool(**definition["native"])) if "native" in definition else {}


def _diff(piece: Piece, before: Json, now: Json) -> str:
    if piece.kind is PieceKind.INSTRUCTIONS:
        return _lines_diff(before or [], now or [])
    if piece.kind is PieceKind.MODEL or before is None or now is None:
        return ""
    if piece.kind is PieceKind.SYSTEM:
        return _lines_diff(before, now)
    return definition_diff(before, now)


def definition_diff(before: Json, now: Json) -> str:
    """Show how a tool's definition, or the `params`, changed."""
    old, new = (json.dumps(each, indent=1, ensure_ascii=False) for each in (before, now))
    return _lines_diff(old.split("\n"), new.split("\n"))


def _lines_diff(before: list[str], now: list[str]) -> str:
    lines = list(unified_diff(before, now, n=1, lineterm=""))[3:]
    return "\n".join("…" if line.startswith("@@") else line for line in lines)


def tool_owners(setup: Snapshot) -> set[str]:
    """Name the files and cases that define tools of their own."""
    return {Piece.of_tool(label).owner for label in setup.tools} - {""}


def with_moves_followed(old: Snapshot, new: Snapshot) -> Snapshot:
    """Return `old` with its tools under the labels that they have in `new`."""
    moved = _moved(old, new)
    if not moved:
        return old
    pieces = {str(was): str(now) for was, now in moved.items()}
    labels = {was.label: now.label for was, now in moved.items()}
    return replace(
        old,
        tools={labels.get(label, label): each for label, each in old.tools.items()},
        digests={pieces.get(piece, piece): each for piece, each in old.digests.items()},
    )


def _moved(old: Snapshot, new: Snapshot) -> dict[Piece, Piece]:
    # A tool that left the config is gone for its callers, even if a case keeps a copy.
    gone = [Piece.of_tool(label) for label in old.tools if label not in new.tools]
    gone = [piece for piece in gone if piece.owner]
    arrived: dict[str, list[Piece]] = defaultdict(list)
    for piece in (Piece.of_tool(label) for label in new.tools if label not in old.tools):
        arrived[piece.name].append(piece)
    moved = {}
    for piece in gone:
        if namesakes := arrived[piece.name]:
            digest = old.digests.get(str(piece))
            same = (each for each in namesakes if new.digests.get(str(each)) == digest)
            moved[piece] = next(same, namesakes[0])
            namesakes.remove(moved[piece])

    # What a vanished owner did not take along is missing from the one that took its place.
    present = tool_owners(new)
    heirs = {was.owner: now.owner for was, now in moved.items() if was.owner not in present}
    for piece in gone:
        if piece not in moved and piece.owner in heirs:
            left = replace(piece, owner=heirs[piece.owner])
            if left.label not in old.tools:
                moved[piece] = left
    return moved
