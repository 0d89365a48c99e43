"""Play the steps of the workflow that `init` writes, as a runner would."""

import re
import shutil
import sys

import pytest
import yaml

from gate.commands.demo import EXAMPLE, LOOP_EDIT, reply_to

pytestmark = pytest.mark.slow

PUSH = {"ref": "refs/heads/main", "repository": {"default_branch": "main"}}
SOURCE = (EXAMPLE / "app/support.py").read_text()
KEY = "the-real-secret-key"


@pytest.fixture
def job(project, github, act, monkeypatch, tmp_path_factory):
    for name in ("toolcall-gate.yaml", "toolcall-baseline.json"):
        (project.folder / name).unlink()
    project.write("support.py", SOURCE)
    project.model.play(reply_to)
    monkeypatch.setenv("MODEL_KEY", KEY)
    model = ("--base-url", project.model.url, "--api-key-env", "MODEL_KEY")
    assert (
        project.cli("init", "--app", "support:answer", "--python", sys.executable, *model).code == 0
    )
    project.write("toolcall-cases/starter.yaml", (EXAMPLE / "app/cases.yaml").read_text())
    project.baseline()
    for name in ("toolcall-gate.yaml", "toolcall-baseline.json"):
        github.files[name] = (project.folder / name).read_bytes()
    workflow = yaml.safe_load((project.folder / ".github/workflows/toolcall-gate.yml").read_text())
    of_main = tmp_path_factory.mktemp("caches") / "main"

    def play(event, *edits, has_secrets=True):
        source = SOURCE
        for old, new in edits:
            source = source.replace(old, new)
        project.write("support.py", source)
        shutil.rmtree(project.folder / "__pycache__", ignore_errors=True)
        project.model.requests.clear()
        assert event in workflow[True]  # as YAML 1.1 reads `on`
        outcomes = []
        for step in workflow["jobs"]["gate"]["steps"]:
            given, uses = step.get("with", {}), step.get("uses", "")
            only = re.search(r"event_name == '(\w+)'", step.get("if", ""))
            if only and only[1] != event:
                continue
            if "cache/restore" in uses:
                shutil.rmtree(project.folder / given["path"], ignore_errors=True)
                if of_main.exists():
                    shutil.copytree(of_main, project.folder / given["path"])
            elif "cache/save" in uses and event != "pull_request":
                shutil.copytree(project.folder / given["path"], of_main, dirs_exist_ok=True)
            elif "toolcall-gate" in uses:
                for name in step.get("env", {}):
                    monkeypatch.setenv(name, KEY if has_secrets else "")
                inputs = {name: str(value).lower() for name, value in given.items()}
                outcomes.append(act(event, None if event == "pull_request" else PUSH, **inputs))
        return outcomes[0] if len(outcomes) == 1 else outcomes

    assert play("push").code == 0
    return play


def test_only_what_the_model_sees_is_paid_for_and_a_broken_loop_needs_no_key(job, project):
    readme = job("pull_request")
    assert (readme.code, project.model.requests) == (0, [])
    assert readme.comment.splitlines()[1:] == [
        "**Safe to merge.** Nothing that the model sees has changed, and no request was sent."
    ]
    upgrade = job("pull_request", LOOP_EDIT, has_secrets=False)
    assert (upgrade.code, project.model.requests) == (1, [])
    assert "the app itself is at fault" in upgrade.comment

    edit = ("a friendly tone", "a kind tone")
    assert job("pull_request", edit, has_secrets=False).code == 3
    asked = job("pull_request", edit)
    assert (asked.code, len(project.model.requests)) == (0, 24)
    assert "the system prompt" in asked.comment


def test_an_edit_that_was_merged_is_not_laid_to_the_next_pull_request(job):
    merged, own = ("a friendly tone", "a kind tone"), ("Look up an order", "Find an order")
    assert job("push", merged).code == 0
    assert "Nothing that the model sees has changed," in job("pull_request", merged).comment
    comment = job("pull_request", merged, own).comment
    assert ("`find_order`" in comment, "system prompt" in comment) == (True, False)


def test_the_night_asks_anew_and_probes_the_apps_endpoint(job, project):
    run, probe = job("schedule")
    assert (run.code, sum(trial["replayed"] for trial in run.cases["small-talk"]["trials"])) == (
        0,
        0,
    )
    assert (probe.results["command"], probe.target["setup"]["model"]) == ("probe", "scripted")
