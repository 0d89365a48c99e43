"""Files that a release read or wrote still open whole, and still mean the same."""

import hashlib
import json
import shutil
import subprocess
import time
from pathlib import Path

import httpx
import pytest
import yaml

from gate.testing import call, calls, text
from support import CLI

FIXTURES = Path(__file__).parent / "fixtures"  # of the first release, 3706cbb
SECOND = FIXTURES.with_name("bc2843b")
EXIT_CODES = {"pass": 0, "fail": 1, "invalid": 2, "inconclusive": 3}
VERDICTS = {
    "red": "fail",
    "noise-cleared": "pass",
    "noise-confirmed": "fail",
    "outage": "inconclusive",
    "invalid": "invalid",
    "probe": "fail",
    "streamed": "pass",
}
# `report` writes these sentences afresh, so they must be there but may be worded anew.
SENTENCES = (
    "broken_rules.message",
    "targets.notes",
    "targets.inconclusive",
    "targets.changes.summary",
)


def read_json(path):
    return json.loads(path.read_bytes())


def stored(run, name="results.json"):
    return read_json(FIXTURES / "runs" / run / name)


def losses(old, new, place=""):
    """List what `new` lacks or changes of `old`. Only new fields are allowed."""
    if isinstance(old, dict) and isinstance(new, dict):
        found = []
        for key, value in old.items():
            inner = f"{place}.{key}".removeprefix(".")
            if key in new:
                found += losses(value, new[key], inner)
            else:
                found.append(f"{inner} is gone")
        return found
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [loss for pair in zip(old, new, strict=True) for loss in losses(*pair, place)]
    if place in SENTENCES:
        is_kept = bool(old) == bool(new) and isinstance(new, str)
    elif place.endswith("change") and new == "flaky":
        is_kept = old != "new"  # the release called a flaky case's luck a gain or a loss
    elif place == "version":
        is_kept = new >= old
    elif isinstance(old, float):
        is_kept = new == pytest.approx(old)
    else:
        is_kept = new == old
    return [] if is_kept else [f"{place} was {old!r} and is {new!r}"]


def copy_suite(project, monkeypatch, name, release=FIXTURES):
    for folder in {name, "suite"}:
        shutil.copytree(release / folder, project.folder / folder)
    project.folder /= name
    monkeypatch.chdir(project.folder)
    return project


def suite_of(release, project, monkeypatch):
    """The released suite and its baseline, with a model that answers as it did then."""
    replies = yaml.safe_load((release / "replies.yaml").read_bytes())

    def answer(request):
        earlier = [message for message in request.messages if message.role == "assistant"]
        reply = replies[request.prompt][len(earlier)]
        if isinstance(reply, str):
            return text(reply)
        return calls(*(call(tool, arguments) for tool, arguments in reply))

    project.model.play(answer)
    monkeypatch.setenv("RELEASED_URL", project.model.url)
    monkeypatch.delenv("RELEASED_MODEL", raising=False)
    return copy_suite(project, monkeypatch, "suite", release)


@pytest.fixture
def suite(project, monkeypatch):
    return suite_of(FIXTURES, project, monkeypatch)


@pytest.fixture
def second_suite(project, monkeypatch):
    return suite_of(SECOND, project, monkeypatch)


def edit(project, name, old, new):
    content = (project.folder / name).read_text("utf-8")
    assert old in content
    project.write(name, content.replace(old, new))


def released_baseline():
    return read_json(FIXTURES / "suite/toolcall-baseline.json")["targets"]["support"]


@pytest.mark.parametrize("release", [FIXTURES, SECOND], ids=["3706cbb", "bc2843b"])
def test_no_fixture_is_edited_added_or_lost(release):
    lines = release.with_suffix(".sha256").read_text("utf-8").splitlines()
    listed = {name: checksum for checksum, name in map(str.split, lines)}
    found = {
        path.relative_to(release).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in release.rglob("*")
        if path.is_file()
    }
    assert found == listed


@pytest.mark.parametrize(("run", "verdict"), VERDICTS.items())
def test_results_open_whole_and_give_the_same_verdict(project, run, verdict):
    ran = project.cli("report", FIXTURES / "runs" / run / "results.json")
    assert (ran.code, ran.results["verdict"]) == (EXIT_CODES[verdict], verdict)
    assert losses(stored(run), ran.results) == []


@pytest.mark.parametrize("run", ["red", "outage", "probe", "streamed"])
def test_a_trace_opens_whole(project, run):
    ran = project.cli("report", FIXTURES / "runs" / run)
    trace = stored(run, "trace.json")
    assert trace["trials"]
    assert losses(trace, json.loads(ran.file("trace.json"))) == []


def test_shards_merge_into_the_whole_run(project):
    ran = project.cli("report", FIXTURES / "runs/shard-*")
    whole = stored("red")
    assert ran.code == 1
    assert losses({"broken_rules": whole["broken_rules"]}, ran.results) == []
    (target,) = whole["targets"]
    assert losses({key: target[key] for key in ("metrics", "baseline", "setup")}, ran.target) == []
    assert list(ran.cases) == [case["id"] for case in target["cases"]]
    traced = []
    for shard in ("shard-1", "shard-2"):
        cases = {case["id"]: case for case in stored(shard)["targets"][0]["cases"]}
        assert losses(cases, ran.cases) == []
        traced += stored(shard, "trace.json")["trials"]
    assert losses(traced, json.loads(ran.file("trace.json"))["trials"]) == []


def test_a_shard_that_breaks_a_rule_by_itself_is_red_alone(project):
    ran = project.cli("report", FIXTURES / "runs/shard-1")
    assert (ran.code, ran.rules) == (1, ["critical_case"])


def test_the_baseline_opens_whole_and_the_suite_has_not_changed(suite):
    ran = suite.run()
    baseline = released_baseline()
    assert (ran.code, ran.rules) == (0, [])
    assert losses(baseline, ran.target["baseline"]) == []
    assert losses(baseline["setup"], ran.target["setup"]) == []
    assert (ran.target["changes"], ran.target["removed"]) == ([], [])
    assert [name for name, case in ran.cases.items() if case["edited"]] == []
    scores = {case["baseline_score"] for case in ran.cases.values() if not case["skip"]}
    assert scores == {0, 0.5, 1}


def test_the_config_and_cases_are_read_as_the_release_read_them(suite):
    ran = suite.run("--confirm", 0)
    then = stored("red")
    assert losses(then["rules"], ran.results["rules"]) == []
    written = (
        *("id", "digest", "file", "line", "position", "mandatory", "critical", "capability"),
        *("tags", "owner", "description", "metadata", "skip", "unmentioned"),
    )
    cases = [{key: case[key] for key in written} for case in then["targets"][0]["cases"]]
    assert losses(cases, ran.target["cases"]) == []
    failing = [name for name, case in ran.cases.items() if case["status"] == "fail"]
    assert failing == [
        name for name, was in released_baseline()["cases"].items() if not was["passes"]
    ]


def test_edits_since_the_baseline_are_reported(suite):
    edit(suite, "tools.json", "Look up an order.", "Fetch a record.")
    edit(suite, "cases/callbacks.yaml", "[5, 30]", "[5, 45]")
    ran = suite.run()
    (change,) = ran.target["changes"]
    assert change["piece"] == "tool:find_order"
    assert "Look up an order." in change["diff"] and "Fetch a record." in change["diff"]
    edited = [case for case in ran.cases.values() if case["edited"]]
    assert [(case["file"], case["line"]) for case in edited] == [("cases/callbacks.yaml", 8)]


def test_a_regression_from_the_baseline_is_red(suite):
    ran = suite.run("--tag", "smoke", script=lambda _: text("No."))
    assert ran.code == 1
    assert {"mandatory_call", "accuracy_drop", "max_regressions"} <= set(ran.rules)


def test_results_become_a_baseline(suite):
    (suite.folder / "toolcall-baseline.json").unlink()
    suite.baseline("--from", FIXTURES / "runs/noise-confirmed/results.json")
    assert suite.model.requests == []
    ran = suite.run()
    scores = {
        case["id"]: case["score"] for case in stored("noise-confirmed")["targets"][0]["cases"]
    }
    assert losses(scores, {name: case["baseline_score"] for name, case in ran.cases.items()}) == []
    assert ran.target["changes"] == []


def test_failed_picks_its_cases_from_released_results(suite):
    results = stored("noise-cleared")
    suite.write("toolcall-gate-report/results.json", results)
    failed = [case["id"] for case in results["targets"][0]["cases"] if case["status"] == "fail"]
    assert list(suite.run("--failed").cases) == failed


def test_the_first_releases_cache_misses_and_never_misleads(project, monkeypatch):
    ran = copy_suite(project, monkeypatch, "wire").run("--cache", "cache", "--offline")
    trials = [t for target in ran.results["targets"] for c in target["cases"] for t in c["trials"]]
    assert (ran.code, {trial["status"] for trial in trials}) == (3, {"error"})


@pytest.mark.parametrize(("run", "code"), [("green", 0), ("red", 1), ("diff", 1)])
def test_results_of_the_second_release_open_whole(project, run, code):
    path = SECOND / "runs" / run / "results.json"
    ran = project.cli("report", path)
    assert ran.code == code
    assert losses(read_json(path), ran.results) == []


def test_baselines_of_format_2_open_whole_for_a_model_and_an_app(second_suite):
    ran = second_suite.run()
    assert (ran.code, ran.rules) == (0, [])
    then = read_json(SECOND / "runs/green/results.json")["targets"]
    for was, target in zip(then, ran.results["targets"], strict=True):
        assert losses(was["baseline"], target["baseline"]) == []
        assert (target["changes"], target["removed"]) == ([], [])
        assert [case["id"] for case in target["cases"] if case["edited"]] == []


def test_a_history_opens_whole_and_grows(second_suite):
    before = (SECOND / "suite/history.jsonl").read_text("utf-8")
    assert second_suite.run("--history", "history.jsonl").code == 0
    after = (second_suite.folder / "history.jsonl").read_text("utf-8")
    assert after.startswith(before) and after.count("\n") == 3
    shown = second_suite.cli("history", "history.jsonl")
    assert shown.code == 0 and "3 runs" in shown.output


def test_a_config_with_every_key_of_the_second_release_loads(project, monkeypatch):
    copy_suite(project, monkeypatch, "every-key", SECOND)
    ran = project.cli("validate", "--target", "support", "--target", "function")
    assert (ran.code, ran.output.count("Valid.")) == (0, 2), ran.output


@pytest.fixture
def mock_client():
    command = [*CLI, "mock", FIXTURES / "mock-script.yaml"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with httpx.Client(base_url=server.stdout.readline().strip()) as client:
                yield client
        finally:
            server.terminate()


def test_the_mock_script_serves_the_same_replies(mock_client):
    def ask(timeout=10):
        body = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
        return mock_client.post("chat/completions", json=body, timeout=timeout)

    def reply():
        message = ask().json()["choices"][0]["message"]
        made = [each["function"] for each in message.get("tool_calls", [])]
        return message["content"], [(each["name"], each["arguments"]) for each in made]

    assert reply() == ("Plain words", [])
    started = time.monotonic()
    assert reply() == ("Late words", [])
    assert time.monotonic() - started >= 0.05
    assert reply() == (None, [("find_order", '{"order_id": "A-1"}')])
    assert reply() == (None, [("refund", '{"amount": ')])
    assert reply() == (
        "Both at once",
        [("find_order", '{"order_id": "A-2"}'), ("list_orders", "{}")],
    )
    refusal = ask()
    assert (refusal.status_code, refusal.headers["retry-after"]) == (429, "3")
    assert refusal.json() == {"error": {"message": "slow down"}}
    with pytest.raises((httpx.RemoteProtocolError, httpx.ReadError)):
        ask()
    with pytest.raises(httpx.ReadTimeout):
        ask(timeout=0.1)
