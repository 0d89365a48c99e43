"""Hold edits to cases in memory, and load the suite as if they were written."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import zip_longest
from pathlib import Path

from gate.authoring.rewriting import Rewrite, read_bytes
from gate.commands.options import Options
from gate.core.errors import InvalidInput
from gate.core.jsontext import JsonPath
from gate.suite.cases.datasets import WrittenCase
from gate.suite.config.overrides import Filters
from gate.suite.config.reading import Config
from gate.suite.editing.edits import Edit
from gate.suite.editing.files import edited, why_not_editable
from gate.suite.formats.document import Location, read_document
from gate.suite.load import build_suite, read_cases
from gate.suite.model import Suite
from gate.suite.tables.workbooks import refuse_to_edit
from gate.system.files import MAX_BYTES, Files, decode, display, encoded_like, exact_text

# A case's file and path. An id that is made from the case's content can change with an edit.
Place = tuple[str, JsonPath]


@dataclass(slots=True)
class Draft:
    """The edits to one case. Each round of them applies to the result of the round before."""

    id: str
    place: Place
    rounds: list[list[Edit]] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Loaded:
    suite: Suite
    written: dict[Place, WrittenCase]
    text_of: Callable[[str], str]  # a file, by its name

    def why_not_editable(self, draft: Draft, edits: list[Edit]) -> str:
        """Give the reason, or "". It takes time for this one case, and not for its whole file."""
        name = draft.place[0]
        try:
            refuse_to_edit(name)
        except InvalidInput as error:
            return error.problems[0].message
        reasons = (why_not_editable(self.text_of(name), name, edit) for edit in edits)
        return next(filter(None, reasons), "")

    def selecting(self, drafts: Iterable[Draft]) -> Suite:
        """Give the suite with only these cases selected."""
        ids = {self.written[draft.place].id for draft in drafts}
        targets = [
            replace(target, selected=tuple(case for case in target.cases if case.id in ids))
            for target in self.suite.targets
        ]
        return replace(self.suite, targets=tuple(each for each in targets if each.selected))


@dataclass(frozen=True, slots=True)
class _DraftedFiles(Files):
    drafted: dict[str, bytes] = field(default_factory=dict)

    def text(self, path: Path, limit: int = MAX_BYTES) -> str:
        name = display(path)
        if name in self.drafted:
            return decode(self.drafted[name], name)
        return Files.text(self, path, limit)


class Drafting:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._originals: dict[str, bytes] = {}

    def load_selected(self) -> Loaded:
        """Load what the filters leave, and remember each file, to notice a change meanwhile."""
        loaded = self._load([], self._options.filters, lenient=True)
        for name in {name for name, _ in loaded.written if not name.startswith("builtin:")}:
            self._originals[name] = read_bytes(Path(name))
        return loaded

    def load(self, drafts: Iterable[Draft], *, lenient: bool = True) -> Loaded:
        filters = Filters(target=self._options.filters.target)
        return self._load(self.rewrites(drafts), filters, lenient=lenient)

    def is_users(self, draft: Draft) -> bool:
        return draft.place[0] in self._originals

    def rewrites(self, drafts: Iterable[Draft]) -> list[Rewrite]:
        by_file = defaultdict(list)
        for draft in drafts:
            if draft.rounds:
                by_file[draft.place[0]].append(draft.rounds)
        rewrites = []
        for name, rounds in by_file.items():
            before = self._originals[name]
            text = exact_text(before, name)
            for of_each_case in zip_longest(*rounds, fillvalue=()):
                text = edited(text, name, [edit for edits in of_each_case for edit in edits])
            rewrites.append(Rewrite(Path(name), before, encoded_like(before, text, name)))
        return rewrites

    def _load(self, rewrites: list[Rewrite], filters: Filters, *, lenient: bool) -> Loaded:
        options = self._options
        drafted = {display(each.path): each.after for each in rewrites}
        files, config = _DraftedFiles(options.host.workspace, drafted), options.read_config()
        name = config.location.document.name
        if name in drafted:  # it holds cases itself
            location = Location(read_document(Path(name), files))
            config = Config(location, options.overrides, options.host)
        config.loading.files, config.loading.lenient = files, lenient
        suite = build_suite(config, filters, live=not options.offline)
        written = {(c.location.document.name, c.location.path): c for c in read_cases(config)}
        return Loaded(suite, written, cache(lambda name: files.text(Path(name))))
