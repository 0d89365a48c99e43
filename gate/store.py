"""Read and write what the gate keeps: baselines, results and reports."""

import os
from functools import cache
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from gate.disk import explained, make_folder, require_writable, write_file
from gate.errors import InvalidInput, Problem
from gate.reports import records
from gate.results import FORMAT_VERSION, Baseline, Results, Trace
from gate.suite.checking import explain
from gate.suite.document import Spot, parse_json
from gate.suite.files import Files, display

Record = TypeVar("Record", Baseline, Results, Trace)
REPORTS = ("results.json", "junit.xml", "comment.md", "report.html", "trace.json")
_KINDS = {Baseline: "a baseline", Results: "a run's results", Trace: "a trace"}
_LARGEST_RESULTS = 2**30


def parse_record(kind: type[Record], text: str, name: str) -> Record:
    document = parse_json(text, name)
    data, top = document.data, Spot(document)
    version = data.get("version") if isinstance(data, dict) else None
    redo = "record it with `toolcall-gate baseline`" if kind is Baseline else "give a results.json"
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
    baseline = parse_record(Baseline, text, name)
    for target, entry in baseline.targets.items():
        for case, kept in entry.cases.items():
            if not 0 <= kept.passes <= kept.trials or not kept.trials:
                spot = Spot(parse_json(text, name), ("targets", target, "cases", case))
                message = f"`{case}` cannot have passed {kept.passes} of {kept.trials} trials"
                raise InvalidInput(spot.problem(message, "record the baseline again"))
    return baseline


def read_baseline(path: Path, files: Files, *, required: bool) -> Baseline | None:
    if os.path.lexists(path):
        return parse_baseline(files.text(path), display(path))
    if required:
        advice = "record it with `toolcall-gate baseline`, and commit it"
        raise InvalidInput(Problem(f"there is no baseline at {display(path)}", advice))
    return None


def clear_reports(out: Path, files: Files) -> None:
    """Before anything can go wrong, so that a stale green never stays."""
    with explained(out):
        make_folder(files.inside(out), 0o700)
        for name in REPORTS:
            (out / name).unlink(missing_ok=True)
    require_writable(out / REPORTS[0])


@cache
def prepare_reports() -> None:
    """Load the renderers and the page's template. A run does this as it waits for replies."""
    from gate.reports import comment, junit, page  # noqa: F401

    page.template()


def write_reports(out: Path, results: Results, trace: Trace) -> None:
    from gate.reports import comment, junit, page

    with explained(out):
        make_folder(out, 0o700)
    write_file(out / "results.json", records.render(results), 0o600)
    write_file(out / "junit.xml", [junit.render(results)], 0o600)
    write_file(out / "comment.md", [comment.render(results)], 0o600)
    write_file(out / "report.html", page.render(results, trace), 0o600)
    write_file(out / "trace.json", records.render(trace), 0o600)
