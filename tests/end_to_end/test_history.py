import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gate.commands.history import read_histories
from gate.storage import history_file
from gate.system.commit import current_commit
from gate.testing import http_error, text
from gate.verdict.past_runs import PastRun, PastTarget
from gate.verdict.trends import since_last_pass, trends_of
from support import ROOT, lookups, right, wrong_on

KEEP = ("--history", "h.jsonl")


def trend():
    (only,) = trends_of(read_histories(("h.jsonl",)).runs)
    return only


def broke():
    return {case.id: point.number for case, point in trend().failing}


def keep(*targets):
    for number, target in enumerate(targets):
        history_file.append(
            Path("h.jsonl"), PastRun(str(number), None, "", "run", "pass", [target])
        )


def test_an_outage_or_a_filter_is_neither_a_drop_nor_a_recovery(project):
    project.setup(lookups(2)).baseline()
    project.run(*KEEP)
    project.run(*KEEP, script=wrong_on(0, turn=text("a private reply")))
    assert project.run(*KEEP, script=lambda _: http_error(401)).code == 3
    assert project.run(*KEEP, "--case", "c0", script=right).code == 0
    assert broke() == {"c0": 2}
    shown = project.cli("history", "h.jsonl")
    assert "█▁··  50%" in shown.output and "c0: broke in run 2" in shown.output
    assert shown.file("history.html").split("</svg>")[0].count("<circle") == 2
    assert "private" not in Path("h.jsonl").read_text()
    project.run(*KEEP)
    assert broke() == {}


def test_a_reply_from_the_cache_is_no_recovery_and_no_change_of_model(project):
    cached = (*KEEP, "--cache", "cache")
    project.setup(temperatures=[0]).run(*cached)
    project.run(*KEEP, script=wrong_on(0))
    project.run(*cached)
    assert broke() == {"c0": 2} and not trend().flaky
    assert [bool(point.target.served_models) for point in trend().points] == [True, True, False]


def test_an_edit_that_is_taken_back_recovers_from_the_cache(project):
    cached = (*KEEP, "--cache", "cache")
    project.setup(temperatures=[0]).run(*cached)
    project.setup(script=wrong_on(0), temperatures=[0], system="Careless.").run(*cached)
    assert broke() == {"c0": 2}
    project.setup(script=wrong_on(0), temperatures=[0]).run(*cached)
    assert broke() == {}


def test_a_target_that_no_longer_runs_is_not_failing_now(project):
    keep(PastTarget("old", True, failed={"a": ""}), PastTarget("new", True, passed={"a": ""}))
    shown = project.cli("history", "h.jsonl")
    for words in (shown.output, shown.file("history.html")):
        assert "Failing now" not in words and "last ran, in run 1" in words


def test_a_renamed_case_keeps_its_past_and_a_removed_one_goes(project):
    project.setup(lookups(3), wrong_on(0, 2)).run(*KEEP)
    cases = lookups(2)
    cases[0]["id"] = "renamed"
    project.setup(cases, wrong_on(0)).run(*KEEP)
    assert broke() == {"renamed": 1}


def test_merged_shards_are_one_run_however_often_they_are_given(project):
    project.setup(lookups(4))
    refused = project.run("--shard", "1/2", *KEEP)
    assert refused.code == 2 and not project.model.requests
    first = project.run("--shard", "2/2", "--out", "b")
    project.run("--shard", "1/2", "--out", "a")
    for _ in range(2):
        merged = project.cli("report", "a", "b", *KEEP)
    assert merged.results["started"] == first.results["started"] != ""
    (run,) = read_histories(("h.jsonl", "toolcall-gate-report")).runs
    assert run.targets[0].is_whole and len(run.targets[0].passed) == 4


def test_probes_have_their_own_trend(project):
    project.setup().run(*KEEP)
    project.cli("probe", *KEEP)
    assert [t.command for t in trends_of(read_histories(("h.jsonl",)).runs)] == ["run", "probe"]


def test_released_results_open_and_gain_no_time(project):
    paths = sorted((ROOT / "tests/released/fixtures/runs").glob("*/results.json"))
    shown = project.cli("history", *paths, *paths)
    assert shown.code == 0 and shown.output.startswith(f"{len(paths)} runs. With no time")
    assert project.cli("report", paths[0]).results["started"] == ""


def test_appends_are_safe_beside_each_other_and_after_a_cut(project):
    path = project.write("h.jsonl", '{"history":1,"id":"cu')
    runs = [PastRun(str(n), None, "", "run", "pass", []) for n in range(40)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda run: history_file.append(path, run), runs))
    history = read_histories(("h.jsonl",))
    assert len(history.runs) == 40 and [notice.line for notice in history.notices] == [1]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b'{"history":2}\n', "upgrade toolcall-gate"),
        (b'{"history":1}\n', "`id` is wrong"),
        (
            b'{"history":1,"id":"","started":null,"commit":"","command":"RUN",'
            b'"verdict":"pass","targets":[]}',
            "`command` cannot be `RUN`",
        ),
        (b"notes\n", "not a line of history"),
        (b'{"version": 1}', "not a history"),
        ("\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_extended_is_refused_before_any_request(project, content, complaint):
    path = project.setup().write("h.jsonl", content)
    ran = project.run(*KEEP)
    assert ran.code == 2 and complaint in ran.output
    assert path.read_bytes() == content and not project.model.requests


def test_flakiness_and_changes_of_model(project):
    def night(model, failed, mixed=()):
        passed = {name: name for name in "abc" if name not in failed}
        failures = {name: name for name in failed}
        return PastTarget("t", True, [model], passed=passed, failed=failures, mixed=list(mixed))

    keep(night("x", "", "b"), night("x", "bc"), night("y", "c"), night("y", "", "a"))
    assert [(case.id, case.flaky_runs) for case in trend().flaky] == [("b", {1, 2}), ("a", {4})]
    assert [(each.point.number, each.before) for each in trend().model_changes] == [(3, ["x"])]


def test_a_pass_of_one_target_does_not_end_the_failure_of_two():
    nights = [("fail", "ab"), ("pass", "ab"), ("fail", "ab"), ("pass", "a"), ("fail", "ab")]
    runs = [
        PastRun(str(number), None, "", "run", verdict, [PastTarget(name, True) for name in names])
        for number, (verdict, names) in enumerate(nights)
    ]
    assert [run.id for run in since_last_pass(runs, "run")] == ["2", "4"]
    runs.insert(3, PastRun("no cases", None, "", "run", "invalid", []))
    assert since_last_pass(runs, "run")[0].id == "2"


def test_names_stay_text(project):
    name = "</title><script>\n::error::\x1b[31m"
    keep(*(PastTarget(name, True, [name + n], 0.5, failed={name: ""}) for n in "12"))
    shown = project.cli("history", "h.jsonl")
    assert "<script" not in shown.file("history.html") and "&lt;script" in shown.file(
        "history.html"
    )
    assert "\n::" not in shown.output and "\x1b" not in shown.output


def test_the_commit_is_the_head_of_a_pull_request_or_gits_or_none(project, monkeypatch):
    assert current_commit() == ""
    git = ["git", "-c", "user.name=n", "-c", "user.email=n@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "m"], check=True)
    head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert project.setup().run().results["commit"] == head
    monkeypatch.setenv("PATH", "")
    assert current_commit() == ""
    monkeypatch.setenv("GITHUB_SHA", "a" * 40)
    assert current_commit() == "a" * 40
    event = project.write("event", json.dumps({"pull_request": {"head": {"sha": "b" * 40}}}))
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(event))
    assert current_commit() == "b" * 40
