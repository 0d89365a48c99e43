"""The comment's reproduce command, run through a real shell, shows the same failure."""

import json
import os
import re
import shlex
import subprocess

import pytest

from gate.cli.run import work
from gate.commands.options import Options
from gate.suite.config.overrides import Host
from gate.testing import call
from support import CLI, ROOT, lookups, right, wrong_on


def reproduced(project, comment):
    """Give the kinds of finding of each target and case that the comment's command runs."""
    command = re.search(r"Reproduce: (`+) ?(.*?) ?\1(?!`)", comment)[2]
    line = command.replace("toolcall-gate", shlex.join(CLI), 1) + " --out again"
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        ["sh", "-c", line], cwd=project.folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 1, done.stdout + done.stderr
    results = json.loads((project.folder / "again/results.json").read_text())
    return {
        (target["name"], case["id"]): {f["kind"] for t in case["trials"] for f in t["findings"]}
        for target in results["targets"]
        for case in target["cases"]
    }


def wrong_if(condition):
    return lambda request: call("find", {"id": "B"}) if condition(request) else right(request)


@pytest.mark.parametrize("name", ["c*", '-v it\'s "$HOME" `x`  [1];\n\\ é'])
def test_an_awkward_id(project, name):
    cases = lookups(2)
    cases[0]["id"] = name
    ran = project.setup(cases).baseline().run(script=wrong_on(0))
    assert reproduced(project, ran.comment) == {("bot", name): {"wrong_value"}}


@pytest.mark.parametrize("chosen", [(), ("--target", "b two")])
def test_one_of_several_targets(project, chosen):
    targets = {name: {"base_url": project.model.url, "model": name} for name in ("a", "b two")}
    project.setup(targets=targets).baseline()
    ran = project.run(*chosen, script=wrong_if(lambda request: request.body["model"] == "b two"))
    assert reproduced(project, ran.comment) == {("b two", "c0"): {"wrong_value"}}


def test_a_named_config_with_flags_and_a_failure_only_when_streamed(project):
    script = wrong_if(lambda request: request.stream and request.body["model"] == "other")
    project.setup(script=script, target={"stream": "both"})
    (project.folder / "toolcall-gate.yaml").rename("my gate.yaml")
    ran = project.run("--config", "my gate.yaml", "--model", "other", "--min-accuracy", "90%")
    assert ran.cases["c0"]["only_when"] == "streamed"
    assert reproduced(project, ran.comment) == {("bot", "c0"): {"wrong_value"}}


def test_from_the_root_after_the_action_ran_in_a_folder(project, monkeypatch):
    project.setup().baseline().model.play(wrong_on(0))
    folder = project.folder / "my bot"
    folder.mkdir()
    for name in ("toolcall-gate.yaml", "cases.yaml", "toolcall-baseline.json"):
        (project.folder / name).rename(folder / name)
    monkeypatch.chdir(folder)
    work(Options(host=Host(project.folder)))
    comment = (folder / "toolcall-gate-report/comment.md").read_text()
    assert reproduced(project, comment) == {("bot", "c0"): {"wrong_value"}}
