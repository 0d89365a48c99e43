"""Every name that the release offered is still there. New ones may be added freely."""

import inspect
import json
import os
import subprocess
import sys
import tomllib
from functools import reduce
from importlib import import_module
from pathlib import Path

import click
import jsonschema
import pytest
import yaml

import gate.testing
from gate.cli import cli
from support import ROOT

FIXTURES = Path(__file__).parent / "fixtures"
EVERY_KEY = FIXTURES / "every-key"
RELEASED = json.loads((FIXTURES / "surface.json").read_bytes())


def command_named(name):
    command = cli.get_command(click.Context(cli), name)
    assert command, f"the command `{name}` is gone"
    return command


@pytest.mark.parametrize("name", RELEASED["commands"])
def test_a_command_keeps_its_flags_and_arguments(name):
    released, parameters = RELEASED["commands"][name], command_named(name).params
    options = [each for each in parameters if isinstance(each, click.Option)]
    flags = {flag: option for option in options for flag in option.opts}
    for flag, was in released["flags"].items():
        assert flag in flags
        assert flags[flag].is_flag == was["is_switch"], flag
        assert flags[flag].multiple or not was["repeats"], flag
    assert {each.opts[0] for each in options if each.required} <= set(released["required_flags"])
    arguments = [each for each in parameters if isinstance(each, click.Argument)]
    number = len(released["arguments"])
    assert len(arguments) >= number
    for argument, was in zip(arguments, released["arguments"], strict=False):
        assert argument.nargs in (was, -1)
    assert not any(argument.required for argument in arguments[number:])


@pytest.mark.parametrize("flag", ["-h", "--help", "--version"])
def test_the_program_keeps_its_own_flags(project, flag):
    ran = project.cli(flag)
    assert ran.code == 0 and "toolcall-gate" in ran.output


@pytest.mark.parametrize("name", RELEASED["import_formats"])
def test_an_import_format_is_still_accepted(name):
    arguments = [name, "old.json", "--output", "new.yaml"]
    assert name in command_named("import").make_context("import", arguments).params.values()


def test_the_action_keeps_its_inputs_and_outputs():
    action = yaml.safe_load((ROOT / "action.yml").read_bytes())
    for part, names in RELEASED["action"].items():
        assert set(names) - set(action[part]) == set()
    assert [name for name, about in action["inputs"].items() if about.get("required")] == []


@pytest.mark.parametrize("config", ["toolcall-gate.yaml", "drill.yaml"])
def test_the_loader_accepts_every_key(project, config):
    ran = project.cli("validate", "--config", EVERY_KEY / config)
    assert ran.code == 0, ran.output


def test_the_loader_accepts_every_key_of_an_mcp_server(project, monkeypatch):
    # The variable is looked up after the keys are checked, and before any server is started.
    monkeypatch.delenv("RELEASED_KEY", raising=False)
    (problem,) = project.run("--config", EVERY_KEY / "mcp.yaml").results["problems"]
    assert "RELEASED_KEY" in problem["message"]


def test_the_loader_accepts_every_provider(project):
    targets = {
        name: {"provider": name, "base_url": project.model.url, "model": "m"}
        for name in RELEASED["providers"]
    }
    ran = project.setup(targets=targets).cli("validate")
    assert ran.code == 0, ran.output


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("config", "toolcall-gate.yaml"),
        ("config", "drill.yaml"),
        ("config", "mcp.yaml"),
        ("dataset", "cases.yaml"),
        ("dataset", "tests.yaml"),
    ],
)
def test_the_editor_schemas_accept_every_key(kind, name):
    schema = json.loads((ROOT / "schema" / f"{kind}.schema.json").read_bytes())
    validator = jsonschema.Draft202012Validator(schema)
    errors = validator.iter_errors(yaml.safe_load((EVERY_KEY / name).read_bytes()))
    assert [error.message for error in errors] == []


def test_the_testing_package_keeps_its_names():
    assert set(RELEASED["testing"]["names"]) - set(gate.testing.__all__) == set()
    for owner, members in RELEASED["testing"]["members"].items():
        assert set(members) - set(dir(getattr(gate.testing, owner))) == set(), owner


@pytest.mark.parametrize("name", RELEASED["testing"]["signatures"])
def test_a_function_of_the_testing_package_can_be_called_as_before(name):
    released = RELEASED["testing"]["signatures"][name]
    signature = inspect.signature(reduce(getattr, name.split("."), gate.testing))
    now = {key: each for key, each in signature.parameters.items() if key != "self"}
    for position, was in enumerate(released):
        assert was["name"] in now
        if was["kind"] == "KEYWORD_ONLY":
            assert now[was["name"]].kind.name in ("KEYWORD_ONLY", "POSITIONAL_OR_KEYWORD")
        else:
            assert now[was["name"]].kind.name == was["kind"]
        if was["kind"] == "POSITIONAL_OR_KEYWORD":
            assert list(now)[position] == was["name"]
    required = {
        key
        for key, each in now.items()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }
    assert required <= {was["name"] for was in released if was["required"]}


def test_the_package_keeps_its_entry_points():
    package = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert package["scripts"]["toolcall-gate"] == "gate.cli:main"
    assert callable(import_module("gate.cli").main)
    assert package["entry-points"]["pytest11"]["toolcall_gate"] == "gate.testing.plugin"
    assert hasattr(import_module("gate.testing.plugin"), "scripted_model")


def test_the_container_entry_point_passes_on_the_exit_code(tmp_path):
    command = [sys.executable, "-m", "gate.cli.action", "report", FIXTURES / "runs/outage"]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    ended = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
    assert ended.returncode == 3, ended.stderr
    assert (tmp_path / "toolcall-gate-report/comment.md").exists()
