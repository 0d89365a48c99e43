"""Read dataset files into checked entries, each with its own id."""

import glob
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from gate.core.chat import Json
from gate.core.errors import InvalidInput, did_you_mean
from gate.core.jsontext import describe, digest
from gate.suite.checking import Loading
from gate.suite.config.spec import CapabilityTestSpec, CaseDefaults, CaseSpec, DatasetSpec
from gate.suite.formats.document import Document, Location, parse_document, read_document
from gate.suite.formats.yaml12 import MAX_CASES, too_many_cases
from gate.suite.tables.fields import ASKING, field_named
from gate.suite.tables.records import is_table
from gate.system.files import Files, display

USUAL_DATASET = "toolcall-cases/*.y*ml"
_SHEETS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_MAY_BE_CASES = (".yaml", ".yml", ".json", ".jsonl", ".ndjson", ".txt")
_BUILTIN = Path(__file__).parent / "builtin"
_ASKED = ("prompt", "history", "instruction", "system", "vars", "tools")


@dataclass(slots=True)
class WrittenCase:
    spec: CaseSpec
    location: Location
    defaults: CaseDefaults  # from the top of its file
    id: str = ""

    @property
    def capability(self) -> str:
        if self.spec.given("capability"):
            return self.spec.capability
        return self.defaults.capability


def read_entries(
    loading: Loading,
    sources: list[tuple[str, Location]],
    inline: tuple[list[Json], Location] | None,
) -> list[WrittenCase]:
    groups = [(*inline, CaseDefaults())] if inline else []
    read = set()
    for pattern, location in sources:
        with loading.collecting(location):
            for path in _paths(pattern, location, loading):
                if path.resolve() not in read:
                    read.add(path.resolve())
                    with loading.collecting(location):
                        groups.append(_cases_of(Location(_read(path, loading)), loading))
    for pattern, location in sources:
        if pattern == USUAL_DATASET:
            with loading.collecting(location):
                _refuse_unread(location, read, loading)
    if sum(len(cases) for cases, _, _ in groups) > MAX_CASES:
        loading.error(groups[-1][1], *too_many_cases())
        return []
    entries = []
    for cases, location, defaults in groups:
        loading.problems += location.document.cut_prompts()
        if not cases:
            loading.error(
                location, "there is no case here", "add one: an empty dataset guards nothing"
            )
        for index, written in enumerate(cases):
            if location.path == ("tests",):
                test = loading.check(CapabilityTestSpec, written, location.at(index))
                spec = test.as_case() if test else None
            else:
                spec = loading.check(CaseSpec, written, location.at(index))
            if spec:
                entries.append(WrittenCase(spec, location.at(index), defaults))
    _assign_ids(entries, loading)
    return entries


def _paths(pattern: str, location: Location, loading: Loading) -> list[Path]:
    if not pattern.startswith("builtin:"):
        return loading.files.find(pattern, location.document.folder)
    suites = {path.stem: path for path in sorted(_BUILTIN.glob("*.yaml"))}
    name = pattern.removeprefix("builtin:")
    if name not in (*suites, "all"):
        message = f"there is no built-in suite `{name}`"
        raise InvalidInput(location.problem(message, did_you_mean(name, [*suites, "all"])))
    return [path for stem, path in suites.items() if name in (stem, "all")]


def _refuse_unread(location: Location, read: set[Path], loading: Loading) -> None:
    """Whoever drops a file of cases into the folder that `init` made expects it to be run."""
    folder = location.document.folder
    for name in sorted(
        glob.glob(f"{Path(USUAL_DATASET).parent}/**", root_dir=folder, recursive=True)
    ):
        path = folder / name
        is_excels_lock = path.name.startswith("~$")
        if path.resolve() not in read and not is_excels_lock and _holds_cases(path, loading.files):
            advice = f"add `{Path(name).as_posix()}` to `dataset`, or move it out of that folder"
            loading.error(location, f"the cases in {display(path)} would not be run", advice)


def _holds_cases(path: Path, files: Files) -> bool:
    """Tell cases from the tools and prompts that may be kept beside them."""
    suffix = path.suffix.lower()
    if suffix not in _MAY_BE_CASES:
        return suffix in _SHEETS
    try:
        data = _read(path, Loading(files)).data
    except InvalidInput:
        return suffix != ".txt" or "\t" in files.text(path).partition("\n")[0]
    if isinstance(data, dict):
        data = data.get("cases") or data.get("tests") or [data]
    cases = [case for case in data if isinstance(case, dict)] if isinstance(data, list) else []
    return any(key == "steps" or field_named(key) in ASKING for case in cases for key in case)


def _read(path: Path, loading: Loading) -> Document:
    if path.parent == _BUILTIN:
        return parse_document(path.read_text("utf-8"), f"builtin:{path.stem}")
    if is_table(path):
        from gate.suite.tables.sheets import read_sheet  # most suites have no sheet

        return read_sheet(path, loading)
    return read_document(path, loading.files)


def _cases_of(location: Location, loading: Loading) -> tuple[list[Json], Location, CaseDefaults]:
    data = location.document.data
    if data is None or isinstance(data, list):
        return data or [], location, CaseDefaults()
    if not isinstance(data, dict):
        message = f"expected cases, got {describe(data)}"
        raise InvalidInput(
            location.problem(message, "write a list of cases, or `cases:` and a list")
        )
    key = "tests" if isinstance(data.get("tests"), list) and "cases" not in data else "cases"
    dataset = loading.salvage(
        DatasetSpec, {"cases" if k == key else k: v for k, v in data.items()}, location
    )
    if dataset is None:
        raise InvalidInput()
    return dataset.cases, location.at(key), dataset


def _assign_ids(entries: list[WrittenCase], loading: Loading) -> None:
    # The id comes from what is asked, so that it outlives an edit to what is expected.
    for entry in entries:
        entry.id = entry.spec.id or _content_id(entry, whole=False)
    uses = Counter(entry.id for entry in entries)
    first: dict[str, WrittenCase] = {}
    for entry in entries:
        if uses[entry.id] > 1 and not entry.spec.id:
            entry.id = _content_id(entry, whole=True)
        earlier = first.setdefault(entry.id, entry)
        if earlier is not entry:
            place = f"{earlier.location.document.name}:{earlier.location.line}"
            what = f"the id `{entry.id}`" if entry.spec.id else "this very case"
            loading.error(entry.location, f"{what} is already at {place}", "give each its own `id`")


def _content_id(entry: WrittenCase, *, whole: bool) -> str:
    """Make an id from the prompt's first words and a hash of the request, or of the whole case."""
    spec = entry.spec
    content = spec.model_dump(include=None if whole else set(_ASKED), exclude_defaults=True)
    turns = [step.user for step in spec.steps or () if step.user is not None]
    inherited = (
        entry.defaults.model_dump(include=set(_ASKED), exclude_defaults=True) if whole else {}
    )
    # Words only: a number or an address could be personal, and ids are never masked.
    words = re.findall(r"(?<!\S)[^\W\d_]{1,20}(?=[,.?!:]?(?:\s|$))", spec.prompt or " ".join(turns))
    return "-".join([*(words[:4] or ["case"]), digest([content, turns, inherited])[:8]]).lower()
