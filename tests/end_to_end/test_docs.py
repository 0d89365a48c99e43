"""The docs' examples load, and their links and lists are whole."""

import re
import shutil
import subprocess
import sys

import pytest

from gate.cli import cli
from gate.core.kinds import FindingKind
from gate.suite.config import spec
from gate.testing.script import read_script
from support import ROOT

PAGES = {path: path.read_text("utf-8") for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}


def blocks(language):
    return [
        b for text in PAGES.values() for b in re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)
    ]


@pytest.mark.parametrize(
    "block", [b for b in blocks("yaml") if b.startswith(("# toolcall", "cases:", "capab"))]
)
def test_an_example_file_is_valid(project, block):
    shutil.copytree(ROOT / "gate/example", project.folder, dirs_exist_ok=True)
    if block.startswith("#"):
        project.write("toolcall-gate.yaml", block)
        project.write("myapp/drills.py", "def run(*_): pass")
        ran = project.cli(
            *(["drill", "--case", "refund/valid"] if "drill:" in block else ["validate"])
        )
    else:
        ran = project.cli("validate", "--dataset", project.write("doc.yaml", block))
    assert ran.code != 2, ran.output


def test_the_testing_examples_run(project):
    (script,) = (block for block in blocks("yaml") if block.startswith("# script"))
    assert len(read_script(str(project.write("script.yaml", script)))) == 6
    project.write("test_doc.py", "\n".join(blocks("python")))
    assert (
        subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True).returncode == 0
    )


def anchors(page):
    """Return the anchors that GitHub makes of a page's headings."""
    prose = re.sub(r"(?ms)^```.*?^```", "", PAGES.get(page, ""))
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_link_leads_somewhere():
    broken = []
    for page, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / name).resolve() if name else page
            if not target.exists() or anchor not in ["", *anchors(target)]:
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def test_every_page_that_the_code_names_exists():
    sources = [*ROOT.glob("gate/**/*.py"), *ROOT.glob("sample-workflows/*"), *PAGES]
    text = "".join(source.read_text("utf-8") for source in sources)
    named = set(re.findall(r"(?<![\w/])docs/[\w-]+\.md", text))
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", PAGES[ROOT / "README.md"]))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}


def test_the_readme_quotes_the_comment_that_the_demo_writes(project):
    quoted = re.findall(r"(?m)^> ?(.*\n)", PAGES[ROOT / "README.md"])
    project.cli("demo", "--out", "demo")
    assert quoted
    assert (project.folder / "demo/comment.md").read_text("utf-8").startswith("".join(quoted))


def test_every_command_has_a_row():
    rows = re.findall(r"(?m)^\| \[?`(\w+)`", PAGES[ROOT / "docs/commands.md"].split("\n## ")[0])
    assert set(rows) == set(cli.commands)


def test_every_kind_of_finding_is_a_heading():
    assert set(re.findall(r"### (\w+)", PAGES[ROOT / "docs/findings.md"])) == set(FindingKind)


def test_every_key_is_documented():
    models = (spec.ConfigSpec, spec.TargetSpec, spec.CaseSpec, spec.ExpectSpec, spec.TextSpec)
    models += (spec.ToolSettings, spec.DrillSpec, spec.McpSpec)
    text = "".join(PAGES.values())
    keys = {key for model in models for key in model.model_fields} - {"editor_schema"}
    assert [key for key in keys if not re.search(rf"[`.]{key}[`:]|\b{key}:", text)] == []
