"""An app's requests arrive as it wrote them, from real SDKs, and no real key reaches it."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from app_support import COMMAND, edit, noted, shop
from gate.testing import ScriptedModel, call, http_error, text
from support import finds, lookups, right

pytestmark = pytest.mark.slow

KEY = "the-real-secret-key"
HEAD = """
import json, os, sys
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
CHAT = {"tools": [{"type": "function", "function": {"name": "find", "parameters": SCHEMA}}]}
CLAUDE = {"max_tokens": 50, "tools": [{"name": "find", "input_schema": SCHEMA}]}
CHAT["messages"] = CLAUDE["messages"] = [{"role": "user", "content": sys.argv[1]}]
"""
INVOKE = """
import botocore.session
client = botocore.session.Session().create_client("bedrock-runtime")
body = json.dumps({"anthropic_version": "bedrock-2023-05-31", **CLAUDE})
given = {"modelId": "anthropic.claude", "body": body, "contentType": "application/json"}
"""
AWS = {
    "AWS_ACCESS_KEY_ID": "AKIDEXAMPLE",
    "AWS_SECRET_ACCESS_KEY": KEY,
    "AWS_DEFAULT_REGION": "eu-west-1",
}
# The provider, the variable that points its SDK at a server, how that address ends, and the app.
SDKS = {
    "the module's own client": (
        *("openai", "OPENAI_BASE_URL", "/v1"),
        'import openai; openai.chat.completions.create(model="m", **CHAT)',
    ),
    "a gateway's header and query": (
        *("openai", "OPENAI_BASE_URL", "/v1"),
        "import openai; client = openai.OpenAI(default_headers={'x-route': 'eu'}, default_query="
        "{'tier': 'fast'}, organization='org'); client.chat.completions.create(model='m', **CHAT)",
    ),
    "Azure's deployment": (
        *("azure", "AZURE_OPENAI_ENDPOINT", ""),
        "import openai; client = openai.AzureOpenAI(api_version='2024-10-21', azure_deployment="
        "'prod'); client.chat.completions.create(model='prod', **CHAT)",
    ),
    "Anthropic's version": (
        *("anthropic", "ANTHROPIC_BASE_URL", ""),
        'import anthropic; anthropic.Anthropic().messages.create(model="m", **CLAUDE)',
    ),
    "Anthropic's older header for the key": (
        *("anthropic", "ANTHROPIC_BASE_URL", ""),
        "import anthropic; client = anthropic.Anthropic(default_headers={'Authorization': "
        "anthropic.Omit(), 'X-Api-Key': os.environ['ANTHROPIC_API_KEY']})\n"
        "client.messages.create(model='m', **CLAUDE)",
    ),
    "Gemini's version": (
        *("gemini", "GOOGLE_GEMINI_BASE_URL", ""),
        "from google import genai; client = genai.Client(http_options={'api_version': 'v1alpha'})\n"
        "tools = [{'function_declarations': [{'name': 'find', 'parameters': SCHEMA}]}]\n"
        "client.models.generate_content(model='m', contents=sys.argv[1], config={'tools': tools})",
    ),
    "InvokeModel": (
        *("bedrock", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", ""),
        INVOKE + "json.load(client.invoke_model(**given)['body'])",
    ),
    "InvokeModel, streamed": (
        *("bedrock", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", ""),
        INVOKE + "stream = client.invoke_model_with_response_stream(**given)['body']\n"
        "assert json.loads(list(stream)[-1]['chunk']['bytes'])['type']",
    ),
}
OF_ONE_CONNECTION = ("accept-encoding", "connection", "content-length", "amz-sdk-invocation-id")


def arrived(request):
    headers = {name.lower(): value for name, value in request.headers.items()}
    if "AWS4" in headers.get("authorization", ""):
        headers |= {"authorization": headers["authorization"].split("/")[0], "x-amz-date": ""}
    headers["user-agent"] = headers["user-agent"].split(" ")[0]
    kept = {name: value for name, value in headers.items() if name not in OF_ONE_CONNECTION}
    return request.path, kept, request.body


@pytest.mark.parametrize("sdk", SDKS)
def test_the_same_request_arrives_with_the_gate_and_without(project, monkeypatch, sdk):
    provider, variable, end, source = SDKS[sdk]
    project.write("app.py", HEAD + source)
    project.model.play(lambda _: call("find", {"id": "A-1"}))
    origin, key = project.model.url.removesuffix("/v1"), f"{provider.upper()}_API_KEY"
    key = key.replace("AZURE", "AZURE_OPENAI")
    for name, value in (AWS if provider == "bedrock" else {key: KEY}).items():
        monkeypatch.setenv(name, value)
    command = [sys.executable, "app.py"]
    subprocess.run([*command, "A-1"], env=os.environ | {variable: origin + end}, check=True)
    target = {
        "provider": provider,
        "base_url": origin + end,
        "app": {"command": [*command, "{{prompt}}"]},
    }
    target |= {} if provider == "bedrock" else {"api_key_env": key}
    case = {"id": "c", "prompt": "A-1", "expect": finds("A-1")}
    config = {"targets": {"bot": target}, "cases": [case], "temperatures": [None]}
    project.write("toolcall-gate.yaml", config)
    ran = project.run()
    assert ran.code == 0, ran.output
    direct, through = map(arrived, project.model.requests)
    assert through == direct


def one(project, more, **settings):
    """The preloads need a Python that reads its `site`."""
    app = settings.pop("app", {"entry": "shop:answer"})
    return shop(project, lookups(1), more=more, app=app, temperatures=[0], **settings)


def test_a_second_vendor_gets_its_own_requests_and_key_alone(project, monkeypatch):
    guard = (
        'import urllib.request as u; u.urlopen(u.Request(os.environ["GROQ_BASE_URL"] + '
        '"/openai/v1/chat/completions", b\'{"model": "g", "messages": []}\'))'
    )
    with ScriptedModel(lambda _: text("safe")) as groq:
        monkeypatch.setenv("GROQ_BASE_URL", groq.url.removesuffix("/v1"))
        monkeypatch.setenv("GROQ_API_KEY", "the-key-for-groq")
        monkeypatch.setenv("MY_KEY", KEY)
        assert one(project, guard, target={"api_key_env": "MY_KEY", "model": "x"}).run().code == 0
        seen = {(r.path, r.headers["authorization"], r.body["model"]) for r in groq.requests}
    assert seen == {("/openai/v1/chat/completions", "Bearer the-key-for-groq", "g")}
    assert {r.headers["authorization"] for r in project.model.requests} == {f"Bearer {KEY}"}


def test_no_credential_reaches_the_app_and_no_unused_vendor_is_switched_on(project, monkeypatch):
    in_file = ("AWS_BEARER_TOKEN_BEDROCK", "XAI_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL")
    project.write(".env", "".join(f"{name}={KEY}\n" for name in in_file))
    for name in (
        "VERCEL_OIDC_TOKEN",
        "CO_API_KEY",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "AI_GATEWAY_API_KEY",
    ):
        monkeypatch.setenv(name, KEY)
    loads = 'os.environ.update(line.strip().split("=") for line in open(".env"))'
    assert one(project, f'{loads}; note("got", json.dumps(dict(os.environ)))').run().code == 0
    got = json.loads(noted(project, "got")[-1])
    assert KEY not in str(got)
    assert (
        not {"AZURE_OPENAI_ENDPOINT", "OLLAMA_HOST", "AZURE_OPENAI_API_KEY", "GEMINI_API_KEY"}
        & got.keys()
    )


FETCHES = """
const parameters = {properties: {id: {}}}, messages = [{role: "user", content: process.argv[2]}];
const tools = [{type: "function", function: {name: "find", parameters}}];
const body = JSON.stringify({model: "m", tools, messages});
await fetch("ADDRESS", {method: "POST", body});
"""
POSTS = HEAD + 'import httpx; httpx.post("ADDRESS", json=CHAT)'


@pytest.mark.parametrize(
    ("program", "file", "source"), [(sys.executable, "app.py", POSTS), ("node", "app.mjs", FETCHES)]
)
def test_a_client_with_a_hard_coded_address_is_led_to_the_gate(project, program, file, source):
    if not shutil.which(program):
        pytest.skip("needs Node")
    project.write(file, source.replace("ADDRESS", f"{project.model.url}/chat/completions"))
    ran = one(project, "", app={"command": [program, file, "{{prompt}}"]}).run()
    assert (ran.code, [request.temperature for request in project.model.requests]) == (0, [0])


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ('import socket; socket.getaddrinfo("gateway.invalid", 443)', "reach gateway.invalid"),
        ('post("/../../vercel/v3/ai/language-model", {})', "Vercel's AI Gateway"),
        ('post("/interactions", {"tools": tools})', "/interactions, in a protocol"),
        (
            'c = HTTPConnection((u := urlsplit(os.environ["OPENAI_BASE_URL"])).netloc); c.request('
            '"GET", u.path + "/responses", headers={"Upgrade": "websocket"}); '
            "return c.getresponse()",
            "over a WebSocket",
        ),
        (
            'c = HTTPConnection(urlsplit(os.environ["OPENAI_BASE_URL"]).netloc); c.connect(); '
            'c.send(b"PRI * HTTP/2.0\\r\\n\\r\\n"); return c.sock.recv(9)',
            "over HTTP/2",
        ),
    ],
)
def test_a_request_that_the_gate_cannot_take_is_stopped_and_named(project, more, words):
    one(project, more, target={"base_url": "https://gateway.invalid/v1"})
    edit(project, "url.path + path", "os.path.normpath(url.path + path)")
    ran = project.run()
    assert (ran.code, words in ran.output) == (2, True), ran.output


def test_the_apps_own_temperature_is_sent_once_even_under_another_model(project):
    def script(request):
        refusal = http_error(400, {"error": {"message": "temperature: range: 0..1"}})
        return refusal if (request.temperature or 0) > 1 else right(request)

    shop(project, lookups(2), script, {"entry": "shop:answer"}, {"model": "other"})
    edit(project, '"seed": 7', '"temperature": 0.9')
    project.baseline()
    assert [request.temperature for request in project.model.requests].count(0.9) == 1
    edit(project, "0.9", "1.5")
    ran = project.run()
    assert (ran.code, ran.kinds) == (1, ["request_refused"])
    assert "the app's own temperature, `0.9` → `1.5`" in ran.comment


def test_a_new_model_that_the_target_overrides_was_not_tested(project):
    one(project, "", target={"model": "own"}).baseline()
    edit(project, '"model": "own"', '"model": "tiny"')
    ran = project.run()
    assert (ran.code, "from `own` to `tiny`" in ran.comment) == (3, True)
    assert project.run("--model", "tiny").code == 0


def test_a_retired_model_is_named_as_such(project):
    gone = http_error(404, {"error": {"message": "The model `own` has been deprecated."}})
    assert "the model `own` is retired" in one(project, "", script=lambda _: gone).run().comment


def test_a_web_app_gets_its_login_and_a_session_that_lasts_for_one_trial(project):
    steps = [{"expect": {"no_call": True}}, {"user": "A-1", "expect": {"tool": "find"}}]
    app = {
        "start": [sys.executable, "shop.py", "--port", "${PORT}"],
        "headers": {"Authorization": "Bearer let-me-in"},
        "before": [{"url": "/sessions/{{session}}", "body": {}}],
        "url": "/chat/{{session}}",
        "body": {"message": "{{prompt}}"},
    }
    shop(project, [{"id": "c", "prompt": "Hi", "steps": steps}], app=app)
    edit(project, "def answer(prompt):", "KEPT = {}\ndef answer(prompt, kept):")
    edit(project, "    while True:", "    kept += messages; messages = kept\n    while True:")
    edit(
        project,
        'words = answer(body["message"]).encode()',
        'assert self.headers["authorization"] == "Bearer let-me-in"\n'
        "        _, kind, name = self.path.split('/')\n"
        "        if kind == 'sessions': KEPT[name] = []\n"
        "        words = answer(body['message'], KEPT[name]).encode() if body else b''",
    )
    ran = project.run(
        script=lambda r: call("find", {"id": "A-1"}) if "A-1" in r.text else text("Yes?")
    )
    assert ran.code == 0, ran.output
    said = {
        tuple(message.text for message in request.messages) for request in project.model.requests
    }
    assert said == {("Hi",), ("Hi", "Yes?", "A-1")}


@pytest.mark.parametrize(
    ("more", "named", "unnamed"),
    [("1 + None", "TypeError: unsupported", "hard-coded"), ('return "Hi"', "hard-coded", "error")],
)
def test_a_failure_to_start_names_its_cause(project, more, named, unnamed):
    ran = one(project, more, app=COMMAND).run()
    said = ran.output.partition("reached the gate")[2]
    assert (ran.code, named in said, unnamed in said) == (2, True, False)
    assert (project.folder / "toolcall-gate-report/app.log").exists()
