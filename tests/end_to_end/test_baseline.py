"""A baseline in a team's hands: recorded again, merged by git, and upgraded."""

import json
import os
import subprocess

import pytest

from gate.core.baseline import Baseline, BaselineCase, BaselineTarget, Spending
from gate.storage import records, store
from support import FIND, REFUND, TEXT, lookups, obj, right, wrong_at_first, wrong_on

BASELINE = "toolcall-baseline.json"


def git(project, *arguments):
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments]
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    return subprocess.run(command, cwd=project.folder, env=environment, capture_output=True)


def merge_of(project, ours, theirs, style="merge"):
    """Do each piece of work on a branch, commit its baseline, and return git merge's exit code."""
    git(project, "init", "-b", "main")
    git(project, "add", BASELINE)
    assert git(project, "commit", "-m", "start").returncode == 0
    for branch, work in {"theirs": theirs, "ours": ours}.items():
        git(project, "checkout", "-b", branch, "main")
        work()
        assert git(project, "commit", "-am", branch).returncode == 0
    return git(project, "-c", f"merge.conflictStyle={style}", "merge", "theirs").returncode


def passes(project, target="bot"):
    cases = json.loads((project.folder / BASELINE).read_text())["targets"][target]["cases"]
    return {name: case["passes"] for name, case in cases.items()}


def test_recording_again_does_not_touch_the_file_though_a_case_is_flaky(project):
    project.setup(lookups(4), wrong_at_first(3, 0), confirm="auto").baseline()
    path = project.folder / BASELINE
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    before = path.read_bytes(), path.stat().st_mtime_ns
    project.baseline(script=wrong_at_first(6, 0))
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before


def test_branches_that_change_neighbouring_tools_and_cases_merge_to_what_is_true(project):
    def set_up(*branches):
        cases, tools = lookups(5), [FIND, REFUND]
        for n in branches:
            tools[n] = tools[n] | {"description": "Better words."}
            cases[n + 1]["expect"] = {"tool": "find"}
        added = [cases[4 * n] for n in branches]
        return project.setup(cases[1:4] + added, tools=tools)

    set_up().baseline()
    assert merge_of(project, lambda: set_up(0).baseline(), lambda: set_up(1).baseline()) == 0
    merged = (project.folder / BASELINE).read_bytes()
    ran = set_up(0, 1).run()
    assert (ran.code, ran.target["changes"], ran.target["compared"]["cases"]) == (0, [], 5)
    project.baseline()
    assert (project.folder / BASELINE).read_bytes() == merged


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_recording_settles_a_conflict_and_keeps_what_is_not_disputed(project, style):
    def record(description, script):
        cases = lookups(4)
        for case in cases[:2]:
            case["prompt"] += description
        project.setup(cases, script, tools=[FIND | {"description": description}]).baseline()

    project.setup(lookups(4), tools=[FIND]).baseline()
    assert merge_of(project, lambda: record("x", wrong_on(3)), lambda: record("y", right), style)
    ran = project.setup(lookups(4), tools=[FIND]).run()
    assert ran.code == 2 and "record it again" in ran.output
    ran = project.cli("baseline", "--case", "c0")
    assert ran.code == 0 and "disagree on `c1`" in ran.output
    assert passes(project) == {"c0": 2, "c2": 2, "c3": 0}


def test_a_conflict_whose_sides_cannot_be_read_needs_a_whole_recording(project):
    text = "<<<<<<< ours\n{\n=======\n}\n>>>>>>> theirs\n"
    path = project.setup(lookups(2)).write(BASELINE, text)
    assert project.cli("baseline", "--case", "c0").code == 2
    assert (path.read_text(), list(project.model.requests)) == (text, [])
    assert passes(project.baseline()) == {"c0": 2, "c1": 2}


def test_format_1_is_upgraded_without_losing_what_did_not_run(project):
    other = BaselineTarget({"z": BaselineCase(1, 2)}, spending=Spending(1, 2, 3))
    bot = BaselineTarget({"c0": BaselineCase(0, 2), "c1": BaselineCase(7, 10, digest="d")})
    old = "".join(records.render(Baseline(1, {"bot": bot, "other": other})))
    path = project.setup(lookups(2)).write(BASELINE, old)
    project.baseline("--case", "c0")
    new = store.parse_baseline(path.read_text(), BASELINE)
    assert (new.version, new.targets["other"]) == (2, other)
    assert new.targets["bot"].cases["c1"] == bot.cases["c1"]
    assert (new.targets["bot"].cases["c0"].passes, new.targets["bot"].rules.max_drop) == (2, 0.05)


def test_a_recording_keeps_what_another_wrote_while_it_ran(project):
    def overtaken(request):
        other = Baseline(1, {"other": BaselineTarget({"z": BaselineCase(1, 2)})})
        project.write(BASELINE, "".join(records.render(other)))
        return right(request)

    project.setup(script=overtaken, temperatures=[0]).baseline()
    assert (passes(project), passes(project, "other")) == ({"c0": 1}, {"z": 1})


def test_the_deepest_schema_can_be_recorded_run_and_accepted(project):
    schema = TEXT
    for _ in range(48):
        schema = obj({"c": schema})
    project.write("tools.json", [FIND, {"name": "q", "description": "d", "parameters": schema}])
    ran = project.setup(tools="tools.json").baseline().run()
    assert (ran.code, ran.target["changes"]) == (0, [])
    project.baseline("--from", ran.out / "results.json")


def test_a_key_in_the_prompt_is_not_stored_and_is_not_taken_for_an_edit(project, monkeypatch):
    key = "a-made-up-key-0123456789"
    monkeypatch.setenv("LLM_KEY", key)
    project.setup(target={"api_key_env": "LLM_KEY"}, system=f"Use {key}.").baseline()
    assert key not in (project.folder / BASELINE).read_text()
    assert project.run().target["changes"] == []
