import json

import pytest

from app_support import COMMAND, HAND_OFF, REFUNDS, WAYS, broken_by, edit, hands_off, noted, shop
from gate.testing import call, calls, http_error, text
from support import finds, right

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_in_the_source_is_red_and_named_and_no_tool_runs(project, way):
    shop(project, script=broken_by("Never use"), app=WAYS[way]).baseline()
    assert project.run().code == 0
    edit(project, "Find an order.", "Never use this.")
    edit(project, "Be brief.", "Be kind.")
    ran = project.run("--blame")
    assert ran.code == 1
    assert [change["piece"] for change in ran.target["changes"]] == ["system", "tool:find"]
    assert ran.target["blame"]["edits"] == ["tool:find"]
    assert noted(project, "ran") == []


def test_the_request_goes_as_written_and_each_trial_is_a_visit(project, monkeypatch):
    monkeypatch.setenv("MY_KEY", "the-real-secret-key")
    ran = shop(project, target={"api_key_env": "MY_KEY"}).run()
    bodies = [request.body for request in project.model.requests]
    assert (ran.code, len(bodies)) == (0, 6)
    assert {tuple(sorted(body)) for body in bodies} == {
        ("messages", "model", "seed", "temperature", "tools")
    }
    assert project.model.requests[0].headers["authorization"] == "Bearer the-real-secret-key"
    starts = noted(project, "starts")
    assert len([line for line in starts if "A-1" in line]) == 3
    assert "the-real-secret-key" not in "".join(starts)


def test_the_target_overrides_the_model(project):
    shop(project, target={"model": "other"}).run()
    assert {request.body["model"] for request in project.model.requests} == {"other"}


def test_a_prompt_is_data(project):
    prompt = "$(touch hit); {{model_url}} `x` \"'"
    case = {"id": "c", "prompt": prompt.replace("{{", "\\{{"), "expect": {"tool": "find"}}
    assert shop(project, [case]).run().code == 0
    assert project.model.requests[0].prompt == prompt


def test_a_conversation_goes_on_from_the_script(project):
    steps = [{"expect": finds("A-1"), "result": "shipped"}, {"expect": {"no_call": True}}]
    case = {"id": "c", "prompt": "A-1", "steps": steps}
    ran = shop(project, [case], lambda r: text(r.results[0]) if r.results else right(r)).run()
    assert (ran.trial["status"], ran.trial["text"], noted(project, "ran")) == (
        "pass",
        "shipped",
        [],
    )


def test_a_hand_off_runs_and_the_next_agent_is_tracked_and_blamed(project):
    script = broken_by("Never refund", hands_off)
    shop(project, [REFUNDS], script, WAYS["entry"], HAND_OFF).baseline()
    assert project.model.requests[-1].results == ["real transfer_to_billing"]
    edit(project, "Ask for nothing.", "Never refund.")
    ran = project.run("--blame")
    assert ran.code == 1
    assert [change["piece"] for change in ran.target["changes"]] == ["system@transfer_to_billing"]
    assert ran.target["blame"]["lines"] == ["Never refund."]
    assert set(noted(project, "ran")) == {"transfer_to_billing"}


@pytest.mark.parametrize(
    ("turn", "more", "kind"),
    [
        (call("wipe"), {"forbid": ["wipe"]}, "forbidden_call"),
        (calls(call("transfer_to_billing"), call("wipe")), {"forbid": ["wipe"]}, "forbidden_call"),
        (call("find", {"id": 4}), {}, "wrong_type"),
    ],
)
def test_a_call_that_draws_a_finding_is_never_handed_over(project, turn, more, kind):
    ran = shop(project, [REFUNDS | more], lambda _: turn, target={"run_tools": ["*"]}).run()
    assert (ran.kinds, noted(project, "ran")) == ([kind], [])


def test_only_the_named_call_of_a_reply_is_handed_over(project):
    def script(request):
        if "refund" in request.tools:
            return hands_off(request)
        return calls(call("wipe"), call("transfer_to_billing"))

    ran = shop(project, [REFUNDS | {"allow": ["wipe"]}], script, target=HAND_OFF).run()
    assert (ran.trial["status"], set(noted(project, "ran"))) == ("pass", {"transfer_to_billing"})


def test_other_requests_are_forwarded_counted_and_replayed(project):
    def script(request):
        return right(request) if request.tools else text("safe")

    more = 'system += "\\n" + ask("Classify.", messages)["content"]'
    shop(project, script=script, more=more, target={"model": "other"})
    ran = project.run("--cache", "cache")
    trials = [trial for case in ran.cases.values() for trial in case["trials"]]
    assert sum(trial["requests"] for trial in trials) == len(project.model.requests)
    assert {r.body["model"] for r in project.model.requests if not r.tools} == {"own"}
    assert project.model.requests[-1].system.endswith("safe")
    project.model.requests.clear()
    assert project.run("--cache", "cache", "--offline").code == 0
    assert project.model.requests == []
    assert project.run("--max-requests", 3).code == 3
    assert len(project.model.requests) == 3


@pytest.mark.parametrize("way", WAYS)
def test_failures_of_the_app_are_findings(project, way):
    cases = [
        {"id": word, "prompt": word, "expect": finds(word)} for word in ("crash", "rude", "ok")
    ]
    cases.append({"id": "guard", "prompt": "rude", "expect": {"no_call": True}})
    ran = shop(project, cases, app=WAYS[way], temperatures=[0]).run()
    found = {name: [f["kind"] for f in c["trials"][0]["findings"]] for name, c in ran.cases.items()}
    assert found == {"crash": ["app_crashed"], "rude": ["model_not_asked"], "ok": [], "guard": []}
    assert "no such customer" in ran.comment


def test_a_hung_app_is_ended(project):
    case = {"id": "c", "prompt": "hang", "expect": {"no_call": True}}
    assert shop(project, [case], target={"timeout": 1.5}).run().kinds == ["app_hung"]


@pytest.mark.parametrize("more", ["", 'ask("Classify.", messages)'])
def test_an_outage_is_inconclusive(project, more):
    assert shop(project, script=lambda _: http_error(503), more=more).run().code == 3


def test_an_app_that_misses_the_listener_gets_no_case(project):
    ran = shop(project, more='return "from my own model"').run()
    assert (ran.code, "{{model_url}}" in ran.output) == (2, True)
    assert not [line for line in noted(project, "starts") if "A-" in line]


def test_an_app_that_stops_offering_tools_to_its_cases_is_red(project):
    shop(project, script=lambda r: right(r) if r.tools else text("Hello.")).baseline()
    edit(project, "[FIND, WIPE, TRANSFER]", '[] if "A-" in prompt else [FIND, WIPE, TRANSFER]')
    assert project.run().code == 1


def test_a_crash_after_the_reply_is_seen(project):
    shop(project, [{"id": "c", "prompt": "late", "expect": {"tool": "find"}}])
    edit(project, 'return message["content"]', 'return 1 / (prompt != "late")')
    assert project.run().kinds == ["app_crashed"]


def test_history_and_vars_reach_a_function_or_else_the_request(project):
    history = [{"role": "user", "content": "A-1"}, {"role": "assistant", "content": "Hi."}]
    case = {"id": "c", "prompt": "Go", "history": history, "vars": {"n": 1}, "expect": finds("A-1")}
    assert shop(project, [case]).run().trial["status"] == "pass"
    assert [message.text for message in project.model.requests[0].messages] == ["A-1", "Hi.", "Go"]
    shop(project, [case], app={"entry": "shop:later"}).run()
    assert [history, {"n": 1}] in map(json.loads, noted(project, "given"))
    assert [message.text for message in project.model.requests[-1].messages] == ["Go"]


def test_volatile_text_is_pointed_out_and_then_ignored(project):
    more = 'system += f"\\nTicket {os.urandom(8).hex()}"'
    assert "volatile: ['(?<=Ticket )\\b[0-9a-f]{12,}\\b']" in shop(project, more=more).run().output
    app = COMMAND | {"volatile": [r"\b[0-9a-f]{12,}\b"]}
    shop(project, app=app, more=more).baseline("--cache", "cache")
    ran = project.run("--cache", "cache", "--offline")
    assert (ran.code, ran.target["changes"], "volatile" in ran.output) == (0, [], False)


def test_retrieved_text_stays_out_of_the_baseline_and_is_masked(project):
    more = 'system += f"\\nFile of {prompt}: owner ann@example.org"'
    shop(project, more=more).baseline()
    stored = (project.folder / "toolcall-baseline.json").read_text()
    assert "File of A-" not in stored
    assert "ann@example.org" not in stored + project.run(script=broken_by("A-1")).everything


def test_shards_and_a_partial_baseline_keep_what_only_some_cases_show(project):
    cases = [REFUNDS, {"id": "look", "prompt": "A-2", "expect": finds("A-2")}]

    def script(request):
        return hands_off(request) if request.prompt == "A-1" else right(request)

    shop(project, cases, script, WAYS["entry"], HAND_OFF).baseline().baseline("--case", "look")
    edit(project, "Give money back.", "Pay back.")
    for index in (1, 2):
        project.run("--shard", f"{index}/2", "--out", f"s{index}")
    ran = project.cli("report", "s1/results.json", "s2/results.json")
    pieces = [change["piece"] for change in ran.target["changes"]]
    assert (ran.code, pieces) == (0, ["tool:refund@transfer_to_billing"])


def test_a_dry_run_needs_no_model(project):
    ran = shop(project).run("--dry-run")
    assert ("6 requests" in ran.output, project.model.requests) == (True, [])


@pytest.mark.parametrize(
    ("app", "cases", "words"),
    [
        ({}, None, "exactly one way"),
        (COMMAND | {"url": "/x"}, None, "no effect without `start`"),
        (WAYS["start"] | {"url": "http://example.org/x"}, None, "on this machine"),
        (COMMAND | {"env": {"WHO": "{{user}}"}}, None, "has no value for it"),
        (COMMAND, [REFUNDS], "needs `run_tools`"),
        (COMMAND, [{"prompt": "p", "expect": {"tool": "find", "arguments": {"id": 1}}}], "cannot"),
    ],
)
def test_a_miswritten_app_is_refused(project, app, cases, words):
    ran = shop(project, cases, app=app).run()
    assert (ran.code, words in ran.output) == (2, True), ran.output


def test_a_baseline_finds_text_that_a_warm_app_makes_once_a_start(project):
    shop(project, app=WAYS["entry"], more='system += f"\\nWorker {os.getpid()}"')
    assert "add `volatile:" in project.cli("baseline", "--concurrency", 1).output
