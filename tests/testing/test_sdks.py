"""Our requests against the official SDKs' types, and the scripted replies against their parsers."""

import json

import anthropic
import botocore.session
import openai
import pytest
from botocore.config import Config
from botocore.validate import validate_parameters
from google import genai
from google.genai import types as gemini
from openai.types.chat.completion_create_params import CompletionCreateParams
from openai.types.responses.response_create_params import ResponseCreateParams
from pydantic import TypeAdapter

from gate.testing import ScriptedModel, call, calls, text
from support import finds

pytestmark = pytest.mark.xdist_group("sdks")
HELLO = [{"role": "user", "content": "Hello"}]
ARGUMENTS = {"id": "Aя"}


def whole(value):
    """Pydantic checks an Iterable only as it is consumed."""
    if isinstance(value, dict):
        return {key: whole(item) for key, item in value.items()}
    is_many = hasattr(value, "__iter__") and not isinstance(value, str)
    return [whole(item) for item in value] if is_many else value


def fits(kind, body):
    adapter = TypeAdapter(kind)
    assert whole(adapter.validate_python(body)) == body  # an unknown key would have been dropped


def fits_anthropic(body):
    # This SDK speaks only the API version that has no temperature.
    fits(anthropic.types.MessageCreateParams, {k: v for k, v in body.items() if k != "temperature"})


def fits_gemini(body):
    kinds = {
        "contents": list[gemini.Content],
        "systemInstruction": gemini.Content,
        "tools": list[gemini.Tool],
        "toolConfig": gemini.ToolConfig,
        "generationConfig": gemini.GenerationConfig,
    }
    for key, value in body.items():
        TypeAdapter(kinds[key]).validate_json(json.dumps(value))


def fits_bedrock(body):
    service = botocore.session.Session().get_service_model("bedrock-runtime")
    validate_parameters(body | {"modelId": "m"}, service.operation_model("Converse").input_shape)


@pytest.mark.parametrize(
    ("protocol", "check"),
    [
        ("openai-chat", lambda body: fits(CompletionCreateParams, body)),
        ("openai-responses", lambda body: fits(ResponseCreateParams, body)),
        ("anthropic", fits_anthropic),
        ("gemini", fits_gemini),
        ("bedrock", fits_bedrock),
    ],
)
def test_our_requests_fit_the_sdks_types(project, protocol, check):
    history = [
        {"role": "assistant", "content": "Hi", "tool_calls": [{"id": "h", "name": "find"}]},
        {"role": "tool", "content": ""},
    ]
    steps = [{"expect": finds("A"), "error": "no"}, {"expect": {"no_call": True}}]
    cases = [
        {"prompt": "", "history": history, "steps": steps, "tool_choice": choice}
        for choice in ("required", "find")
    ]
    script = lambda r: "Done" if len(r.results) > 1 else call("find", {"id": "A"})  # noqa: E731
    target = {"protocol": protocol, "stream": "both", "max_tokens": 99}
    project.setup(cases, script, target, system="S", temperatures=[0]).run()
    assert len(project.model.requests) == 8
    for request in project.model.requests:
        check(request.body)
    with pytest.raises(Exception, match="nonsense"):
        check(request.body | {"nonsense": 1})


@pytest.fixture
def model():
    with ScriptedModel(lambda _: calls(text("Let me look."), call("find", ARGUMENTS))) as model:
        yield model


def test_the_openai_sdk(model):
    client = openai.OpenAI(base_url=model.url, api_key="x", _strict_response_validation=True)
    chat, responses = client.chat.completions, client.responses
    with chat.stream(model="m", messages=HELLO) as stream:
        for completion in (stream.get_final_completion(), chat.create(model="m", messages=HELLO)):
            message = completion.choices[0].message
            assert message.content == "Let me look."
            assert json.loads(message.tool_calls[0].function.arguments) == ARGUMENTS
    with responses.stream(model="m", input="Hello") as stream:
        for response in (stream.get_final_response(), responses.create(model="m", input="Hello")):
            assert response.output_text == "Let me look."
            assert json.loads(response.output[1].arguments) == ARGUMENTS


def test_the_anthropic_sdk(model):
    client = anthropic.Anthropic(
        base_url=model.origin, api_key="x", _strict_response_validation=True
    )
    asked = {"model": "m", "max_tokens": 9, "messages": HELLO}
    with client.messages.stream(**asked) as stream:
        for message in (stream.get_final_message(), client.messages.create(**asked)):
            assert (message.content[0].text, message.content[1].input) == (
                "Let me look.",
                ARGUMENTS,
            )


def test_the_google_sdk(model):
    client = genai.Client(api_key="x", http_options={"base_url": model.origin})
    *_, last = client.models.generate_content_stream(model="m", contents="Hello")
    for response in (last, client.models.generate_content(model="m", contents="Hello")):
        assert response.function_calls[0].args == ARGUMENTS


def test_botocore(model):
    client = botocore.session.Session().create_client(
        "bedrock-runtime",
        "us-east-1",
        endpoint_url=model.origin,
        aws_access_key_id="x",
        aws_secret_access_key="x",
        config=Config(defaults_mode="legacy"),
    )
    asked = {"modelId": "m", "messages": [{"role": "user", "content": [{"text": "Hello"}]}]}
    assert (
        client.converse(**asked)["output"]["message"]["content"][1]["toolUse"]["input"] == ARGUMENTS
    )
    events = client.converse_stream(**asked)["stream"]
    deltas = [
        event["contentBlockDelta"]["delta"] for event in events if "contentBlockDelta" in event
    ]
    assert json.loads("".join(d["toolUse"]["input"] for d in deltas if "toolUse" in d)) == ARGUMENTS
