"""What an import has gathered so far: its cases, and its losses."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput
from gate.suite.formats.document import Document, Lines, Location, read_document
from gate.suite.formats.yaml12 import MAX_CASES
from gate.suite.notices import Notices
from gate.suite.tables.records import Reading, read_records
from gate.system.files import display

# What an entry of an unforeseen shape raises as it is picked apart.
MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError, RecursionError)
# The keys of a case whose text may hold `{{variables}}` or personal data.
TEXT_KEYS = ("prompt", "system", "history", "expect", "steps")


@dataclass(frozen=True, slots=True)
class Asked:
    """What the user asked for with `--trace`, `--limit` and `--map`."""

    trace: str | None = None
    limit: int | None = None
    mapping: dict[str, str] = field(default_factory=dict)

    def flags(self) -> list[str]:
        given = {"--trace": self.trace, "--limit": self.limit, "--map": self.mapping or None}
        return [flag for flag, value in given.items() if value is not None]


@dataclass(slots=True)
class Gathering(Reading):
    asked: Asked = field(default_factory=Asked)
    skipped: int = 0
    notices: Notices = field(default_factory=Notices)

    def read(self, path: Path) -> Location:
        if path.suffix.lower() in (".csv", ".tsv"):
            rows = read_records(path, self, lambda column: "")
            lines: Lines = {(index,): place.line for index, (_, place) in enumerate(rows)}
            return Location(Document(display(path), [row for row, _ in rows], lines=lines))
        try:
            document = read_document(path, self.loading.files)
        except InvalidInput:
            if (whole_lines := self._whole_lines(path)) is None:
                raise
            return Location(whole_lines)
        self.loading.notices += document.cut_prompts(r"[\w-]+")
        return Location(document)

    def _whole_lines(self, path: Path) -> Document | None:
        """Read JSON Lines, and skip those that are broken. Return None for any other file."""
        if path.suffix.lower() not in (".json", ".jsonl", ".ndjson"):
            return None
        records: list[Json] = []
        lines: Lines = {}
        skipped_before = self.skipped
        for number, line in enumerate(self.loading.files.text(path).split("\n"), 1):
            if not (line := line.strip().lstrip("\ufeff")):
                continue
            if len(records) >= MAX_CASES:
                return None
            try:
                records.append(jsontext.loads(line))
                lines[(len(records) - 1,)] = number
            except ValueError as error:
                if not records:
                    return None
                why = str(getattr(error, "msg", error)).removesuffix(" at").lower()
                place = Location(Document(display(path), None, lines={(0,): number}), (0,))
                self.skip(place, f"it is not valid JSON: {why}")
        if self.skipped == skipped_before:
            return None  # the fault is in the file as a whole
        return Document(display(path), records, "", lines, folder=path.parent)

    def skip(self, location: Location, why: str, help: str = "") -> None:
        """Count an entry that gives no case, and tell the user why."""
        self.skipped += 1
        self.loading.notice(location, f"skipped an entry: {why}", help)
        self.group_notices()

    def leave_out(self, location: Location, why: str, help: str) -> None:
        self.skip(location, why, help)

    def group_notices(self) -> None:
        """Move the newest notices to `notices`, where their repeats take no memory."""
        for notice in self.loading.notices:
            self.notices.add(notice)
        self.loading.notices.clear()

    def lose(self, location: Location, what: str) -> None:
        """Tell the user that `what` is not carried over into the cases."""
        self.loading.notice(location, f"not carried over: {what}")

    def lose_others(self, entry: JsonObject, handled: Iterable[str], location: Location) -> None:
        """Report as lost each key of `entry` that has a value and is not in `handled`."""
        for key in sorted(entry.keys() - set(handled)):
            if entry[key] not in (None, "", [], {}):
                self.lose(location, f"`{key}`")


def entries(top: Location, *keys: str) -> list[tuple[Json, Location]]:
    """Return a file's items: its list, its list under one of `keys`, or itself as one item."""
    data = top.document.data
    if isinstance(data, dict):
        for key in keys:
            if isinstance(data.get(key), list):
                return [(item, top.at(key, n)) for n, item in enumerate(data[key])]
        return [(data, top)]
    if not isinstance(data, list):
        raise InvalidInput(
            top.problem("there is nothing here to import", "check the file and the format")
        )
    return [(item, top.at(n)) for n, item in enumerate(data)]


def snake_keys(entry: JsonObject) -> JsonObject:
    return {re.sub("(?<=[a-z])(?=[A-Z])", "_", key).lower(): value for key, value in entry.items()}
