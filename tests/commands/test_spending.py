import json
import os
import re
import threading
import time

import pytest

from gate.targets.pacing import Pacer
from gate.testing import call, http_error, text
from support import finds, lookups, right, sent, wrong_on

CACHE = ("--cache", "cache")


@pytest.mark.parametrize("target", [{}, {"protocol": "bedrock", "stream": True}])
def test_an_unchanged_run_is_free_and_an_edited_case_pays_alone(project, target):
    project.setup(lookups(3), right, target)
    assert sent(project, *CACHE)[1] == 9
    ran, requests = sent(project, *CACHE, script=[])
    assert (requests, ran.code) == (0, 0)
    assert "9 of 9 replies were replayed" in ran.comment
    project.setup([*lookups(2), lookups(9)[8]], right, target)
    assert "3 requests, and 6 replayed" in project.run("--dry-run", *CACHE).output
    assert sent(project, *CACHE)[1] == 3


def test_errors_are_never_kept_so_a_broken_run_resumes(project):
    assert project.setup(lookups(3), wrong_on(2, turn=http_error(500))).run(*CACHE).code == 3
    assert sent(project, *CACHE, script=right)[1] == 3


def test_offline_needs_no_key_and_a_miss_is_unanswered(project, monkeypatch):
    monkeypatch.setenv("LLM_KEY", "abcd-efgh")
    refusal = http_error(400, "no temperature")
    script = lambda r: right(r) if r.temperature is None else refusal  # noqa: E731
    project.setup(lookups(2), script, {"api_key_env": "LLM_KEY"}).run(*CACHE)
    monkeypatch.delenv("LLM_KEY")
    ran, requests = sent(project, "--offline", *CACHE)
    assert (ran.code, requests, ran.target["sampling"]) == (0, 0, "rejected")
    project.setup(lookups(9)[::-1], [], {"api_key_env": "LLM_KEY"})
    ran = project.run("--offline", *CACHE)
    assert (ran.code, ran.cases["c0"]["status"], ran.cases["c5"]["status"]) == (3, "pass", "error")
    assert project.run("--offline").code == 2


def test_a_damaged_or_old_entry_is_a_miss(project, monkeypatch):
    project.setup().run(*CACHE)
    first, second, _ = project.folder.glob("cache/*.reply")
    first.write_bytes(first.read_bytes().replace(b"A-0", b"A-1"))
    second.write_bytes(b"\xff")
    assert sent(project, *CACHE)[1] == 2
    stranger = project.write("cache/notes.txt", "mine")
    os.utime(stranger, (0, 0))
    later = time.time() + 8 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert project.run("--offline", *CACHE).code == 3
    project.setup(lookups(2)[1:]).run(*CACHE)
    assert stranger.exists() and not first.exists()


def test_a_dry_run_counts_and_max_requests_stops(project):
    project.setup(lookups(10), max_requests=7)
    ran, requests = sent(project, "--dry-run")
    assert (ran.code, requests) == (0, 0) and "30 requests in all" in ran.output
    ran = project.run()
    assert (ran.code, len(project.model.requests)) == (3, 7) and "max_requests" in ran.comment


def test_cost_and_tokens_against_the_baseline(project):
    project.setup(target={"prices": {"input": 1000, "output": 2000}}).baseline()
    ran = project.setup(target={"prices": {"input": 1000, "output": 2000}}, system="x" * 40).run()
    assert (ran.trial["usage"]["input_tokens"], ran.trial["usage"]["output_tokens"]) == (11, 4)
    assert "3 requests, $0.0570 · 5 → 15 tokens a trial" in ran.output


def test_requests_are_spaced_to_the_rate(monkeypatch):
    waits, halt = [], threading.Event()
    monkeypatch.setattr(halt, "wait", waits.append)
    monkeypatch.setattr(time, "monotonic", lambda: 100)
    pacer = Pacer(30, halt)
    for _ in range(3):
        with pacer.turn():
            pass
    assert waits == [2, 4]


def test_concurrency_backs_off_under_429s(project):
    room = threading.Semaphore(2)

    def two_at_once(request):
        if not room.acquire(blocking=False):
            return http_error(429, headers={"retry-after-ms": "5"})
        time.sleep(0.01)
        room.release()
        return right(request)

    ran = project.setup(lookups(30), two_at_once, {"retries": 4}).run("--concurrency", 32)
    assert ran.code == 0 and len(project.model.requests) < 200


def test_failed_runs_the_last_failures_alone(project):
    project.setup(lookups(4), wrong_on(1, 3)).run()
    assert list(project.run("--failed", script=right).cases) == ["c1", "c3"]
    assert "no case failed" in project.run("--failed").output


def shards(project, count=3, **more):
    codes = [
        project.run("--shard", f"{n}/{count}", "--out", f"s{n}", **more).code
        for n in range(1, count + 1)
    ]
    return codes, [f"s{n}/results.json" for n in range(1, count + 1)]


@pytest.mark.parametrize("broken", [(), (3,), (1, 7, 12)])
@pytest.mark.parametrize("confirm", [0, 3])
def test_merged_shards_give_what_one_run_would(project, broken, confirm):
    project.setup(lookups(20), confirm=confirm).baseline()
    whole = project.run(script=wrong_on(*broken))
    codes, files = shards(project)
    merged = project.cli("report", *reversed(files))
    assert (codes, merged.code) == ([0, 0, 0], whole.code)
    assert merged.target["compared"]["now"] == whole.target["compared"]["now"]
    assert merged.results["broken_rules"] == whole.results["broken_rules"]
    if not confirm:  # with it, shards run other numbers of fresh trials, and the comment says so
        assert re.sub("<sub>.*", "", merged.comment) == re.sub("<sub>.*", "", whole.comment)
    assert json.loads(merged.file("trace.json"))["trials"]


def test_a_missing_repeated_or_mismatched_shard_is_never_green(project):
    project.setup(lookups(2)).baseline()
    _, files = shards(project, 4)
    assert project.cli("report", "s?").code == 0
    assert project.cli("report", *files[1:]).code == project.cli("report", files[0]).code == 3
    assert project.cli("report", *files, files[0]).code == project.cli("report", "none").code == 2
    project.setup(lookups(2), system="Edited").run("--shard", "1/4", "--out", "s1")
    assert "not from the same run" in project.cli("report", *files).output


def test_a_shard_still_breaks_an_outright_rule(project):
    project.setup([{"prompt": "", "mandatory": True, "expect": finds("A")}], lambda _: text("No"))
    assert sorted(shards(project)[0]) == [0, 0, 1]


def test_report_decides_again_in_place_and_a_mistake_loses_nothing(project):
    project.setup(lookups(4)).baseline().run(script=wrong_on(0, turn=call("find", {})))
    stored = "toolcall-gate-report/results.json"
    assert project.cli("report", stored, "--max-drop", "5").code == 2
    assert project.cli("report", stored).code == 1
    ran = project.cli("report", stored, "--max-drop", "25%")
    assert (ran.code, ran.results["verdict"]) == (0, "pass") and "Raw exchange" in ran.file(
        "report.html"
    )


def test_a_routing_header_is_part_of_the_cache_key(project):
    project.setup(target={"headers": {"x-portkey-config": "first-route"}}).run(*CACHE)
    assert (
        sent(project.setup(target={"headers": {"x-portkey-config": "other-route"}}), *CACHE)[1] == 3
    )


def test_a_mistyped_rerun_keeps_the_paid_results_and_a_wide_glob_skips_its_own(project):
    project.setup(lookups(4), wrong_on(1)).run()
    assert project.run("--failed", "--case", "typo").code == 2
    assert list(project.run("--failed").cases) == ["c1"]
    shards(project)
    assert len(project.cli("report", "*/results.json").cases) == 4


def test_a_red_run_keeps_no_reply_and_fresh_asks_anew(project):
    project.setup(cache="kept").baseline()
    assert project.run("--fresh", script=lambda _: text("No.")).code == 1
    project.model.requests.clear()
    assert (project.run().code, project.model.requests) == (0, [])


def test_cache_writes_cost_a_quarter_more(project):
    usage = {"prompt_tokens": 1000, "prompt_tokens_details": {"cache_write_tokens": 800}}
    reply = {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}], "usage": usage}
    project.setup(
        script=lambda _: http_error(200, reply), target={"prices": {"input": 1000, "output": 0}}
    )
    assert project.run().trial["cost"] == 1.2


def test_a_field_that_the_endpoint_sent_and_then_refuses_is_not_sent_back(project):
    made = {"id": "1", "type": "function", "function": {"name": "find", "arguments": '{"id": "A"}'}}
    message = {"role": "assistant", "channel": "commentary", "tool_calls": [made]}

    def script(request):
        if "channel" in request.text:
            return http_error(400, {"error": {"message": "property 'channel' is unsupported"}})
        first = {"choices": [{"message": message, "finish_reason": "tool_calls"}]}
        return text("Done.") if request.results else http_error(200, first)

    steps = [{"expect": {"tool": "find"}}, {"expect": {"no_call": True}}]
    ran = project.setup([{"id": "c", "prompt": "A", "steps": steps}], script).run()
    assert (ran.code, "refuses its own `channel`" in ran.output) == (0, True)
