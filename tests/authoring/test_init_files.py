import pytest
import yaml

from gate.authoring.init import workflows
from gate.schema.samples import sample
from gate.schema.shapes import compile_schema
from support import FIND, REFUND, TEXT, obj


def test_a_starter_is_a_placeholder_until_its_prompt_is_reworded(project):
    tools = [FIND | {"description": "Seek {{it}} for ${WHO}"}, REFUND | {"description": "Repay"}]
    project.write("tools.json", tools)
    project.cli("init")
    assert "2 starter cases are still placeholders" in project.cli("validate").output
    cases = project.folder / "toolcall-cases/starter.yaml"
    cases.write_text(cases.read_text().replace("Repay", "I want my money back"))
    assert "1 starter case is still a placeholder" in project.cli("validate").output
    cases.write_text(cases.read_text().replace("Seek", "Where is"))
    assert "placeholder" not in project.cli("validate").output


@pytest.mark.parametrize(
    ("name", "description", "value"),
    [
        ("query", "Takes filters, as in sent:YYYY-MM-DD", "quarterly report"),
        ("searchQuery", "Dates are YYYY-MM-DD, e.g. 'after:2020-01-01'", "quarterly report"),
        ("query", "Words, e.g. 'red shoes'", "red shoes"),
        ("query", "The SQL to run", "SELECT 1"),
        ("filter", "Such terms as sent:YYYY-MM-DD", "filter-1"),
        ("search_date", "", "2027-01-15"),
        ("due", "As YYYY-MM-DD", "2027-01-15"),
        ("since", "As YYYY-MM-DDTHH:MM:SSZ", "2027-01-15T09:30:00Z"),
        ("branch_type", "Local ones ('local') or all ('all')", "local"),
        ("pageUrl", "", "https://example.com/a"),
    ],
)
def test_a_sample_suits_the_meaning_of_its_argument(name, description, value):
    shape = compile_schema(obj({name: TEXT | {"description": description}}, [name]))
    assert sample(shape) == {name: value}


@pytest.mark.parametrize(
    ("before", "added"),
    [
        (None, b"toolcall-gate-report/\n.toolcall-cache/\n"),
        (b"caf\xe9", b"\ntoolcall-gate-report/\n.toolcall-cache/\n"),
        (b"a\r\n", b"toolcall-gate-report/\r\n.toolcall-cache/\r\n"),
        (b"# toolcall-gate-report\n.toolcall-cache\n", b"toolcall-gate-report/\n"),
        (b"/toolcall-gate-report\n", b".toolcall-cache/\n"),
        (b"!toolcall-gate-report/\n.toolcall-cache/\n", b""),
    ],
)
def test_init_ignores_the_reports_once_and_keeps_what_was_there(project, before, added):
    path = project.folder / ".gitignore"
    if before is not None:
        path.write_bytes(before)
    assert project.cli("init").code == project.cli("init").code == 0
    assert path.read_bytes() == (before or b"") + added


def test_a_gitignore_that_git_cannot_read_is_left_alone_with_a_warning(project):
    path = project.folder / ".gitignore"
    path.write_bytes("a\n".encode("utf-16"))
    ran = project.cli("init")
    assert ran.code == 0 and "UTF-16" in ran.output
    assert path.read_bytes() == "a\n".encode("utf-16")


def test_a_second_init_says_that_its_flags_changed_nothing(project):
    first, second = project.cli("init"), project.cli("init", "--model", "other")
    assert "placeholders" in first.output and "no flag" not in first.output
    assert "placeholders" not in second.output and "no flag of this command" in second.output


def test_a_server_is_compared_with_no_key_before_any_model_is_asked(tmp_path):
    for name in ("package.json", "package-lock.json"):
        (tmp_path / name).write_text("{}")
    repository = workflows.Repository(tmp_path, "")
    install = workflows.server_steps(repository, "node dist/index.js")
    text = workflows.workflow(repository, "OPENAI_API_KEY", install, has_server=True)
    steps = yaml.safe_load(text)["jobs"]["gate"]["steps"]
    diff, run, _ = (step for step in steps if step.get("uses") == "org/toolcall-gate/host@v1")
    assert {"run": "npm ci"} in steps[: steps.index(diff)]
    assert diff["with"]["command"] == "diff" and "env" not in diff
    assert run["env"] == {"OPENAI_API_KEY": "${{ secrets.OPENAI_API_KEY }}"}


def test_a_model_with_no_key_needs_no_secret(tmp_path):
    assert "secrets" not in workflows.workflow(workflows.Repository(tmp_path, ""), "", [])
