"""Run the steps of host/action.yml as a runner would."""

import json
import os
import re
import subprocess
import sys
import venv

import pytest
import yaml

from fake_github import PULL
from support import ROOT, lookups, right, wrong_on

ACTION = yaml.safe_load((ROOT / "host/action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
REALLY_INSTALLS = bool(os.environ.get("HOST_INSTALL"))  # `make test-host`
AGENT = """
import json, os, sys

def run(request):
    with open("seen.json", "w") as file:
        json.dump({"prefix": sys.prefix, "variables": dict(os.environ)}, file)
    return {"text": "Hello."}
"""
SERVER = """
from mcp.server import MCPServer

server = MCPServer("orders")

@server.tool()
def find(id: str) -> str:
    "Find an order."
    return id

server.run()
"""


def expand(text, known):
    def value(match):
        names = match[1].split(" || ")
        return next((known[name] for name in names if known.get(name)), "")

    return re.sub(r"\$\{\{ (.*?) \}\}", value, text)


class Job:
    def __init__(self, folder, workspace, github):
        self.folder, self.workspace = folder, workspace
        self.users_python = folder / "user"
        venv.create(self.users_python, symlinks=True)
        (folder / "event.json").write_text(json.dumps({"pull_request": PULL}))
        self.variables = os.environ | github.variables()
        self.token = self.variables.pop("INPUT_GITHUB-TOKEN")
        self.variables |= {
            "PATH": f"{self.users_python}/bin:{os.environ['PATH']}",
            "PYTHONPATH": str(workspace),
            "PIP_TARGET": str(folder / "users-packages"),
            "RUNNER_TEMP": str(folder),
            "GITHUB_ACTION_PATH": str(ROOT / "host"),
            "GITHUB_WORKSPACE": str(workspace),
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
        }
        for name in ("OUTPUT", "STEP_SUMMARY", "ENV", "PATH"):
            self.variables[f"GITHUB_{name}"] = str(folder / name)

    def use(self, **inputs):
        """Give the Action's exit code and outputs."""
        known = {f"inputs.{name.replace('_', '-')}": value for name, value in inputs.items()}
        known["inputs.github-token"] = self.token
        known["steps.python.outputs.python-path"] = sys.executable
        if REALLY_INSTALLS:
            assert self._step("install", known) == 0
        else:
            known["steps.install.outputs.python"] = sys.executable
        code = self._step("unix", known)
        for untouched in ("ENV", "PATH", "users-packages"):
            assert not (self.folder / untouched).exists()
        return code, {name: expand(o["value"], known) for name, o in ACTION["outputs"].items()}

    def _step(self, name, known):
        script, output = self.folder / "step.sh", self.folder / "OUTPUT"
        script.write_text(STEPS[name]["run"])
        output.write_text("")
        variables = {key: expand(value, known) for key, value in STEPS[name]["env"].items()}
        shell = [STEPS[name]["shell"], "--noprofile", "--norc", "-eo", "pipefail", script]
        ran = subprocess.run(shell, cwd=self.workspace, env=self.variables | variables)
        for line in output.read_text().splitlines():
            key, _, value = line.partition("=")
            known[f"steps.{name}.outputs.{key}"] = value
        return ran.returncode


@pytest.fixture
def job(project, github, tmp_path_factory):
    return Job(tmp_path_factory.mktemp("the runner"), project.folder, github)


def test_both_actions_have_one_interface_and_no_script_holds_an_expression():
    root = yaml.safe_load((ROOT / "action.yml").read_text())
    assert ACTION["inputs"] == root["inputs"] and list(ACTION["outputs"]) == list(root["outputs"])
    assert not any("${{" in step.get("run", "") for step in STEPS.values())
    assert STEPS["python"]["with"]["update-environment"] is False
    assert "inputs." not in str(STEPS["install"])
    for name in ("unix", "windows"):
        assert re.findall(r"inputs\.([\w-]+)", str(STEPS[name]["env"])) == list(root["inputs"])


def test_the_host_action_pins_what_the_image_pins_and_the_mcp_sdk():
    image, host = (
        set(re.findall(r"^[\w.-]+==\S+", (ROOT / name).read_text(), re.MULTILINE))
        for name in ("requirements.txt", "host/requirements.txt")
    )
    assert image < host and any(pin.startswith("mcp==") for pin in host), "run `make pin`"


def test_a_regression_is_red_with_outputs_and_a_comment(job, project, github):
    project.setup(lookups(4)).baseline()
    project.write("gate/__init__.py", "raise SystemExit(42)")
    project.model.play(wrong_on(0, 1))
    code, outputs = job.use(out='a "b" $(echo c)')
    assert (code, outputs["verdict"], outputs["accuracy"]) == (1, "fail", "0.5")
    assert outputs["report-dir"] == 'a "b" $(echo c)'
    assert ["100% → 50%" in comment["body"] for comment in github.comments] == [True]


@pytest.mark.parametrize("libraries", [None, "/users/lib:/more"])
def test_an_agent_gets_the_users_python_and_variables_and_no_secret(job, project, libraries):
    job.variables.pop("LD_LIBRARY_PATH", None)
    if libraries:
        job.variables["LD_LIBRARY_PATH"] = libraries
    job.variables["INPUT_MODEL"] = "the user's own"
    project.write("agent.py", AGENT)
    config = {
        "targets": {"agent": {"protocol": "python", "entry": "agent:run"}},
        "tools": [{"name": "find", "parameters": {"type": "object"}}],
        "cases": [{"id": "hello", "prompt": "Hi", "expect": {"no_call": True}}],
    }
    project.write("toolcall-gate.yaml", json.dumps(config))
    assert job.use(command="baseline", api_key="the-model-key")[0] == 0
    text = (project.folder / "seen.json").read_text()
    seen = json.loads(text)
    assert seen["prefix"] == str(job.users_python)
    assert "the-model-key" not in text and job.token not in text
    for name in ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "INPUT_MODEL", "VIRTUAL_ENV"):
        assert seen["variables"].get(name) == job.variables.get(name)


def test_an_app_runs_on_the_users_python_and_only_the_model_gets_the_key(job, project):
    project.write("shop.py", (ROOT / "tests/shop_app.py").read_text() + AGENT + "run(None)\n")
    target = {"base_url": project.model.url, "app": {"entry": "shop:answer"}}
    project.write("toolcall-gate.yaml", {"targets": {"bot": target}, "cases": lookups(1)})
    project.model.play(right)
    code, outputs = job.use(command="baseline", api_key="the-model-key")
    assert (code, outputs["accuracy"]) == (0, "1.0")
    assert project.model.requests[0].headers["authorization"] == "Bearer the-model-key"
    text = (project.folder / "seen.json").read_text()
    assert json.loads(text)["prefix"] == str(job.users_python)
    assert "the-model-key" not in text and job.token not in text


@pytest.mark.skipif(not REALLY_INSTALLS, reason="run `make test-host`")
def test_the_installed_gate_reads_an_mcp_server(job, project):
    project.setup(lookups(1)).model.play(right)
    project.write("server.py", SERVER)
    config = yaml.safe_load((project.folder / "toolcall-gate.yaml").read_text())
    config["tools"] = [{"mcp": [sys.executable, "server.py"]}]
    project.write("toolcall-gate.yaml", json.dumps(config))
    code, outputs = job.use(command="baseline")
    assert (code, outputs["accuracy"]) == (0, "1.0")


def test_a_release_changes_only_the_image_and_needs_a_digest(tmp_path):
    before = (ROOT / "action.yml").read_text()
    (tmp_path / "action.yml").write_text(before)
    point = ["sh", ROOT / "scripts/point-at-image.sh"]
    image = f"images.example/o/r@sha256:{'a' * 64}"
    assert subprocess.run([*point, "images.example/o/r@null"], cwd=tmp_path).returncode == 1
    subprocess.run([*point, image], cwd=tmp_path, check=True)
    runs = {"runs": {"using": "docker", "image": f"docker://{image}"}}
    assert yaml.safe_load((tmp_path / "action.yml").read_text()) == yaml.safe_load(before) | runs
