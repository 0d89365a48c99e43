"""Read the files, convert each entry, keep the cases that load, and write them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem
from gate.core.jsontext import digest
from gate.core.masking import Masker
from gate.importing import adk, bfcl, chat, deepeval, promptfoo, rows
from gate.importing.gathering import Gathering, Unusable
from gate.importing.stand_ins import StandIns
from gate.suite.cases import CaseBuilder, Scope
from gate.suite.checking import Loading
from gate.suite.config import read_config
from gate.suite.datasets import WrittenCase
from gate.suite.formats.document import Location
from gate.suite.formats.writing import require_new, to_yaml
from gate.suite.sources.tools import ToolReader
from gate.suite.spec import CaseDefaults, CaseSpec, MaskSpec
from gate.suite.variables import escape_slots
from gate.system import disk
from gate.system.files import Files

_FORMATS: dict[str, ModuleType] = {"json": rows, "csv": rows} | {
    module.__name__.rpartition(".")[2]: module for module in (chat, promptfoo, adk, deepeval, bfcl)
}
_FILLED = ("prompt", "system", "history", "expect", "steps")
# What an entry of an unforeseen shape raises as it is picked apart.
_MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError)


def convert(kind: str, names: tuple[str, ...], output: Path) -> tuple[int, list[Problem]]:
    """How many cases were written, and what did not carry over."""
    require_new(output)
    gathering = Gathering()
    paths = [path for name in names for path in gathering.loading.files.find(name, Path())]
    found = [item for path in paths for item in _split(_FORMATS[kind], path, gathering)]
    if kind == "bfcl":
        found = _with_answers(found)
        gathering.comments.append(bfcl.CREDIT)
    for entry, location in found:
        try:
            gathering.cases += [
                (case, location) for case in _FORMATS[kind].convert(entry, location, gathering)
            ]
        except (Unusable, InvalidInput, *_MISSHAPEN) as error:
            why = f"it has no {error}" if isinstance(error, KeyError) else str(error)
            gathering.loading.notice(location, f"skipped an entry: {why}")
    if kind == "chat":
        _mask(gathering)
    cases = list(_checked(gathering))
    notices = _grouped(gathering.loading.notices)
    if not cases:
        raise InvalidInput(
            *notices, Problem(f"nothing could be imported as `{kind}`", "check the format")
        )
    notices += _needs(cases)
    disk.write_file(
        output,
        [to_yaml(_with_defaults(cases), "dataset", [*gathering.comments, *map(str, notices)])],
    )
    return len(cases), notices


def _split(module: ModuleType, path: Path, gathering: Gathering) -> list[tuple[Json, Location]]:
    top = gathering.read(path)
    try:
        return list(module.split(top, gathering))
    except _MISSHAPEN as error:
        raise InvalidInput(
            top.problem(f"this is not in that format ({error})", "check the format")
        ) from None


def _with_answers(found: list[tuple[Json, Location]]) -> list[tuple[Json, Location]]:
    answers = {str(e.get("id")): e for e, _ in found if isinstance(e, dict) and "question" not in e}
    questions = [(e, location) for e, location in found if isinstance(e, dict) and "question" in e]
    return [
        (answers.get(str(entry.get("id")), {}) | entry, location) for entry, location in questions
    ]


def _mask(gathering: Gathering) -> None:
    rules = read_config().spec.mask or MaskSpec()
    masker = StandIns(rules.fields, rules.patterns)
    for case, _ in gathering.cases:
        masker.learn([case.get(key) for key in _FILLED])
    for case, _ in gathering.cases:
        masker.value([case.get(key) for key in _FILLED])
    for case, _ in gathering.cases:
        case |= {key: masker.value(case[key]) for key in ("id", *_FILLED) if key in case}
    gathering.comments.append(
        "Personal data was replaced by pattern. Names and street addresses were not."
    )
    gathering.comments.append(
        "The recorded calls are now the expected ones: correct any that were wrong."
    )


def _checked(gathering: Gathering) -> Iterator[JsonObject]:
    """The cases that would load, each with an id of its own."""
    uses: Counter[str] = Counter()
    for case, location in gathering.cases:
        name = str(case.get("id") or f"case-{digest([case.get('prompt'), case.get('steps')])[:8]}")
        uses[name] += 1
        case = {
            key: escape_slots(v) if key in _FILLED else v for key, v in case.items() if key != "id"
        }
        case = {"id": name + f"-{uses[name]}" * (uses[name] > 1), **case}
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
    """One for each message and file, at its first place. No excerpt: it may be personal."""
    places: dict[tuple[str, str], list[Problem]] = {}
    for notice in dict.fromkeys(notices):
        places.setdefault((notice.file, notice.message), []).append(notice)
    mask, grouped = Masker().text, []
    for first, *others in places.values():
        lines = ", ".join(
            str(each.line) for each in others[:10]
        ) + f" and {len(others) - 10} more" * (len(others) > 10)
        advice = f"also on line {lines}" if others else first.help
        grouped.append(replace(first, message=mask(first.message), help=advice, excerpt=""))
    return grouped
