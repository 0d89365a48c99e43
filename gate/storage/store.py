"""Read stored baselines, results and traces, and write baselines."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from gate.core import jsontext
from gate.core.baseline import Baseline, BaselineTarget
from gate.core.errors import InvalidInput, Problem
from gate.core.judgement import Judgement
from gate.core.trials import FORMAT_VERSION, Trace
from gate.storage import validation
from gate.storage.baseline import conflicts, file
from gate.storage.baseline.file import StoredBaseline
from gate.suite.checking import explain
from gate.suite.formats.document import Document, Location, parse_json
from gate.system import user_files
from gate.system.files import MAX_BYTES, Files, MergeConflict, decode, display

Record = TypeVar("Record", Judgement, Trace)
Checked = TypeVar("Checked")
_KINDS = {Baseline: "a baseline", Judgement: "a run's results", Trace: "a trace"}
LARGEST_RECORD = 256 * 2**20  # of results or a history
# A stored file holds a user's schema a few levels further down than the user's own file did.
_DEEPEST = jsontext.MAX_DEPTH + 10


@dataclass(slots=True)
class EarlierBaseline:
    """What a new recording builds on."""

    stored: StoredBaseline | None = None
    text: str = ""  # of the file, if it has no conflict
    disputed: dict[str, list[str]] = field(default_factory=dict)  # by target: cases left out
    is_beyond_repair: bool = False  # it has a conflict, and a side of it cannot be read


def parse_record(kind: type[Record], text: str, name: str) -> Record:
    """Read a stored file of this kind, or raise `InvalidInput` at the place that is wrong."""
    return _validated(kind, _open(kind, text, name))


def read_results(path: Path, files: Files) -> Judgement:
    top = _open(Judgement, files.text(path, LARGEST_RECORD), display(path))
    results = _validated(Judgement, top)
    for index, target in enumerate(results.targets):
        if target.baseline:
            location = top.at("targets", index, "baseline")
            _require_possible_counts(target.baseline, location, "run the gate again")
            validation.require_sound(target.baseline.setup, location, "run the gate again")
        validation.require_sound(target.setup, top.at("targets", index), "run the gate again")
    return results


def parse_baseline(text: str, name: str) -> Baseline:
    """Read a baseline of any format, and refuse counts that no run could have produced."""
    return _parse_stored(text, name).baseline


def read_baseline(path: Path, files: Files, *, required: bool) -> Baseline | None:
    """Read the baseline at `path`. A missing one is an error only if it is `required`."""
    if os.path.lexists(path):
        try:
            return parse_baseline(files.text(path), display(path))
        except MergeConflict as conflict:
            advice = "record it again with `toolcall-gate baseline`, which settles the conflict"
            message = "the baseline has a merge conflict"
            raise InvalidInput(Problem(message, advice, display(path), conflict.line)) from None
    if required:
        advice = "record it with `toolcall-gate baseline`, and commit it"
        raise InvalidInput(Problem(f"there is no baseline at {display(path)}", advice))
    return None


def read_earlier_baseline(path: Path, files: Files) -> EarlierBaseline:
    """Read the baseline that a recording will replace, even if it has a merge conflict."""
    if not os.path.lexists(path):
        return EarlierBaseline()
    try:
        text = files.text(path)
    except MergeConflict as conflict:
        try:
            sides = [_parse_stored(s, display(path)) for s in conflicts.sides_of(conflict.text)]
        except NewerFormat:
            raise
        except InvalidInput:
            return EarlierBaseline(is_beyond_repair=True)
        stored, disputed = conflicts.undisputed(*sides)
        return EarlierBaseline(stored, disputed=disputed)
    return EarlierBaseline(_parse_stored(text, display(path)), text)


def write_baseline(
    path: Path,
    stored: StoredBaseline,
    earlier_text: str = "",
    along: Iterable[user_files.FileChange] = (),
) -> bool:
    """Write the baseline if it differs from the file, and say if it did.

    The changes `along` with it are written in the same transaction.
    """
    text, changes = file.render(stored), list(along)
    is_changed = not (earlier_text and _say_the_same(earlier_text, text))
    if is_changed:
        changes.append(baseline_change(path, Files().raw(path) if path.exists() else None, text))
    user_files.write_all(changes, path)
    return is_changed


def baseline_change(path: Path, before: bytes | None, text: str) -> user_files.FileChange:
    """Plan to write a baseline with the file's own line ends, if it can be read again."""
    name = display(path)
    content = jsontext.encode(text.replace("\n", "\r\n") if b"\r\n" in (before or b"") else text)
    if len(content) > MAX_BYTES:
        message = f"no baseline was written, since it would be over {MAX_BYTES // 2**20} MB"
        advice = "split the targets or cases between configs, each with its own `baseline`"
        raise InvalidInput(Problem(message, advice, name))
    try:
        parse_baseline(decode(content, name), name)
    except InvalidInput as error:
        message = f"no baseline was written, since it could not be read again: {error}"
        raise InvalidInput(Problem(message, "simplify the tool or the `params`", name)) from None
    # A link may point to a baseline that is not there yet.
    return user_files.FileChange(path if before is not None else path.resolve(), before, content)


class NewerFormat(InvalidInput):
    """A later release wrote the file."""


def _say_the_same(one: str, other: str) -> bool:
    """Compare JSON texts whatever their spacing, which a formatter may have changed."""
    return one == other or json.dumps(json.loads(one)) == json.dumps(json.loads(other))


def _parse_stored(text: str, name: str) -> StoredBaseline:
    top = _open(Baseline, text, name)
    baseline = _validated(Baseline, top)
    for target, entry in baseline.targets.items():
        _require_possible_counts(entry, top.at("targets", target), file.REPAIR)
    stored = StoredBaseline(baseline)
    if baseline.version > 1:
        stored = file.complete(baseline, _validated(file.Additions, top), top)
    for target, entry in baseline.targets.items():
        validation.require_sound(entry.setup, top.at("targets", target), file.REPAIR)
    return stored


def _require_possible_counts(target: BaselineTarget, location: Location, advice: str) -> None:
    for case, kept in target.cases.items():
        if kept.trials < 1 or not 0 <= kept.passes <= kept.trials:
            message = f"`{case}` cannot have passed {kept.passes} of {kept.trials} trials"
            raise InvalidInput(location.at("cases", case).problem(message, advice))


def _open(kind: type, text: str, name: str) -> Location:
    """Parse a stored file, and check that it is of this kind and in a format that is known."""
    document = _parse_deep_json(text, name)
    data, top = document.data, Location(document)
    version = data.get("version") if isinstance(data, dict) else None
    redo = "record it with `toolcall-gate baseline`" if kind is Baseline else "give a results.json"
    # Of the three kinds, only results have a verdict.
    if type(version) is not int or version < 1 or ("verdict" in data) != (kind is Judgement):
        raise InvalidInput(top.problem(f"this is not {_KINDS[kind]} from toolcall-gate", redo))
    newest = file.VERSION if kind is Baseline else FORMAT_VERSION
    if version > newest:
        message = f"this has format version {version}, and this release reads up to {newest}"
        raise NewerFormat(top.at("version").problem(message, "upgrade toolcall-gate"))
    return top


def _validated(kind: type[Checked], top: Location) -> Checked:
    try:
        return validation.validated(kind, top.document.data)
    except ValidationError as error:
        raise InvalidInput(*explain(error, None, top)[:20]) from None


def _parse_deep_json(text: str, name: str) -> Document:
    """Parse as strictly as a user's file, but allow the extra depth of a stored one."""
    try:
        return parse_json(text, name)
    except InvalidInput:
        with suppress(ValueError, RecursionError):
            data = json.loads(text, object_pairs_hook=jsontext.without_repeats)
            json.dumps(data, allow_nan=False)
            if jsontext.MAX_DEPTH < jsontext.depth(data) <= _DEEPEST:
                return Document(name, data, text)
        raise
