"""Read the files, convert each entry, keep the cases that load, and write them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem
from gate.core.jsontext import digest
from gate.core.masking import Masker
from gate.importing.formats import Importer, importer_for
from gate.importing.gathering import TEXT_KEYS, Asked, Gathering, Unusable
from gate.suite.cases import CaseBuilder, Scope
from gate.suite.checking import Loading
from gate.suite.datasets import WrittenCase
from gate.suite.formats.document import Location
from gate.suite.formats.writing import require_new, to_yaml
from gate.suite.sources.tools import ToolReader
from gate.suite.spec import CaseDefaults, CaseSpec
from gate.suite.variables import escape_slots
from gate.system import disk
from gate.system.files import Files, display

# What an entry of an unforeseen shape raises as it is picked apart.
_MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError)


def convert(
    kind: str, names: tuple[str, ...], output: Path, asked: Asked
) -> tuple[int, list[Problem]]:
    """Import the files. Return how many cases were written, and what did not carry over."""
    require_new(output)
    importer, gathering = importer_for(kind), Gathering(asked)
    for flag in asked.flags():
        if flag not in importer.takes:
            raise InvalidInput(Problem(f"`import {kind}` does not take {flag}", "leave it out"))
    paths = [path for name in names for path in gathering.loading.files.find(name, Path())]
    found = (item for path in paths for item in _entries(importer, path, gathering))
    for entry, location in importer.combine(found):
        try:
            gathering.cases += [
                (case, location) for case in importer.convert(entry, location, gathering)
            ]
        except (Unusable, InvalidInput, *_MISSHAPEN) as error:
            why = f"it has no {error}" if isinstance(error, KeyError) else str(error)
            gathering.skip(location, why)
    comments = importer.finish([case for case, _ in gathering.cases])
    cases = list(_checked(gathering))
    notices = _grouped(gathering.loading.notices)
    if not cases:
        raise InvalidInput(
            *notices, Problem(f"nothing could be imported as `{kind}`", "check the format")
        )
    notices += _needs(cases)
    disk.write_file(
        output,
        [to_yaml(_with_defaults(cases), "dataset", [*comments, *map(str, notices)])],
    )
    return len(cases), notices


def _entries(
    importer: Importer, path: Path, gathering: Gathering
) -> Iterator[tuple[Json, Location]]:
    try:
        yield from importer.entries_in(path, gathering)
    except _MISSHAPEN as error:
        message = f"this is not in that format ({error})"
        raise InvalidInput(Problem(message, "check the format", display(path), 1)) from None


def _checked(gathering: Gathering) -> Iterator[JsonObject]:
    """Yield the cases that would load, and give each an id of its own."""
    uses: Counter[str] = Counter()
    for case, location in gathering.cases:
        name = str(case.get("id") or f"case-{digest([case.get('prompt'), case.get('steps')])[:8]}")
        uses[name] += 1
        case = {
            key: escape_slots(v) if key in TEXT_KEYS else v
            for key, v in case.items()
            if key != "id"
        }
        case_id = name if uses[name] == 1 else f"{name}-{uses[name]}"
        case = {"id": case_id, **case}
        loading = Loading(Files())
        if spec := loading.check(CaseSpec, case, location):
            builder = CaseBuilder(loading, ToolReader(loading, {}))
            builder.build_all(
                [WrittenCase(spec, location, CaseDefaults(), name)],
                Scope(tools={} if spec.tools else None),
            )
        if loading.problems:
            gathering.loading.notice(location, f"skipped an entry: {loading.problems[0].message}")
        else:
            yield case


def _with_defaults(cases: list[JsonObject]) -> JsonObject:
    shared = {
        key: cases[0][key]
        for key in ("system", "tools")
        if key in cases[0] and all(case.get(key) == cases[0][key] for case in cases)
    }
    return shared | {
        "cases": [{k: v for k, v in case.items() if k not in shared} for case in cases]
    }


def _needs(cases: list[JsonObject]) -> Iterator[Problem]:
    if any("tools" not in case for case in cases):
        yield Problem(
            "some cases bring no tools of their own", "they will use the config's `tools`"
        )
    if any("judge" in case.get("expect", {}).get("text", ()) for case in cases):
        yield Problem("some cases have a rubric", "add `judge:` to the config")


def _grouped(notices: list[Problem]) -> list[Problem]:
    """Keep one notice for each message and file. Drop its excerpt, which may be personal."""
    places: dict[tuple[str, str], list[Problem]] = {}
    for notice in dict.fromkeys(notices):
        places.setdefault((notice.file, notice.message), []).append(notice)
    mask, grouped = Masker().text, []
    for first, *others in places.values():
        lines = ", ".join(str(each.line) for each in others[:10])
        if len(others) > 10:
            lines += f" and {len(others) - 10} more"
        advice = f"also on line {lines}" if others else first.help
        grouped.append(replace(first, message=mask(first.message), help=advice, excerpt=""))
    return grouped
