"""Clear and write the folder of reports."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from gate.core.traces import Trace
from gate.storage import records
from gate.system.disk import explained, make_folder, require_writable, write_file
from gate.system.files import Files

if TYPE_CHECKING:
    from gate.reports.report import Report

REPORTS = ("results.json", "junit.xml", "comment.md", "report.html", "trace.json")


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


def write_reports(out: Path, report: "Report", trace: Trace) -> None:
    from gate.reports import comment, junit, page

    with explained(out):
        make_folder(out, 0o700)
    write_file(out / "results.json", records.render(report.judgement), 0o600)
    write_file(out / "junit.xml", [junit.render(report)], 0o600)
    write_file(out / "comment.md", [comment.render(report)], 0o600)
    write_file(out / "report.html", page.render(report, trace), 0o600)
    write_file(out / "trace.json", records.render(trace), 0o600)
