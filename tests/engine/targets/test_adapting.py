import json
from dataclasses import replace

import pytest

from gate.authoring.init.scaffold import plan
from gate.core.chat import Message, Native, NativeTool, Request, Tool
from gate.core.errors import NoAnswer
from gate.protocols.adaptations import Adaptation
from gate.protocols.endpoint import Endpoint
from gate.protocols.vendors import Vendor
from gate.protocols.wire import EncodedRequest
from gate.suite.config.overrides import Overrides
from gate.targets import client, pacing
from gate.targets.client import Client, Ledger
from gate.testing import http_error, text
from support import FIND, finds, lookups, right, sent

CACHE = ("--cache", "cache")
BEDROCK, RESPONSES = {"protocol": "bedrock"}, {"protocol": "openai-responses"}
NO_TOOLS = "Function tools with reasoning_effort are not supported in /v1/chat/completions."
CALL = {"id": "a", "type": "function", "function": {"name": "find", "arguments": '{"id": "Z"}'}}
HISTORY = [
    {"role": "user", "content": "Z"},
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "a", "content": "ok"},
]


def holds(word):
    return lambda request: word in json.dumps(request.body)


def on_chat(request):
    return request.path.endswith("/chat/completions")


def mixes(request):
    turns = [
        {key for block in turn["content"] for key in block} for turn in request.body["messages"]
    ]
    return {"toolResult", "text"} in turns


def lacks_reasoning(request):
    return "reasoning_content" not in request.body["messages"][2]


def marks_tools(request):
    return "cachePoint" in request.body["toolConfig"]["tools"][-1]


def refusing(is_refused, message, status=400, then=right):
    refusal = http_error(status, {"error": {"message": message}})
    return lambda request: refusal if is_refused(request) else then(request)


REFUSALS = {
    "asked on `openai-responses`": ({}, refusing(on_chat, NO_TOOLS)),
    "sent as `max_completion_tokens`": (
        {"max_tokens": 900},
        refusing(holds('"max_tokens"'), "Use 'max_completion_tokens' instead."),
    ),
    "an empty turn": (
        BEDROCK,
        refusing(mixes, "Text and tool result blocks cannot be provided in the same turn."),
    ),
    "mark on the tools": (
        BEDROCK,
        refusing(marks_tools, "#/toolConfig/tools/2: extraneous key [cachePoint] is not permitted"),
    ),
    "marks for prompt caching": (
        BEDROCK,
        refusing(holds("cachePoint"), "your request did not allow prompt caching", 403),
    ),
    "so none were sent": (
        {"protocol": "anthropic"},
        refusing(holds("cache_control"), "cache_control: Extra inputs are not permitted"),
    ),
    "refuses `include`": (
        RESPONSES,
        refusing(holds('"include"'), "Encrypted content is not supported with this model."),
    ),
    "may keep the prompts": (RESPONSES, refusing(holds('"store"'), "Unknown field: store", 422)),
    "no limit was sent": (
        BEDROCK,
        refusing(holds("maxTokens"), "The maximum tokens you requested exceeds the model limit"),
    ),
    "it was sent empty": (
        {},
        refusing(lacks_reasoning, "The `reasoning_content` must be passed back to the API."),
    ),
}


@pytest.mark.parametrize("note", REFUSALS)
def test_a_refusal_costs_one_request_is_said_and_replays_offline(project, note):
    target, script = REFUSALS[note]
    project.setup(
        lookups(2, history=HISTORY),
        script,
        target,
        system="Help.",
        temperatures=[0],
        min_accuracy=0,
    )
    ran, requests = sent(project, *CACHE)
    assert (ran.code, requests, len(ran.target["notes"])) == (0, 3, 1)
    assert note in ran.target["notes"][0]
    again, requests = sent(project, "--offline", *CACHE)
    assert (again.code, requests, again.target["notes"]) == (0, 0, ran.target["notes"])


def test_a_switch_holds_a_conversation_and_is_no_change_from_the_baseline(project):
    steps = [{"expect": finds("A-0"), "result": "ok"}, {"expect": {"no_call": True}}]
    talk = lambda r: text("Done.") if "_output" in json.dumps(r.body) else right(r)  # noqa: E731
    script = refusing(
        on_chat, NO_TOOLS, then=refusing(holds('"temperature"'), "temperature", then=talk)
    )
    cases = [{"id": "c", "prompt": "A-0", "steps": steps}]
    project.setup(cases, script, {"params": {"reasoning_effort": "high"}}).baseline(*CACHE)
    body = project.model.requests[-1].body
    assert body["reasoning"] == {"effort": "high"} and "reasoning_effort" not in body
    for flags in ((), ("--offline", *CACHE)):
        ran = project.run(*flags)
        assert (ran.code, ran.target["changes"], ran.target["sampling"]) == (0, [], "rejected")
        assert "openai-responses" in ran.output


def test_a_named_protocol_is_kept_even_with_switched_replies_in_the_cache(project):
    assert project.setup(script=refusing(on_chat, NO_TOOLS)).run(*CACHE).code == 0
    ran = project.run("--protocol", "openai-chat", *CACHE)
    assert ran.code == 3 and "set `protocol: openai-responses`" in ran.output
    assert "reasoning_effort: none" not in ran.output


def test_no_switch_drops_a_key_that_only_chat_completions_carries():
    endpoint = Endpoint("openai-chat", Vendor(), "http://127.0.0.1", "m", may_switch_protocol=True)

    def protocol_with(keys):
        request = Request("", (), (Tool("t", "", {}, native=NativeTool("openai-chat", keys)),))
        return EncodedRequest(
            endpoint, request, frozenset({Adaptation.RESPONSES})
        ).endpoint.protocol

    assert protocol_with({}) == "openai-responses"
    assert protocol_with({"cache_control": {"type": "ephemeral"}}) == "openai-chat"


def test_what_the_user_set_is_never_taken_away(project):
    script = refusing(holds('"store"'), "Unknown field: store")
    assert project.setup(None, script, RESPONSES | {"params": {"store": False}}).run().code == 3
    script = refusing(holds("maxTokens"), "The maximum tokens exceeds the limit")
    assert project.setup(None, script, BEDROCK | {"max_tokens": 9000}).run().code == 3


def test_an_adaptation_that_did_not_help_is_forgotten(project):
    script = refusing(lambda r: r.prompt == "A-0", "Unknown field: store")
    ran, _ = sent(project.setup(lookups(2), script, RESPONSES))
    assert ran.target["notes"] == [] and project.model.requests[-1].body["store"] is False


def test_a_request_that_an_application_wrote_is_not_adapted(project):
    project.model.play(refusing(on_chat, NO_TOOLS))
    endpoint = Endpoint("openai-chat", Vendor(), project.model.url, "m", may_switch_protocol=True)
    client, ours = Client(endpoint, pacing.Budget()), Request("", (Message("user", "hi"),))
    body = {"model": "m", "messages": [{"role": "user", "content": "hi"}]}
    assert client.ask(ours, Ledger()).calls
    with pytest.raises(NoAnswer, match="takes no tools here"):
        client.ask(replace(ours, native=Native("openai-chat", body)), Ledger())
    client.release()
    assert project.model.requests[-1].body == body


def test_the_error_behind_openrouter_is_shown_and_classified(project):
    def wrapped(error):
        metadata = {"raw": json.dumps({"error": error})}
        return http_error(400, {"error": {"message": "Provider error", "metadata": metadata}})

    ran = project.once({"expect": finds("p")}, wrapped({"message": "Invalid signature"}))
    assert "Provider error: Invalid signature" in ran.trial["error"]
    ran = project.once({"expect": finds("p")}, wrapped({"code": "content_filter"}))
    assert ran.kinds == ["refused"]


@pytest.mark.parametrize(("window", "refusals", "code"), [(60, 12, 0), (0.05, 10**9, 3)])
def test_a_quota_with_no_stated_wait_is_outlasted_for_one_window(
    project, monkeypatch, window, refusals, code
):
    monkeypatch.setattr(pacing, "QUOTA_WINDOW", window)
    monkeypatch.setattr(client, "_backoff", lambda *_, **__: 0.002)
    script = refusing(lambda _: len(project.model.requests) <= refusals, "Slow down", 429)
    assert sent(project.setup(lookups(1), script, {"retries": 1}))[0].code == code


@pytest.mark.parametrize(
    ("target", "sampling"),
    [
        ({"model": "gemini-4-carbon"}, "ignored"),
        ({"model": "deepseek-flash", "provider": "deepseek"}, "ignored"),
        ({"provider": "deepseek", "params": {"thinking": {"type": "disabled"}}}, "sent"),
        ({"model": "deepseek-flash"}, "sent"),
    ],
)
def test_a_model_that_ignores_the_temperature_is_known(project, target, sampling):
    assert project.setup(target=target, temperatures=[0]).run().target["sampling"] == sampling


def test_what_strict_vendors_need_is_added_on_the_way_out(project):
    tools = [FIND, {"name": "ping", "inputSchema": {"type": "object"}}]
    project.setup(target=RESPONSES, tools=tools).run()
    body = project.model.requests[-1].body
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])
    assert body["tools"][1]["parameters"] == {"type": "object", "properties": {}}
    project.setup(tools=tools).run()
    assert project.model.requests[-1].body["tools"][1]["function"]["parameters"]["properties"] == {}
    case = {"history": HISTORY, "tool_choice": "none", "expect": {"no_call": True}}
    project.once(case, text("Done."), target=BEDROCK)
    body = project.model.requests[-1].body
    assert body["toolConfig"]["tools"] and body["inferenceConfig"]["maxTokens"] == 4096


@pytest.mark.parametrize(
    ("ranges", "is_proxied"),
    [("example.com, 127.0.0.0/8", False), ("10.0.0.0/8,::1/128,x/y", True)],
)
def test_no_proxy_may_hold_ranges(project, monkeypatch, ranges, is_proxied):
    monkeypatch.setenv("HTTP_PROXY", project.model.origin)
    monkeypatch.setenv("NO_PROXY", ranges)
    project.setup().run()
    assert project.model.requests[-1].path.startswith("http://") == is_proxied


def test_init_picks_responses_for_openai_alone(project):
    project.cli("init")
    config = project.folder / "toolcall-gate.yaml"
    assert "protocol: openai-responses" in config.read_text()
    assert "protocol:" not in plan(Overrides(model="m"), "groq", None, None).files[config.name]


def test_a_tool_in_openais_own_spelling_does_not_prevent_the_switch(project):
    tool = {"type": "function", "function": FIND | {"strict": False}}
    assert project.setup(script=refusing(on_chat, NO_TOOLS), tools=[tool]).run().code == 0
