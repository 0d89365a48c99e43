"""Split what changed since the baseline into edits, and build a setup with some of them undone."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gate.core.chat import Json, JsonObject, Tool
from gate.core.jsontext import JsonPath, differences
from gate.core.judgement import Change
from gate.core.programs import instructions_of
from gate.core.snapshot import Piece, PieceKind, Snapshot
from gate.engine.blame.hunks import EditedText, Hunk
from gate.protocols.endpoint import Endpoint
from gate.suite.model import Case, SuiteTarget, Toolbox
from gate.suite.tools.reading import offer
from gate.verdict.baseline.snapshots import definition_diff, system_piece

_DESCRIPTION = "description"


@dataclass(frozen=True, slots=True)
class Edit:
    """The least that can be undone: a hunk of a piece's text, or all of the piece but its texts."""

    piece: Piece
    diff: str
    hunk: Hunk | None = None
    text: EditedText | None = None
    path: JsonPath = ()  # in a tool's definition, of the mapping that has the description


class Edits:
    """The edits that lead from the baseline's setup to a target's present one."""

    def __init__(
        self, target: SuiteTarget, old: Snapshot, new: Snapshot, changes: list[Change]
    ) -> None:
        self._target, self._old, self._new = target, old, new
        self._by_piece = {Piece.parse(each.piece): list(self._split(each)) for each in changes}

    def of(self, changes: Sequence[Change]) -> list[Edit]:
        return [edit for change in changes for edit in self._by_piece[Piece.parse(change.piece)]]

    def undoing(self, undone: Sequence[Edit], ids: list[str]) -> tuple[Endpoint, list[Case]]:
        """Return the endpoint and these cases as they would be without the edits."""
        pieces, endpoint = {edit.piece for edit in undone}, self._target.endpoint
        if Piece(PieceKind.MODEL) in pieces:
            endpoint = replace(endpoint, model=self._old.model)
        if Piece(PieceKind.PARAMS) in pieces:
            params = dict(self._old.params)
            if endpoint.app:  # a null removes a setting that the application has added
                params = dict.fromkeys(self._new.params) | params
            endpoint = replace(endpoint, max_tokens=params.pop("max_tokens", None), params=params)
        return endpoint, [self._case(case, undone) for case in self._target.cases if case.id in ids]

    def _split(self, change: Change) -> Iterator[Edit]:
        piece = Piece.parse(change.piece)
        old_tool, new_tool = self._old.tools.get(piece.label), self._new.tools.get(piece.label)
        if piece.kind in (PieceKind.SYSTEM, PieceKind.INSTRUCTIONS):
            yield from _hunks(piece, _prompt(self._old, piece), _prompt(self._new, piece))
        elif piece.kind is PieceKind.TOOL and old_tool and new_tool:
            reworded = copy.deepcopy(old_tool)
            for path, was, now in _changed_descriptions(old_tool, new_tool):
                yield from _hunks(piece, was, now, path)
                _describe(reworded, path, now)
            if reworded != new_tool:
                yield Edit(piece, definition_diff(reworded, new_tool))
        else:
            yield Edit(piece, change.diff)

    def _for_app(self, undone: Sequence[Edit]) -> dict[Piece, Json]:
        """An application's prompts and tools are known only as it runs, so give their values."""
        values: dict[Piece, Json] = {}
        for edit in undone:
            piece = edit.piece
            if piece.kind is PieceKind.SYSTEM and edit.text:
                values[piece] = _undone(edit.text, undone).split("\n")
            elif piece.kind is PieceKind.TOOL:
                was_there = piece.label in self._old.tools
                values[piece] = self._definition(piece, undone) if was_there else None
        return values

    def _case(self, case: Case, undone: Sequence[Edit]) -> Case:
        if self._target.endpoint.app:
            return replace(case, undone=self._for_app(undone))
        system, tools = case.system, dict(case.tools)
        in_prompt = [edit for edit in undone if edit.piece == system_piece(case)]
        if in_prompt and in_prompt[0].text:
            system = replace(system, text=_undone(in_prompt[0].text, undone))
        has_all = case.tools.keys() == self._target.tools.keys()
        owners = {Piece.of_tool(offered.label).owner for offered in case.every_tool}
        pieces = {edit.piece for edit in undone if edit.piece.kind is PieceKind.TOOL}
        regrouped = []
        for piece in sorted(pieces, key=str):
            now = tools.get(piece.name)
            if now and now.label != piece.label:
                continue
            if piece.label not in self._old.tools:
                tools.pop(piece.name, None)
            elif now or (piece.owner in owners if piece.owner else has_all):
                tool = Tool.from_definition(self._definition(piece, undone))
                restored_tool = offer(tool, now.settings if now else None, piece.label)
                tools[piece.name] = replace(restored_tool, server=now.server if now else None)
                if now and _namespace(now.tool) != _namespace(tool):
                    regrouped.append((_namespace(now.tool), _namespace(tool)))
        for present, restored in regrouped:
            tools = _with_namespace(tools, present, restored)
        return replace(case, system=system, tools=tools, undone=self._instructions(case, undone))

    def _instructions(self, case: Case, undone: Sequence[Edit]) -> dict[Piece, Json]:
        """Give the old instructions of the case's servers, and of servers that now have none."""
        own = instructions_of(offered.server for offered in case.every_tool)
        texts: dict[Piece, Json] = {}
        for edit in undone:
            is_gone = str(edit.piece) not in self._new.system
            if edit.piece.kind is PieceKind.INSTRUCTIONS and (edit.piece in own or is_gone):
                assert edit.text
                texts[edit.piece] = _undone(edit.text, undone)
        return texts

    def _definition(self, piece: Piece, undone: Sequence[Edit]) -> JsonObject:
        edits = self._by_piece[piece]
        if all(edit in undone for edit in edits):
            return self._old.tools[piece.label]
        has_old_schema = any(edit in undone for edit in edits if not edit.text)
        definition = copy.deepcopy((self._old if has_old_schema else self._new).tools[piece.label])
        for path, text in {edit.path: edit.text for edit in edits if edit.text}.items():
            _describe(definition, path, _undone(text, undone))
        return definition


def _namespace(tool: Tool) -> JsonObject:
    return (tool.native.namespace or {}) if tool.native else {}


def _with_namespace(tools: Toolbox, present: JsonObject, restored: JsonObject) -> Toolbox:
    """Put back a namespace for all of its members, or it would be sent twice under one name."""
    if present.get("name") != restored.get("name"):
        return tools
    result = dict(tools)
    for name, offered in tools.items():
        native = offered.tool.native
        if native and native.namespace == present:
            tool = replace(offered.tool, native=replace(native, namespace=restored))
            result[name] = replace(offered, tool=tool)
    return result


def _prompt(setup: Snapshot, piece: Piece) -> str:
    return "\n".join(setup.system.get(str(piece), ()))


def _hunks(piece: Piece, old: str, new: str, path: JsonPath = ()) -> list[Edit]:
    text = EditedText(old, new)
    return [Edit(piece, hunk.diff, hunk, text, path) for hunk in text.hunks]


def _undone(text: EditedText, undone: Sequence[Edit]) -> str:
    return text.undoing({edit.hunk for edit in undone if edit.hunk and edit.text is text})


def _changed_descriptions(old: Json, new: Json) -> Iterator[tuple[JsonPath, str, str]]:
    """Yield the path, old text and new text of each description whose owner both versions have."""
    for (*path, key), was, now in differences(old, new):
        if key == _DESCRIPTION and isinstance(was, str | None) and isinstance(now, str | None):
            yield tuple(path), was or "", now or ""


def _describe(definition: Json, path: JsonPath, description: str) -> None:
    for step in path:
        definition = definition[step]
    if description:
        definition[_DESCRIPTION] = description
    else:
        definition.pop(_DESCRIPTION, None)
