"""A user's `pytest --toolcall-gate`. It runs in this process unless it must have its own."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest

from gate.testing import http_error
from support import ROOT, lookups, wrong_on

PLUGIN = ["-p", "gate.testing.plugin"]
# These parts of pytest would disturb the outer run, or collect its garbage many times over.
IN_PROCESS = ["--capture=no", "--assert=plain", "-pno:faulthandler", "-pno:unraisableexception"]
SUITE = "toolcall-gate.yaml"
ON = "--toolcall-gate"


@pytest.fixture(autouse=True)
def _only_our_plugin(monkeypatch, project):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    project.write("pytest.ini", "[pytest]\naddopts = --import-mode=importlib --strict-markers\n")


@dataclass
class Tested:
    __test__ = False
    code: int
    output: str
    endings: dict
    asked: list


def ending_of(test):
    for child in test:
        if child.tag == "skipped":
            return child.get("type").removeprefix("pytest.")
        if child.tag in ("failure", "error"):
            return child.tag
    return "pass"


def run_pytest(project, *words, script=None, apart=False):
    if script:
        project.model.play(script)
    project.model.requests.clear()
    xml = project.folder / "pytest.xml"
    xml.unlink(missing_ok=True)
    words = [*PLUGIN, f"--junitxml={xml}", *words]
    if apart:
        command = [sys.executable, "-m", "pytest", *words]
        done = subprocess.run(command, capture_output=True, text=True, timeout=100)
        code, output = done.returncode, done.stdout + done.stderr
    else:
        stream, modules = io.StringIO(), set(sys.modules)
        with redirect_stdout(stream), redirect_stderr(stream):
            code = pytest.main([*words, *IN_PROCESS])
        output = stream.getvalue()
        for name in set(sys.modules) - modules:
            if "test_own" in name or name == "own":
                del sys.modules[name]
    tests = ElementTree.parse(xml).iter("testcase") if xml.exists() else []
    endings = {test.get("name"): ending_of(test) for test in tests}
    return Tested(code, output, endings, sorted(r.prompt for r in project.model.requests))


def suite(project, number=3, **more):
    return project.setup(lookups(number), temperatures=[0], **more)


def verdict_on_disk(project):
    return json.loads((project.folder / "toolcall-gate-report/results.json").read_text())["verdict"]


def test_without_the_flag_nothing_of_the_gate_is_imported(project):
    source = """
import sys
def test_it():
    loaded = {name for name in sys.modules if name.split(".")[0] in ("gate", "pydantic", "httpx")}
    assert loaded == {"gate", "gate.testing", "gate.testing.plugin"}
"""
    suite(project).write("test_own.py", source)
    ran = run_pytest(project, apart=True)
    assert (ran.code, ran.endings, ran.asked) == (0, {"test_it": "pass"}, [])


def test_known_failures_are_xfail_and_new_ones_fail_with_the_diff(project):
    cases = [*lookups(3), lookups(4, skip="later")[3]]
    project.setup(cases, wrong_on(0), temperatures=[0]).baseline()
    ran = run_pytest(project, ON)
    green = {"c0": "xfail", "c1": "pass", "c2": "pass", "c3": "skip", "verdict": "pass"}
    assert (ran.code, ran.endings, ran.asked) == (0, green, ["A-0", "A-1", "A-2"])
    assert verdict_on_disk(project) == "pass"
    ran = run_pytest(project, ON, script=wrong_on(0, 1))
    assert (ran.code, ran.endings) == (1, green | {"c1": "failure", "verdict": "failure"})
    assert '\n- find(id="A-1")\n+ find(id="B")' in ran.output
    assert run_pytest(project, ON, "--last-failed").asked == ["A-1"]


def test_last_failed_repeats_a_failure_that_pytest_stopped_before(project):
    suite(project).baseline()
    assert "c2" not in run_pytest(project, ON, "-x", script=wrong_on(1, 2)).endings
    ran = run_pytest(project, ON, "--last-failed", script=wrong_on(2))
    assert (ran.code, ran.asked) == (1, ["A-1", "A-2"])


def test_the_verbose_flag_shows_the_conversations(project):
    ran = run_pytest(suite(project), ON, "--toolcall-gate-flags=-v")
    assert ran.code == 0 and "user: A-2" in ran.output


def test_a_tolerated_failure_is_green_but_the_users_own_is_not(project):
    suite(project, max_drop="50%").baseline()
    ran = run_pytest(project, ON, "-rx", script=wrong_on(0))
    assert (ran.code, ran.endings["c0"]) == (0, "xfail") and "breaks no rule" in ran.output
    project.write("test_own.py", "def test_it(): assert False")
    ran = run_pytest(project, ON)
    assert (ran.code, ran.endings["verdict"], ran.endings["test_it"]) == (1, "pass", "failure")


def test_a_red_verdict_is_red_though_no_selected_test_fails(project):
    suite(project, script=wrong_on(0)).baseline()
    suite(project, script=wrong_on(0), min_accuracy="100%")
    ran = run_pytest(project, ON, "-k", "c0 or c1")
    assert (ran.code, ran.endings) == (1, {"c0": "xfail", "c1": "pass"})
    assert "FAIL " in ran.output
    ran = run_pytest(project, ON, "--last-failed")
    assert (ran.code, ran.asked) == (1, ["A-0", "A-1"])


@pytest.mark.parametrize(
    ("words", "asked"),
    [
        (["-k", "c1"], [1]),
        (["--deselect", f"{SUITE}::bot::c1"], [0, 2]),
        ([f"{SUITE}::bot::c2", f"{SUITE}::verdict"], [2]),
        (["own", f"{SUITE}::bot::c0"], [0]),
        (["own"], [0, 1, 2]),
        (["own", "-k", "c1"], [1]),
        ([".", SUITE], [0, 1, 2]),
        (["own/test_own.py::test_it"], []),
        (["-m", "not toolcall_gate"], []),
        (["--collect-only"], []),
        (["--setup-plan"], []),
        (["--toolcall-gate-flags=--case c2"], [2]),
    ],
)
def test_only_the_selected_cases_are_paid_for(project, words, asked):
    suite(project).write("own/test_own.py", "def test_it(): pass")
    ran = run_pytest(project, ON, *words)
    assert (ran.code, ran.asked) == (0, [f"A-{n}" for n in asked]), ran.output


def test_nothing_is_paid_for_if_collection_fails(project):
    suite(project).write("test_own.py", "import no_such_module")
    ran = run_pytest(project, ON)
    assert (ran.code, ran.asked) == (2, [])


def test_an_outage_is_neither_a_pass_nor_an_xfail(project):
    suite(project, script=wrong_on(0)).baseline()
    ran = run_pytest(project, ON, script=wrong_on(0, turn=http_error(503)))
    assert (ran.code, ran.endings["c0"], ran.endings["verdict"]) == (3, "error", "error")
    suite(project, script=wrong_on(0, turn=http_error(503)), max_errors=1)
    ran = run_pytest(project, ON)
    assert (ran.code, ran.endings["c0"], ran.endings["verdict"]) == (0, "skip", "pass")
    project.write("test_own.py", "def test_it(): assert False")
    assert run_pytest(project, ON, script=lambda _: http_error(503)).code == 1


@pytest.mark.parametrize(
    ("settings", "words", "said"),
    [
        ({"max_dorp": 1}, [], "did you mean `max_drop`"),
        ({"target": {"api_key_env": "NO_SUCH_KEY"}}, [], "NO_SUCH_KEY"),
        ({}, ["--toolcall-gate-config=none.yaml"], "none.yaml"),
        ({}, ["-k", "verdict"], "no case to run"),
        ({}, ["--toolcall-gate-flags=--nonsense"], "--nonsense"),
    ],
)
def test_invalid_input_is_a_usage_error_and_leaves_no_green_report(project, settings, words, said):
    assert suite(project).run().code == 0
    ran = run_pytest(suite(project, **settings), ON, *words)
    assert (ran.code, ran.asked, verdict_on_disk(project)) == (4, [], "invalid")
    assert said in ran.output and "Traceback" not in ran.output


def test_a_named_config_with_two_targets_and_awkward_ids(project):
    cases = [
        case | {"id": id} for case, id in zip(lookups(3), ["a::b", "a__b", "x[1] @y"], strict=True)
    ]
    target = {"base_url": project.model.url, "model": "m"}
    targets = {"one": target, "two": target | {"api_key_env": "NO_SUCH_KEY"}}
    project.setup(cases, temperatures=[0], targets=targets)
    os.renames(SUITE, ".ci/gate.yaml")
    os.rename("cases.yaml", ".ci/cases.yaml")
    assert "found no config" in run_pytest(project, ON).output
    named = [ON, "--toolcall-gate-config=.ci/gate.yaml"]
    ran = run_pytest(project, *named, "--deselect", ".ci/gate.yaml::two")
    assert ran.code == 0 and ran.asked == ["A-0", "A-1", "A-2"], ran.output
    assert run_pytest(project, *named, ".ci/gate.yaml::one::x[1] @y").asked == ["A-2"]


def test_under_xdist_the_suite_runs_once(project):
    suite(project, 4, script=wrong_on(0)).baseline()
    words = [ON, "-p", "xdist.plugin", "-n", "2", "-k", "not c3 and not verdict"]
    ran = run_pytest(project, *words, script=wrong_on(0, 1), apart=True)
    assert ran.endings == {"c0": "xfail", "c1": "failure", "c2": "pass"}, ran.output
    assert (ran.code, ran.asked) == (1, ["A-0", "A-1", "A-2"])
