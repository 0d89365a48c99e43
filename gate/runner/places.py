"""Find the line of the user's files on which an edit stands."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gate.core.chat import Json
from gate.core.errors import InvalidInput
from gate.core.pieces import PieceKind
from gate.core.results import SourceLine
from gate.runner.edits import Edit
from gate.suite.formats.document import read_document
from gate.suite.model import Target
from gate.system.files import Files
from gate.system.text_search import find_text
from gate.verdict.setups import system_piece


def place_of(edit: Edit, target: Target, config: Path) -> SourceLine | None:
    """Return where a hunk stands, or, for a deleted line, where its neighbour does."""
    if not edit.text or not edit.hunk:
        return None
    text, number = edit.text.landmark(edit.hunk)
    if target.endpoint.app:
        return None
    if edit.piece.kind is PieceKind.SYSTEM:
        owners = [case.file for case in target.cases if system_piece(case) == edit.piece]
        holders = [Path(owners[0]), config] if edit.piece.owner else [config]
        return find_text(text, [*_prompt_files(holders, target), *holders], number)
    tools = (offered for case in target.cases for offered in case.tools.values())
    location = next(offered.location for offered in tools if offered.label == edit.piece.label)
    file, line = location.document.name, location.at(*edit.path, "description").line
    if not text:  # the whole description was deleted
        return SourceLine(file, line)
    return find_text(text, [Path(file)], line)


def _prompt_files(holders: list[Path], target: Target) -> list[Path]:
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
