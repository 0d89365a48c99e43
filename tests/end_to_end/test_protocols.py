"""Every protocol, plain and streamed, through a real socket."""

import json
import re

import pytest

from gate.protocols.vendors import PROTOCOLS, VENDORS
from gate.testing import call, calls, http_error, text
from support import TEXT, finds, lookups, right, tool

EVERY_WAY = pytest.mark.parametrize(
    "target",
    [{"protocol": name, "stream": stream} for name in PROTOCOLS for stream in (False, True)],
    ids=lambda target: f"{target['protocol']}{'-stream' * target['stream']}",
)
HISTORY = [
    {"role": "user", "content": "Earlier"},
    {"role": "assistant", "tool_calls": [{"id": "a.1", "function": {"name": "shop.find"}}]},
    {"role": "tool", "tool_call_id": "a.1", "content": "old result"},
    {"role": "assistant", "content": "Found."},
]


@EVERY_WAY
def test_one_dataset_runs_unchanged(project, target):
    def script(request):
        if len(request.results) > 1:
            return text("Готово 🎉")
        return calls(text("Looking."), *(call(request.tools[0], {"id": n}) for n in "Ая"))

    both = [{"tool": "shop.find", "arguments": {"id": n}, "result": n} for n in "яА"]
    steps = [{"expect": {"calls": both}}, {"expect": {"text": {"equals": "Готово 🎉"}}}]
    tools = [tool("shop.find", {"id": TEXT}), tool("shop_find", {})]
    cases = [{"prompt": "Now", "history": HISTORY, "steps": steps}]
    ran = project.setup(cases, script, target, tools=tools, system="Be brief.").run()
    assert (ran.trial["status"], ran.trial["warnings"]) == ("pass", []), ran.trial
    assert ran.trial["usage"]["output_tokens"] > 0
    last = max(project.model.requests, key=lambda request: len(request.messages))
    assert (last.protocol, last.stream) == (target["protocol"], target["stream"])
    assert (last.system, last.results) == ("Be brief.", ["old result", "А", "я"])
    assert len(set(last.tools)) == 2 and ("shop.find" in last.tools) == (last.protocol == "gemini")


@EVERY_WAY
def test_personal_data_split_over_events_is_masked(project, target):
    turn = calls(text("Mail lovelace@example.com now"), call("find", {"id": "+7 701 555 01 99"}))
    ran = project.once({"expect": finds("x")}, turn, target=target)
    assert ran.kinds == ["wrong_value"] and not re.search(
        "velace|mple.co|555 0|01 99", ran.everything
    )


SIGNED = {
    "openai-chat": {
        "role": "assistant",
        "reasoning_content": "hm",
        "tool_calls": [
            {
                "id": "c",
                "function": {"name": "find", "arguments": '{"id":"A"}'},
                "extra_content": "SIG",
            }
        ],
    },
    "openai-responses": [
        {"type": "reasoning", "id": "r", "encrypted_content": "SIG", "summary": []},
        {"type": "function_call", "call_id": "c", "name": "find", "arguments": '{"id":"A"}'},
    ],
    "anthropic": [
        {"type": "thinking", "thinking": "hm", "signature": "SIG"},
        {"type": "tool_use", "id": "c", "name": "find", "input": {"id": "A"}},
    ],
    "gemini": [{"functionCall": {"name": "find", "args": {"id": "A"}}, "thoughtSignature": "SIG"}],
    "bedrock": [
        {"reasoningContent": {"reasoningText": {"text": "hm", "signature": "SIG"}}},
        {"toolUse": {"toolUseId": "c", "name": "find", "input": {"id": "A"}}},
    ],
}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_providers_own_turn_goes_back_untouched(project, protocol):
    own = SIGNED[protocol]
    body = {
        "choices": [{"message": own, "finish_reason": "tool_calls"}],
        "output": {"message": {"content": own}} if protocol == "bedrock" else own,
        "content": own,
        "candidates": [{"content": {"parts": own}, "finishReason": "STOP"}],
    }
    steps = [{"expect": finds("A")}, {"expect": {"no_call": True}}]
    ran = project.once(
        {"steps": steps}, http_error(200, body), "Done", target={"protocol": protocol}
    )
    assert ran.kinds == [] and json.dumps(own)[1:-1] in project.model.requests[1].text


def test_both_ways_point_out_a_fault_that_one_has(project):
    script = lambda r: text("<tool_call>") if r.stream else right(r)  # noqa: E731
    ran = project.setup(lookups(1), script, {"stream": "both"}).run()
    case = ran.cases["c0"]
    assert (len(case["trials"]), case["score"], case["stability"]) == (6, 0.5, "stable")
    assert "only when streamed" in ran.comment


@pytest.mark.parametrize(
    ("target", "path", "header", "limit"),
    [
        ({"provider": "azure"}, "/openai/v1/chat/completions", "api-key", "max_completion_tokens"),
        (
            {"provider": "azure", "api_version": "2025-01-01"},
            "/openai/deployments/m/chat/completions?api-version=2025-01-01",
            "api-key",
            "max_completion_tokens",
        ),
        ({"provider": "groq"}, "/chat/completions", "authorization", "max_completion_tokens"),
        ({"provider": "anthropic"}, "/v1/messages", "x-api-key", "max_tokens"),
        (
            {"provider": "gemini"},
            "/v1beta/models/m:generateContent",
            "x-goog-api-key",
            "maxOutputTokens",
        ),
        (
            {"provider": "bedrock", "model": "a:0/b"},
            "/model/a%3A0%2Fb/converse",
            "authorization",
            "maxTokens",
        ),
    ],
)
def test_a_vendor_is_a_row_of_data(project, monkeypatch, target, path, header, limit):
    monkeypatch.setenv("LLM_KEY", "abcd-efgh")
    target |= {"base_url": project.model.origin, "api_key_env": "LLM_KEY", "max_tokens": 99}
    assert "abcd-efgh" not in project.setup(target=target).run().everything
    request = project.model.requests[0]
    assert request.path == path and f'"{limit}": 99' in request.text
    assert [name for name, value in request.headers.items() if "abcd-efgh" in value] == [header]


@pytest.mark.parametrize("name", [n for n, v in VENDORS.items() if v.key_variable and v.base_url])
def test_a_vendors_key_goes_only_to_that_vendor(project, monkeypatch, name):
    variable = VENDORS[name].key_variable
    monkeypatch.delenv(variable, raising=False)
    assert (
        variable
        in project.setup(target={"provider": name, "base_url": None}).cli("validate").output
    )
    monkeypatch.setenv(variable, "abcd-efgh")
    project.setup(target={"provider": name}).run()
    assert "abcd-efgh" not in str(project.model.requests[0].headers)
