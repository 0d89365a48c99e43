import io
import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest

from gate.commands.base_branch import BaseCopy, read_base
from gate.commands.options import Options
from gate.suite.config.reading import read_config
from gate.suite.load import build_suite
from gate.suite.tables import workbooks
from importing_support import imported

HEADER = ["id", "prompt", "expected_tool", "mandatory"]


def workbook(*rows, change=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if change:
        change(book)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def as_people_keep_it(book):
    book.active.merge_cells("C4:C5")
    book.create_sheet("Notes", 0).append(["Ask Ann first"])
    for title, state in (("More", "visible"), ("Old", "hidden")):
        sheet = book.create_sheet(title)
        sheet.sheet_state = state
        sheet.append(HEADER)
        sheet.append([title, "Hello"])


ROWS = (["Our tests"], [], HEADER, [1, "Find A", "find", True], [2.0, datetime(2027, 1, 2)])


def test_a_workbook_is_a_dataset(project):
    project.setup(dataset="c.xlsx").write("c.xlsx", workbook(*ROWS, change=as_people_keep_it))
    cases = build_suite(read_config()).targets[0].cases
    assert [(c.id, c.steps[0].user, len(c.written_calls), c.mandatory) for c in cases] == [
        ("1", "Find A", 1, True),
        ("2", "2027-01-02", 1, False),
        ("More", "Hello", 0, False),
    ]
    output = project.cli("validate").output
    assert "`Old` is not read" in output and "`Notes` is not read" in output


@pytest.mark.parametrize("kind", ["xlsx", "csv"])
def test_a_workbook_is_imported_without_its_broken_rows(project, kind):
    content = workbook(*ROWS, [3, "C", "=A1"], [4, "D", "#REF!"], change=as_people_keep_it)
    dataset, output = imported(project, kind, content, "in.xlsx")
    assert [(case["id"], case["expect"]) for case in dataset["cases"]] == [
        ("1", {"tool": "find"}),
        ("2", {"tool": "find"}),
        ("More", {"no_call": True}),
    ]
    assert all(words in output for words in ("cell C6", "cell C7", "`Old`", "`Notes`"))


def zipped(size):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * size)
    return saved.getvalue()


REFUSED = {
    "cell C2 holds an error or a formula": lambda: workbook(HEADER, [1, "A", "=A1"]),
    "no visible sheet": workbook,
    "cannot be read as a workbook": lambda: b"prompt,expected_tool\n",
    "once unzipped": lambda: zipped(2**20 + 1),
    "more than 100 cells": lambda: workbook(HEADER, {"ZZ": "far"}),
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_workbook_that_cannot_be_trusted_is_refused(project, monkeypatch, words):
    monkeypatch.setattr(workbooks, "MAX_BYTES", 2**20)
    monkeypatch.setattr(workbooks, "MOST_CELLS", 100)
    project.setup(dataset="c.xlsx").write("c.xlsx", REFUSED[words]())
    ran = project.cli("validate")
    assert ran.code == 2 and words in ran.output


@pytest.mark.parametrize("command", [("rename", "refund", "repay"), ("accept", "--yes")])
def test_a_workbook_is_never_edited(project, command):
    content = workbook(HEADER, [1, "A", "refund"])
    project.setup(dataset="c.xlsx").write("c.xlsx", content)
    ran = project.cli(*command)
    assert ran.code != 0 and "a workbook is never edited" in ran.output, ran.output
    assert (project.folder / "c.xlsx").read_bytes() == content


def test_the_base_branch_has_its_own_workbook(project):
    project.setup(dataset="c.xlsx").write("c.xlsx", workbook(HEADER, [1, "A", "find"]))
    base = {
        "toolcall-gate.yaml": (project.folder / "toolcall-gate.yaml").read_bytes(),
        "c.xlsx": workbook(HEADER, [1, "A", "find", True]),
    }
    read = read_base(lambda path: BaseCopy("abc", base.get(path.name)), Path("b.json"), Options())
    assert [case.id for case in read.guarded] == ["1"]
