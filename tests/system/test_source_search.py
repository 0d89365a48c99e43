import subprocess

import pytest

from gate.system.search import files
from gate.system.search.sources import Sought, Sources

NEW, OLD = "Find an order for Acme, but never a refund.", "Find an order for Acme, but not a gift."


def found(project, files, sought=None):
    for name, content in files.items():
        project.write(name, content)
    place = Sources([project.folder]).find_text(sought or Sought(NEW, OLD))
    return place and f"{place.file}:{place.line}"


@pytest.mark.parametrize(
    "source",
    [
        'def f():\n    """Find an order for Acme,\n    but never a refund.\n    """',
        'x = (\n  "Find an order for Acme, "\n  f"but never a refund."\n)',
        "x =\n  'Find an order for Acme, but ' +\n  'never a refund.'",
        '\n\nx = f"Find an order for {shop.name}, but never a refund."',
        "\nx = `Find an order\n  for ${shop}, but never a refund.`",
        '\n\nx = "Find an order for " + shop + ", but never a refund."',
        f'# {NEW}\n\nx = "Hello.\\n{NEW}\\n"',
    ],
)
def test_the_line_of_the_changed_word_is_found_however_it_is_spelt(project, source):
    assert found(project, {"app.py": source, "tests/test_app.py": NEW}) == "app.py:3"


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": NEW, "b.py": NEW},
        {"README.md": NEW, "docs/a.md": NEW, "a.test.ts": NEW},
        {"node_modules/a.js": NEW},
        {"env/pyvenv.cfg": "", "env/a.py": NEW},
        {"old/junit.xml": "", "old/comment.md": NEW},
        {"base.json": {"system": [NEW], "digests": {}}},
        {"a.bin": b"\0" + NEW.encode()},
        {"a.py": 'x = f"Sell a {thing}, but never a refund or a swap."'},
    ],
)
def test_a_copy_or_a_doubtful_match_gives_no_place(project, files):
    assert found(project, files) is None


def test_a_short_text_inside_other_words_is_no_match(project):
    assert found(project, {"a.py": 'log("Bad Order id given")'}, Sought("Order id")) is None


def test_a_document_that_code_reads_is_source(project):
    files = {"docs/prompt.md": NEW, "a.py": 'open("docs/prompt.md")'}
    assert found(project, files) == "docs/prompt.md:1"


@pytest.mark.parametrize(
    ("form", "line"), [('def {}():\n  "The id."\n', 4), ('@tool(about="The id.")\ndef {}():\n', 3)]
)
def test_the_tool_tells_equal_texts_apart(project, form, line):
    sought = Sought("The id.", tool="b", all_tools=["a", "b", "c"])
    assert found(project, {"t.py": "".join(map(form.format, "abc"))}, sought) == f"t.py:{line}"


def test_what_git_ignores_is_left_out(project):
    subprocess.run(["git", "init", "-q"], check=True)
    assert found(project, {".gitignore": "out", "out/a.js": NEW, "a.ts": NEW}) == "a.ts:1"


def test_a_search_that_is_cut_short_gives_no_place(project, monkeypatch):
    monkeypatch.setattr(files, "_MOST_BYTES", 10)
    assert found(project, {"a.py": NEW, "b.py": OLD}) is None
