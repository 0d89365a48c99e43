"""What keeps real tools and keys from an app, and a wrong verdict from its user."""

import json
import sys
import time

import pytest

from app_support import COMMAND, HAND_OFF, REFUNDS, edit, hands_off, noted, shop
from gate.core.response import Response
from gate.targets.app import visit
from gate.targets.client import Client
from gate.testing import call, http_error, text
from support import finds, lookups, right, wrong_on

GUARDED = {"id": "c", "prompt": "A-1", "expect": {"no_call": True}}
CLASSIFY = 'ask("Classify.", messages)'
ENTRY = {"entry": "shop:answer"}


def small(project, cases=None, script=right, app=ENTRY, **settings):
    return shop(project, cases or lookups(1), script, app, temperatures=[0], **settings)


def test_no_case_is_used_until_the_greeting_has_led_to_tools(project):
    ran = small(project, script=lambda _: text("Action: wipe"), more="tools = None").run()
    assert (ran.code, "no request that offers tools" in ran.output) == (2, True)
    assert not [line for line in noted(project, "starts") if "A-" in line]


def test_a_call_that_no_request_offered_is_kept_from_the_app(project):
    ran = small(project, more='tools = None if "A-" in prompt else tools').run()
    assert (ran.code, noted(project, "ran")) == (3, [])


def test_a_forbidden_tool_cannot_be_forced(project):
    forced = '{"model": "m", "messages": messages, "tools": tools, "tool_choice": WIPE}'
    more = f'if "A-" in prompt: post("/chat/completions", {forced}); note("ran", "wipe")'
    cases = [*lookups(1, forbid=["wipe"]), GUARDED | {"prompt": "rude"}]
    ran = small(project, cases, lambda _: call("wipe"), more=more).run()
    assert (ran.kinds, noted(project, "ran")) == (["forbidden_call"], [])


def test_a_server_that_the_provider_calls_must_be_named_and_its_login_is_not_kept(project):
    server = dict(type="mcp", server_label="till", require_approval="never", authorization="pa55")
    tools = f'[{{"type": "function", **FIND["function"]}}, {server}]'
    more = f'return post("/responses", {{"model": "m", "input": prompt, "tools": {tools}}})'
    assert (small(project, more=more).run().code, project.model.requests) == (2, [])
    small(project, more=more, target={"run_tools": ["till"]}).baseline()
    assert "pa55" not in (project.folder / "toolcall-baseline.json").read_text()


@pytest.mark.parametrize(
    "settings",
    [
        {"app": {"command": [*COMMAND["command"], "--key=${MY_KEY}"]}},
        {"app": COMMAND | {"env": {"KEY": "${MY_KEY}"}}},
        {"app": ENTRY, "vars": {"key": "the-real-secret-key"}},
    ],
)
def test_the_config_cannot_hand_the_key_over(project, monkeypatch, settings):
    monkeypatch.setenv("MY_KEY", "the-real-secret-key")
    ran = small(project, target={"api_key_env": "MY_KEY"}, **settings).run()
    assert (ran.code, "real key" in ran.output, noted(project, "starts")) == (2, True, [])


def test_an_app_that_ignores_its_prompt_is_refused(project):
    ran = small(project, [GUARDED], app={"command": [sys.executable, "-S", "shop.py", "Hi"]}).run()
    assert (ran.code, "whatever the case's prompt" in ran.output) == (2, True)


@pytest.mark.parametrize(("fault", "code"), [("input()", 0), ("1 / 0", 2)])
def test_a_program_that_reads_prompts_may_fail_only_at_the_end_of_its_input(project, fault, code):
    app = {"command": [sys.executable, "-S", "shop.py", "-"]}
    small(project, script=lambda r: right(r) if "A-" in r.prompt else text("Hi."), app=app)
    edit(project, "print(answer(sys.argv[1]))", f"print(answer(input())); {fault}")
    assert project.run().code == code


def test_a_crash_after_a_hand_offs_last_reply_is_seen(project):
    small(project, [REFUNDS], hands_off, target=HAND_OFF)
    edit(project, 'return message["content"]', "return 1 / (system == PROMPT)")
    assert project.run().kinds == ["app_crashed"]


def test_the_apps_words_do_not_answer_a_message_that_it_never_got(project):
    def script(request):
        return call("wipe" if request.messages[-1].text == "Go" else "transfer_to_billing")

    steps = [
        {"expect": {"tool": "transfer_to_billing"}},
        {"user": "Go", "expect": GUARDED["expect"]},
    ]
    small(project, [{"id": "c", "prompt": "A-1", "steps": steps}], script, target=HAND_OFF)
    edit(project, "system, tools = BILLING, [REFUND]", 'return "Transferred."')
    ran = project.run()
    assert (ran.trial["status"], ran.trial["calls"][-1]["name"]) == ("fail", "wipe")


def test_an_app_with_a_reply_cache_is_started_anew(project):
    small(project, [GUARDED], lambda _: text("Hi."))
    edit(project, "def answer(", "import functools\n@functools.cache\ndef answer(")
    ran = project.run()
    assert (ran.code, ran.trial["text"], "cache of its own" in ran.output) == (0, "Hi.", True)


@pytest.mark.parametrize(
    "more",
    [
        'said = globals().setdefault("said", []); said += messages; messages = list(said)',
        'messages = list(globals().setdefault("said", list(messages)))',
    ],
)
def test_a_warm_app_that_keeps_a_users_message_is_refused(project, more):
    ran = small(project, more=more).run()
    assert (ran.code, "earlier case" in ran.output) == (2, True)


@pytest.mark.parametrize(("own", "code"), [(1, 0), (0.7, 1)])
def test_the_apps_own_temperature_is_never_dropped(project, own, code):
    def script(request):
        refusal = http_error(400, {"error": {"message": "Unsupported value: 'temperature'"}})
        return right(request) if request.temperature in (None, 1) else refusal

    small(project, script=script)
    edit(project, '"seed": 7', f'"temperature": {own}')
    assert (project.run().code, project.model.requests[-1].temperature) == (code, own)


def test_an_app_that_tires_of_a_slow_model_has_not_regressed(project, monkeypatch):
    monkeypatch.setattr(visit, "_SHORTEST_TIMEOUT", 0.02)

    def script(request):
        while "A-" in request.prompt and not noted(project, "tired"):
            time.sleep(0.01)
        return text("safe").after(0.2 if "A-" in request.prompt else 0)

    more = f'try: {CLASSIFY}\n    except TimeoutError: note("tired", 1); return "Sorry."'
    small(project, [GUARDED], script, more=more)
    edit(project, "(url.netloc)", '(url.netloc, timeout=0.1 if "A-" in str(body) else 60)')
    assert "the model was slow" in project.run().trial["error"]


def test_an_app_that_asks_for_ever_is_ended(project, monkeypatch):
    monkeypatch.setattr(visit, "_MOST_REPLIES", 3)
    more = f'while "A-" in prompt: {CLASSIFY}'
    assert small(project, script=lambda _: text("?"), more=more).run().kinds == ["app_hung"]


def test_cases_that_differ_only_in_volatile_text_share_no_reply(project):
    days = ("2031-01-01", "2031-02-02")
    cases = [{"id": day, "prompt": day, "expect": finds(day)} for day in days]
    small(project, cases, app=COMMAND | {"volatile": [r"\d{4}-\d\d-\d\d"]})
    ran = project.run("--cache", "cache", "--concurrency", 1)
    assert [case["trials"][0]["status"] for case in ran.cases.values()] == ["pass", "pass"]


def test_a_request_that_the_target_does_not_serve_is_pointed_out(project):
    more = 'try: post("/embeddings", {"input": prompt})\n    except RuntimeError: pass'
    assert "/v1/embeddings got HTTP 404" in small(project, more=more).run().output


def test_a_request_left_over_from_another_case_is_not_graded(project):
    more = 'if globals().setdefault("earlier", prompt) != prompt: ask("Note.", [], [FIND])'
    small(project, [GUARDED], lambda r: call("wipe") if r.messages else text("Noted."), more=more)
    ran = project.run()
    assert (ran.trial["status"], "starts it anew" in ran.output) == ("fail", True)


def test_a_servers_login_reaches_the_provider_and_no_report(project):
    server = dict(type="mcp", server_label="till", authorization="pa55")
    server["headers"] = {"X-Api-Key": "the-servers-own-token"}
    tools = f'[{{"type": "function", **FIND["function"]}}, {server}]'
    more = f'return post("/responses", {{"model": "m", "input": prompt, "tools": {tools}}})'
    refusal = http_error(424, {"error": {"message": "till refused the-servers-own-token"}})
    small(project, lookups(2), wrong_on(0, turn=refusal), more=more, trace="all")
    shown = project.run("-vv", "--cache", "cache").everything
    assert project.model.requests[0].body["tools"][1] == server
    assert ("till refused" in shown, "pa55" in shown, "own-token" in shown) == (True, False, False)


def test_a_login_in_the_address_and_a_key_in_an_error_stay_from_the_app(project, monkeypatch):
    secrets = {"MY_KEY": "the-real-secret-key", "PROXY_LOGIN": "the-real-password"}
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    deliver, echo = Client._deliver, json.dumps({"error": f"bad {list(secrets.values())}"}).encode()

    def echoing(client, exchange, envelope):
        if "embeddings" not in exchange.url:
            return deliver(client, exchange, envelope)
        exchange.response = echo
        return Response(400, {}, echo)

    monkeypatch.setattr(Client, "_deliver", echoing)
    address = project.model.url.replace("//", "//ann:${PROXY_LOGIN}@")
    more = 'note("got", [dict(os.environ), post("/embeddings", {})])'
    small(project, target={"base_url": address, "api_key_env": "MY_KEY"}, more=more)
    edit(project, "response.status != 200", "False")
    code, got = project.run().code, "".join(noted(project, "got"))
    assert (code, "bad [" in got, "the-real" in got) == (0, True, False)
