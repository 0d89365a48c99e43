import gzip

import pytest

from gate.suite.config.reading import read_config
from gate.suite.load import build_suite
from importing_support import imported


def sheet(prompt, tool="find"):
    return f"id,prompt,expected_tool\r\na,{prompt},{tool}\r\n"


def prompts():
    return [case.steps[0].user for case in build_suite(read_config()).targets[0].cases]


SAVED = [
    ("Where\N{RIGHT SINGLE QUOTATION MARK}s my £5", "cp1252", ""),
    ("Où est ma commande de Noël", "cp1252", ""),
    ("Gdzie jest moja książka", "cp1250", ""),
    ("Найди мой заказ", "cp1251", ""),
    ("我的订单在哪里", "gbk", ""),
    ("Café", "utf-8", "\ufeff"),
    ("Café", "utf-16-le", "\ufeff"),
    ("Café", "utf-16-be", "\ufeff"),
    ("Café", "utf-32-be", "\ufeff"),
    ("\x1b[1mCafé\x1b[0m", "utf-8", ""),
    ("Hi -+Jjo--", "utf-8", ""),  # which is also UTF-7
]


@pytest.mark.parametrize(("prompt", "encoding", "mark"), SAVED)
def test_a_file_is_read_and_edited_in_its_own_encoding(project, prompt, encoding, mark):
    content = (mark + sheet(prompt, "refund")).encode(encoding)
    assert imported(project, "csv", content, "c.csv")[0]["cases"][0]["prompt"] == prompt
    project.setup(dataset="c.csv")
    assert prompts() == [prompt]
    assert project.cli("rename", "refund", "repay").code == 0
    assert (project.folder / "c.csv").read_bytes() == (mark + sheet(prompt, "repay")).encode(
        encoding
    )


def test_an_accent_far_into_a_file_decides_its_encoding(project):
    content = "# padding\n" * 30_000 + "- {prompt: Le café est là, expect: {tool: find}}\n"
    project.setup(dataset="c.yaml").write("c.yaml", content.encode("cp1252"))
    assert prompts() == ["Le café est là"]


@pytest.mark.parametrize(("prompt", "is_made"), [("Cafe", True), ("Café", False)])
def test_an_edit_never_loses_a_character_to_the_encoding(project, prompt, is_made):
    before = sheet(prompt, "refund").encode("cp1252")
    project.setup(dataset="c.csv").write("c.csv", before)
    ran = project.cli("rename", "refund", "возврат")
    after = (project.folder / "c.csv").read_bytes()
    assert after == (sheet(prompt, "возврат").encode() if is_made else before)
    assert ("cannot hold this change" not in ran.output) == is_made


def test_an_archive_is_not_taken_for_text(project):
    project.setup(dataset="c.csv").write("c.csv", gzip.compress(sheet("A").encode()))
    ran = project.cli("validate")
    assert ran.code == 2 and "c.csv" in ran.output and "is not text" in ran.output
