"""Find the line of the user's files on which an edit stands."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gate.core.chat import Json
from gate.core.errors import InvalidInput
from gate.core.judgement import TargetResult
from gate.core.programs import ToolServer
from gate.core.run import SourceLine
from gate.core.snapshot import Piece, PieceKind
from gate.engine.blame.edits import Edit, Edits
from gate.engine.blame.hunks import EditedText, Hunk
from gate.suite.formats.document import Location, read_document
from gate.suite.model import OfferedTool, SuiteTarget
from gate.system.files import Files
from gate.system.search.files import repository_root
from gate.system.search.sources import Sought, Sources
from gate.system.search.text import find_text
from gate.verdict.baseline.snapshots import comparable_setup, system_piece

_MOST_CHANGES = 30  # that are looked for
_MOST_EDITS = 5  # of one change


class Places:
    """Finds a target's edits: in the files that the config names, or in a program's source."""

    def __init__(
        self,
        target: SuiteTarget,
        result: TargetResult,
        config: Path,
        written: Collection[Path] = (),
        workspace: Path | None = None,
    ) -> None:
        """`written` holds the gate's own folders, in which a text is only a copy."""
        self._target, self._result, self._config = target, result, config
        self._written, self._workspace = written, workspace
        self._sources: dict[Path, Sources] = {}

    def marked(self) -> TargetResult:
        """Give each changed prompt and tool the place of its first edit that can be found."""
        result = self._result
        assert result.baseline
        old, sought = (
            comparable_setup(result.baseline, result.setup),
            result.changes[:_MOST_CHANGES],
        )
        edits, placed = Edits(self._target, old, result.setup, sought), []
        for change in sought:
            # A line that is there says more than the neighbour of one that is gone.
            ranked = sorted(edits.of([change]), key=lambda e: not (e.hunk and e.hunk.new))
            place = next(filter(None, map(self.of, ranked[:_MOST_EDITS])), None)
            placed.append(replace(change, place=place))
        return replace(result, changes=placed + result.changes[_MOST_CHANGES:])

    def of(self, edit: Edit) -> SourceLine | None:
        """Return where a hunk stands, or its neighbour if it was deleted, or else its tool."""
        piece = edit.piece
        sources = self._sources_of(piece)
        if piece.kind is PieceKind.INSTRUCTIONS and not sources:  # no case has its server now
            return None
        if edit.text and edit.hunk and edit.text.landmark(edit.hunk)[0]:
            if sources:
                return sources.find_text(self._sought(piece, edit.text, edit.hunk))
            return self._in_named_files(edit, *edit.text.landmark(edit.hunk))
        if piece.kind is not PieceKind.TOOL or piece.label not in self._result.setup.tools:
            return None
        if sources:
            return sources.find_tool(piece.name)
        location = self._location_of(piece)
        if not location or not _defines(location, piece.name):
            return None
        if edit.text:  # the whole description was deleted
            location = location.at(*edit.path, "description")
        return SourceLine(location.document.name, location.line)

    def _sources_of(self, piece: Piece) -> Sources | None:
        """Give the files to search for a piece that an application or an MCP server gave."""
        program = self._target.endpoint.app or self._server_of(piece)
        if not program:
            return None
        folder = program.folder.resolve()
        if folder not in self._sources:
            root = repository_root(folder)
            if self._workspace and not root.is_relative_to(self._workspace):
                root = self._workspace
            datasets = {Path(case.file) for case in self._target.cases if case.file}
            copies = {path.resolve() for path in (self._config, *self._written, *datasets)}
            self._sources[folder] = Sources([folder, root], copies)
        return self._sources[folder]

    def _server_of(self, piece: Piece) -> ToolServer | None:
        for offered in self._offered():
            server = offered.server
            if server and piece in (server.piece, Piece.of_tool(offered.label)):
                return server
        return None

    def _offered(self) -> Iterator[OfferedTool]:
        for toolbox in (self._target.tools, *(case.tools for case in self._target.cases)):
            yield from toolbox.values()

    def _sought(self, piece: Piece, text: EditedText, hunk: Hunk) -> Sought:
        before, line, after = text.surroundings(hunk)
        was = hunk.old if hunk.old and hunk.new else ""
        tools = {Piece.of_tool(label).name for label in self._result.setup.tools}
        tool = piece.name if piece.kind is PieceKind.TOOL else ""
        return Sought(line, was, before, after, tool, tools)

    def _in_named_files(self, edit: Edit, text: str, number: int) -> SourceLine | None:
        target = self._target
        if edit.piece.kind is PieceKind.SYSTEM:
            owners = [case.file for case in target.cases if system_piece(case) == edit.piece]
            holders = [Path(owners[0]), self._config] if edit.piece.owner else [self._config]
            return find_text(text, [*_prompt_files(holders, target), *holders], number)
        location = self._location_of(edit.piece)
        if not location:
            return None
        line = location.at(*edit.path, "description").line
        return find_text(text, [Path(location.document.name)], line)

    def _location_of(self, piece: Piece) -> Location | None:
        return next((each.location for each in self._offered() if each.label == piece.label), None)


def _defines(location: Location, name: str) -> bool:
    """Whether the tool is written at the location, which may only name the server that has it."""
    data = location.document.data
    try:
        for step in location.path:
            data = data[step]
    except (LookupError, TypeError):
        return False
    return os.path.isfile(location.document.name) and repr(name) in repr(data)


def _prompt_files(holders: list[Path], target: SuiteTarget) -> list[Path]:
    """The files that a config or dataset names under `system_file`, the target's own first."""
    files, found = Files(), []
    for holder in holders:
        with suppress(InvalidInput):  # a table, or a run with no config
            data = read_document(holder, files).data
            if isinstance(data, dict) and isinstance(data.get("targets"), dict):
                data = [data["targets"].get(target.name), data | {"targets": None}]
            for pattern in _system_files(data):
                found += files.find(pattern, holder.parent)
    return found


def _system_files(data: Json) -> Iterator[str]:
    if isinstance(data, list):
        for item in data:
            yield from _system_files(item)
    elif isinstance(data, dict):
        if isinstance(data.get("system_file"), str):
            yield data["system_file"]
        yield from _system_files([data.get("defaults"), data.get("cases")])
