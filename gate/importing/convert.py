"""Read the files, convert each entry, keep the cases that load, and write them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem
from gate.core.figures import counted, listed
from gate.core.jsontext import digest
from gate.importing.formats import Importer, importer_for
from gate.importing.gathering import MISSHAPEN, TEXT_KEYS, Asked, Gathering
from gate.importing.made_up import replace_secrets
from gate.importing.sample import Sample, steps_of
from gate.importing.trying import fault_of
from gate.suite.formats.document import Location
from gate.suite.formats.writing import require_new, to_yaml
from gate.suite.tables.records import Unusable
from gate.suite.variables import escape_slots
from gate.system import user_files
from gate.system.files import display

_MOST_EXPLAINED = 50
_DOES_NOT_LOAD = "its case would not load, or could never pass"


@dataclass(frozen=True, slots=True)
class Imported:
    """What became of the entries, and what the user should know."""

    written: int
    skipped: int
    duplicates: int
    left_out: int
    notices: list[Problem]


def convert(kind: str, names: tuple[str, ...], output: Path, asked: Asked) -> Imported:
    """Import the files, and write their cases to `output`."""
    require_new(output)
    importer, gathering = importer_for(kind), Gathering(asked)
    for flag in asked.flags():
        if flag not in importer.takes:
            raise InvalidInput(Problem(f"`import {kind}` does not take {flag}", "leave it out"))
    paths = [path for name in names for path in gathering.loading.files.find(name, Path())]
    converted = _converted(importer, paths, gathering)
    refusals = _Refusals(gathering)
    sample = Sample(asked.limit, refusals.admit)
    if "--limit" in importer.takes:
        for case, location in converted:
            sample.offer(case, location)
        converted = sample.cases()
    found = list(converted)
    comments = importer.finish([case for case, _ in (*found, *refusals.unexplained)])
    swaps = replace_secrets([case for case, _ in found])
    refusals.explain()
    cases = list(_checked(found, gathering))
    gathering.group_notices()
    notices = gathering.notices.problems()
    if not cases:
        raise InvalidInput(
            *notices, Problem(f"nothing could be imported as `{kind}`", "check the format")
        )
    notices += [*swaps, *_needs(cases)]
    if sample.left_out and asked.limit is None:
        message = "the log has more cases than an import keeps by default, so a sample was taken"
        notices.append(Problem(message, "say how many you want with --limit"))
    usable = len(cases) + sample.duplicates + sample.left_out
    notices += doubts(cases, usable, gathering.skipped)
    user_files.create(output, _as_yaml(cases, [*comments, *map(str, notices)]))
    return Imported(len(cases), gathering.skipped, sample.duplicates, sample.left_out, notices)


def _converted(
    importer: Importer, paths: list[Path], gathering: Gathering
) -> Iterator[tuple[JsonObject, Location]]:
    found = (item for path in paths for item in _entries(importer, path, gathering))
    for entry, location in importer.combine(found):
        try:
            cases = list(importer.convert(entry, location, gathering))
        except (Unusable, InvalidInput, *MISSHAPEN) as error:
            why = f"it has no {error}" if isinstance(error, KeyError) else str(error)
            gathering.skip(location, why)
        else:
            gathering.group_notices()
            yield from ((case, location) for case in cases)


def _entries(
    importer: Importer, path: Path, gathering: Gathering
) -> Iterator[tuple[Json, Location]]:
    try:
        yield from importer.entries_in(path, gathering)
    except MISSHAPEN as error:
        message = f"this is not in that format ({error})"
        raise InvalidInput(Problem(message, "check the format", display(path), 1)) from None


def _checked(
    found: list[tuple[JsonObject, Location]], gathering: Gathering
) -> Iterator[JsonObject]:
    """Yield the cases that would load, and give each an id of its own."""
    given = {str(case.get("id")) for case, _ in found}
    uses: Counter[str] = Counter()
    for case, location in found:
        name = str(case.get("id") or f"case-{digest([case.get('prompt'), case.get('steps')])[:8]}")
        uses[name] += 1
        while uses[name] > 1 and f"{name}-{uses[name]}" in given:
            uses[name] += 1
        case = _as_written(case, name if uses[name] == 1 else f"{name}-{uses[name]}")
        if fault := fault_of(case, location):
            gathering.skip(location, fault)
        else:
            yield case


def _as_written(case: JsonObject, case_id: str) -> JsonObject:
    escaped = {k: escape_slots(v) if k in TEXT_KEYS else v for k, v in case.items() if k != "id"}
    return {"id": case_id, **escaped}


class _Refusals:
    """Keeps the cases that would not load out of a sample, where each would waste a place."""

    def __init__(self, gathering: Gathering) -> None:
        self._gathering = gathering
        # A reason may quote the case, so it is given only once personal data has been replaced.
        self.unexplained: list[tuple[JsonObject, Location]] = []

    def admit(self, case: JsonObject, location: Location) -> bool:
        if not self._fault(case, location):
            return True
        if len(self.unexplained) < _MOST_EXPLAINED:
            self.unexplained.append((case, location))
        else:
            self._gathering.skip(location, _DOES_NOT_LOAD)
        return False

    def explain(self) -> None:
        for case, location in self.unexplained:
            self._gathering.skip(location, self._fault(case, location) or _DOES_NOT_LOAD)

    def _fault(self, case: JsonObject, location: Location) -> str:
        fault = fault_of(_as_written(case, str(case.get("id") or "logged")), location)
        return fault.replace("case `logged`", "its case")


def _as_yaml(cases: list[JsonObject], comments: list[str]) -> Iterator[str]:
    """Yield the file case by case, since the YAML library needs much memory for each value."""
    shared = {
        key: cases[0][key]
        for key in ("system", "tools")
        if key in cases[0] and all(case.get(key) == cases[0][key] for case in cases)
    }
    first, *others = ({k: v for k, v in case.items() if k not in shared} for case in cases)
    yield to_yaml(shared | {"cases": [first]}, "dataset", comments)
    for case in others:
        yield to_yaml({"cases": [case]}, "dataset").partition("\ncases:\n")[2]


def _needs(cases: list[JsonObject]) -> Iterator[Problem]:
    if any("tools" not in case for case in cases):
        yield Problem(
            "some cases bring no tools of their own", "they will use the config's `tools`"
        )
    if any("judge" in case.get("expect", {}).get("text", ()) for case in cases):
        yield Problem("some cases have a rubric", "add `judge:` to the config")


_PLACEHOLDER = re.compile(r"\{\{ *[^\W\d][\w.]* *\}\}|\{[^\W\d][\w.]*\}")
_CODE = re.compile(
    r"```\w*(?P<block>.*?)```|`(?P<span>[^`\n]+)`"
    r"|\\[A-Za-z]+\*?(?:\[[^\]\n]*\]|\{[^{}\n]*\})+|\^\{\w+\}|\b[A-Za-z]_\{\w+\}"  # LaTeX
    r"|\$\{[A-Z_]+\}"  # a shell's variable
    r"""|\bf"[^"\n]*"|\bf'[^'\n]*'|\b(?:import|const|let|var) \{\w+\}""",
    re.DOTALL,
)


def doubts(cases: list[JsonObject], usable: int, skipped: int) -> Iterator[Problem]:
    if skipped > usable:
        yield Problem(
            f"under half of the entries could be kept: {usable:,} of {usable + skipped:,}",
            "read why the others were skipped, and check the format",
        )
    if not any(_names_a_tool(step.get("expect")) for case in cases for step in steps_of(case)):
        yield Problem(
            "none of the cases expects a call",
            "if the source has calls, they were not found; a model that never calls would pass",
        )
    unfilled = {case["id"]: found for case in cases if (found := _placeholder_in(case))}
    if unfilled:
        yield Problem(
            f"an unfilled placeholder, such as `{next(iter(unfilled.values()))}`, is in the "
            f"prompt of {counted(len(unfilled), 'case')}: {listed(list(unfilled))}",
            "the model will get it as it stands, so write the real value in its place",
        )


def _names_a_tool(expect: Json) -> bool:
    if not isinstance(expect, dict):
        return False
    if expect.get("tool") or expect.get("calls"):
        return True
    return any(_names_a_tool(way) for way in expect.get("any_of", ()))


def _placeholder_in(case: JsonObject) -> str | None:
    texts = [case.get("prompt"), *(step.get("user") for step in steps_of(case)), case.get("system")]
    prose = (_CODE.sub(_unless_code, text) for text in texts if isinstance(text, str))
    found = _PLACEHOLDER.search("\n".join(prose))
    return found[0] if found else None


def _unless_code(code: re.Match[str]) -> str:
    """Drop code, whose braces are its own, but keep a placeholder that stands for the code."""
    inside = (code["block"] or code["span"] or "").strip()
    return inside if _PLACEHOLDER.fullmatch(inside) else " "
