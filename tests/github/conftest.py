import json
import os

import pytest
import yaml

from fake_github import PULL
from gate.cli import action
from gate.github import api
from support import ROOT, Ran, lookups

BASELINE = "toolcall-baseline.json"


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(api.time, "sleep", waited.append)
    return waited


@pytest.fixture
def act(project, github, waits, monkeypatch, capsys, tmp_path_factory):
    def run(event="pull_request", payload=None, script=None, **inputs):
        runner = tmp_path_factory.mktemp("runner")
        usual = {"pull_request": PULL} if event.startswith("pull") else {}
        (runner / "EVENT_PATH").write_text(json.dumps(payload or usual))
        declared = yaml.safe_load((ROOT / "action.yml").read_text())["inputs"]
        variables = {f"INPUT_{name.upper()}": "" for name in declared} | github.variables(event)
        variables |= {f"INPUT_{k.upper().replace('_', '-')}": v for k, v in inputs.items()}
        variables |= {f"GITHUB_{n}": runner / n for n in ("EVENT_PATH", "OUTPUT", "STEP_SUMMARY")}
        for name, value in (variables | {"GITHUB_WORKSPACE": project.folder}).items():
            monkeypatch.setenv(name, str(value))
        if script:
            project.model.play(script)
        os.chdir(project.folder)
        code = action.act()
        outputs = dict(line.split("=", 1) for line in (runner / "OUTPUT").read_text().splitlines())
        ran = Ran(code, "".join(capsys.readouterr()), project.folder / outputs["report-dir"])
        ran.outputs, ran.summary = outputs, (runner / "STEP_SUMMARY").read_text()
        assert "Traceback" not in ran.output and "the-token" not in ran.everything
        return ran

    project.setup(lookups(4)).baseline()
    github.files[BASELINE] = (project.folder / BASELINE).read_bytes()
    return run
