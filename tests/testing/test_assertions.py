import anthropic
import botocore.session
import openai
import pytest
from botocore.config import Config
from google import genai

from gate.testing import ScriptedModel, assert_calls, call, calls, text
from support import FIND, REFUND, finds

pytestmark = pytest.mark.xdist_group("sdks")
HELLO = [{"role": "user", "content": "Hello"}]
NO_CALL = {"no_call": True}


def made(name, **arguments):
    return {"name": name, "arguments": arguments}


def chat(content=None, finish="stop"):
    message = {"role": "assistant", "content": content}
    return {"choices": [{"message": message, "finish_reason": finish}]}


A, B = made("find", id="A"), made("find", id="B")
BOTH = {"calls": [finds("A"), finds("B")]}
NESTED = made("ship", to={"zip": "1", "city": "X"}, items=[{"sku": "s", "count": 2}], note=None)
RETRY = {"calls": [{"tool": "find"}, finds({"$unchanged": True})]}


@pytest.mark.parametrize(
    ("calls_made", "expect"),
    [
        ([A], finds({"$regex": "^A"})),
        ([{"name": "find", "arguments": '{"id": "A"}'}], finds("A")),
        ([], NO_CALL),
        ([B, A], BOTH),
        ([B], {"any_of": [finds("A"), finds("B")]}),
        ([A], {"tool": "fi*"}),
        ([A], {"calls": [finds("A"), finds("B") | {"optional": True}]}),
        ([NESTED], {"tool": "ship", "arguments": {"to": {"zip": "1"}, "items": [{"sku": "s"}]}}),
        ([A, A], RETRY),
        (chat("Hello"), {"text": {"contains": "Hell"}}),
    ],
)
def test_calls_that_meet_the_expectation_pass(calls_made, expect):
    assert assert_calls(calls_made, expect) is None


@pytest.mark.parametrize(
    ("calls_made", "expect", "kind"),
    [
        ([B], finds("A"), "wrong_value"),
        ([], finds("A"), "missing_call"),
        ([A], BOTH, "missing_call"),
        ([A], NO_CALL, "unexpected_call"),
        ([A, B], finds("A"), "unexpected_call"),
        ([A, A], finds("A"), "duplicate_call"),
        ([B, A], BOTH | {"ordered": True}, "wrong_order"),
        ([made("refund")], finds("A"), "wrong_tool"),
        ([made("find", id="A", more=1)], finds("A") | {"exact": True}, "wrong_value"),
        ([NESTED], {"tool": "ship", "arguments": {"to": {"zip": 1}}}, "wrong_value"),
        ([{"name": "find", "arguments": "{'id'"}], {"tool": "find"}, "invalid_json"),
        ([A, B], RETRY, "wrong_value"),
        (chat("Hello"), finds("A"), "text_only"),
        (chat("Hello"), {"text": {"contains": "Bye"}}, "text_mismatch"),
        (chat("Hel", "length"), NO_CALL, "truncated"),
        (chat(), NO_CALL, "empty_reply"),
    ],
)
def test_calls_that_do_not_fail_with_their_finding(calls_made, expect, kind):
    with pytest.raises(AssertionError, match=f"^{kind}: "):
        assert_calls(calls_made, expect)


def test_the_diff_is_that_of_a_run(project):
    project.setup([{"prompt": "p", "expect": finds("A")}], lambda _: call("find", {"id": "B"}))
    with pytest.raises(AssertionError) as failure:
        assert_calls([B], finds("A"))
    diff = str(failure.value).splitlines()[1:]
    assert diff[:2] == ['- find(id="A")', '+ find(id="B")']
    assert "\n".join(diff) in project.run().comment


def test_tools_add_their_schemas(project):
    pay = [made("refund", id="A", amount="5")]
    assert_calls(pay, {"tool": "refund"})
    wrapped = [{"type": "function", "function": REFUND}]
    for tools in ([FIND, REFUND], wrapped, project.write("tools.json", [REFUND])):
        assert_calls([made("refund", id="A", amount=5)], {"tool": "refund"}, tools)
        with pytest.raises(AssertionError, match="amount"):
            assert_calls(pay, {"tool": "refund"}, tools)
    with pytest.raises(AssertionError, match="^unknown_tool"):
        assert_calls(pay, finds("A"), [FIND])


@pytest.mark.parametrize(
    ("expect", "tools", "said"),
    [
        ({"tool": "find", "args": {}}, None, "did you mean `arguments`"),
        ({}, None, "expects nothing"),
        (None, None, "needs either `expect`"),
        ([finds("A")], None, "must be a mapping"),
        (finds({"$regx": "A"}), None, r"\$regex"),
        (finds({"$judge": "polite"}), None, "asks no model"),
        (finds({"$unchanged": True}), None, "earlier call"),
        (finds({"A"}), None, "only JSON values"),
        (finds("{{order}}"), None, "has no value"),
        ({"text": {"contains": "a"}}, None, "whole reply"),
        ({"tool": "fnd"}, [FIND], "did you mean `find`"),
        (finds("A"), "none.json", "none.json"),
    ],
)
def test_a_miswritten_expectation_is_no_assertion_error(expect, tools, said):
    with pytest.raises((TypeError, ValueError), match=said):
        assert_calls([A], expect, tools)


SAYS = {"content": {"parts": [{"text": "Done"}]}, "finishReason": "STOP"}
CALLS = {"content": {"parts": [{"function_call": {"name": "find"}}]}, "finishReason": "STOP"}
RAN_BY_THE_SDK = {
    "candidates": [{"content": {"parts": [{"text": "Done"}]}, "finishReason": "STOP"}],
    "automaticFunctionCallingHistory": [{"parts": [{"functionCall": {"name": "find"}}]}],
}


@pytest.mark.parametrize(
    "wrong",
    [
        None,
        "Hello",
        {},
        A,
        iter([]),
        [{"name": "find", "input": {}}],
        {"error": {"message": "overloaded"}},
        {"choices": []},
        chat("a") | {"object": "chat.completion.chunk"},
        {"status": "failed", "output": []},
        RAN_BY_THE_SDK,
        {"candidates": [SAYS], "automatic_function_calling_history": [CALLS["content"]]},
        {"candidates": [SAYS, CALLS]},
        {"candidates": [SAYS | {"finishReason": None}]},
        {"candidates": [SAYS | {"finishReason": "OTHER"}]},
        {"type": "message", "content": [{"type": "text", "text": "a"}], "stop_reason": None},
        chat("Looking it up.", "tool_calls"),
        chat("a") | {"error": {"message": "overloaded"}},
    ],
)
def test_what_is_no_reply_never_passes_as_no_call(wrong):
    with pytest.raises((TypeError, ValueError), match="`made|google-genai"):
        assert_calls(wrong, NO_CALL)


def test_a_call_in_the_text_is_noticed_without_tools():
    assert_calls(chat('{"name": "Bob"}'), NO_CALL)
    with pytest.raises(AssertionError, match="leaked_call"):
        assert_calls(chat('{"name": "find", "arguments": {"id": "A"}}'), NO_CALL)


def sdk_replies(model):
    client = openai.OpenAI(base_url=model.url, api_key="x")
    yield client.chat.completions.create(model="m", messages=HELLO)
    with client.chat.completions.stream(model="m", messages=HELLO) as stream:
        yield stream.get_final_completion()
    yield client.responses.create(model="m", input="Hello")
    with client.responses.stream(model="m", input="Hello") as stream:
        yield stream.get_final_response()
    messages = anthropic.Anthropic(base_url=model.origin, api_key="x").messages
    yield messages.create(model="m", max_tokens=99, messages=HELLO)
    with messages.stream(model="m", max_tokens=99, messages=HELLO) as stream:
        yield stream.get_final_message()
    google = genai.Client(api_key="x", http_options={"base_url": model.origin})
    yield google.models.generate_content(model="m", contents="Hello")
    bedrock = botocore.session.Session().create_client(
        "bedrock-runtime",
        "us-east-1",
        endpoint_url=model.origin,
        aws_access_key_id="x",
        aws_secret_access_key="x",
        config=Config(defaults_mode="legacy"),
    )
    yield bedrock.converse(modelId="m", messages=[{"role": "user", "content": [{"text": "Hi"}]}])


def test_the_replies_of_the_official_sdks():
    turn = calls(text("Let me look."), call("find", {"id": "Aя", "snake_case": None}))
    with ScriptedModel(lambda _: turn) as model:
        replies = list(sdk_replies(model))
    assert len(replies) == 8
    arguments = {"id": "Aя", "snake_case": {"$literal": None}}
    for reply in replies:
        assert_calls(
            reply, {"tool": "find", "arguments": arguments, "text": {"equals": "Let me look."}}
        )
        with pytest.raises(AssertionError, match=r'\+ find\(id="Aя"'):
            assert_calls(reply, finds("B"))
