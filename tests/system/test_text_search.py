from pathlib import Path

import pytest

from gate.core.run import SourceLine
from gate.system.search.text import find_text


@pytest.mark.parametrize(
    ("content", "text", "line"),
    [
        ("Be brief. Always.\r\nBe brief.\r\n", "Be brief.", 2),
        ('{\n"description": "Say \\"\\u0434\\u0430\\"."}', 'Say "да".', 2),
        ("a: 1\nsystem: 'Don''t guess.'", "Don't guess.", 2),
        ("system: >\n  One. Never\n  guess.\n", "Never guess.", 2),
        ("{{all}}\nToday is {{day}}.", "Today is Monday.", 2),
        ("{{all}}\nBe brief.", "Be kind.", None),
        ("Be brief.", " ", None),
    ],
)
def test_a_text_is_found_however_the_file_spells_it(tmp_path, monkeypatch, content, text, line):
    monkeypatch.chdir(tmp_path)
    Path("file").write_bytes(content.encode())
    expected = SourceLine("file", line) if line else None
    assert find_text(text, [Path("missing"), tmp_path, Path("file")]) == expected


def test_a_repeated_text_is_told_apart_by_the_first_line_to_look_at(tmp_path):
    (tmp_path / "file").write_text("same\nother\nsame\n")
    assert [find_text("same", [tmp_path / "file"], first).line for first in (1, 2, 9)] == [1, 3, 1]
