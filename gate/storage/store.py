"""Read stored baselines, results and traces."""

import os
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from gate.core.errors import InvalidInput, Problem
from gate.core.results import FORMAT_VERSION, Baseline, Results, Trace
from gate.suite.checking import explain
from gate.suite.formats.document import Location, parse_json
from gate.system.files import Files, display

Record = TypeVar("Record", Baseline, Results, Trace)
_KINDS = {Baseline: "a baseline", Results: "a run's results", Trace: "a trace"}
_LARGEST_RESULTS = 2**30


def parse_record(kind: type[Record], text: str, name: str) -> Record:
    """Read a stored file of this kind, or raise `InvalidInput` at the place that is wrong."""
    document = parse_json(text, name)
    data, top = document.data, Location(document)
    version = data.get("version") if isinstance(data, dict) else None
    redo = "record it with `toolcall-gate baseline`" if kind is Baseline else "give a results.json"
    # Of the three kinds, only results have a verdict.
    if type(version) is not int or version < 1 or ("verdict" in data) != (kind is Results):
        raise InvalidInput(top.problem(f"this is not {_KINDS[kind]} from toolcall-gate", redo))
    if version > FORMAT_VERSION:
        message = (
            f"this has format version {version}, and this release reads up to {FORMAT_VERSION}"
        )
        raise InvalidInput(top.at("version").problem(message, "upgrade toolcall-gate"))
    try:
        return TypeAdapter(kind).validate_python(data)
    except ValidationError as error:
        raise InvalidInput(*explain(error, None, top)[:20]) from None


def read_results(path: Path, files: Files) -> Results:
    return parse_record(Results, files.text(path, _LARGEST_RESULTS), display(path))


def parse_baseline(text: str, name: str) -> Baseline:
    """Read a baseline, and refuse counts that no run could have produced."""
    baseline = parse_record(Baseline, text, name)
    for target, entry in baseline.targets.items():
        for case, kept in entry.cases.items():
            if kept.trials < 1 or not 0 <= kept.passes <= kept.trials:
                location = Location(parse_json(text, name), ("targets", target, "cases", case))
                message = f"`{case}` cannot have passed {kept.passes} of {kept.trials} trials"
                raise InvalidInput(location.problem(message, "record the baseline again"))
    return baseline


def read_baseline(path: Path, files: Files, *, required: bool) -> Baseline | None:
    """Read the baseline at `path`. A missing one is an error only if it is `required`."""
    if os.path.lexists(path):
        return parse_baseline(files.text(path), display(path))
    if required:
        advice = "record it with `toolcall-gate baseline`, and commit it"
        raise InvalidInput(Problem(f"there is no baseline at {display(path)}", advice))
    return None
