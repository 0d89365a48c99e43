"""App targets on the official SDKs, and the ways in which a broken app might get a green."""

import json
from contextlib import closing
from http.client import HTTPConnection

import pytest

from gate.core.response import Response
from gate.system.loopback import Handler, LoopbackServer
from gate.targets.app.listener import Listener
from gate.testing import call, text
from support import ROOT, finds

pytestmark = pytest.mark.slow

FUNCTIONS = {
    "openai-chat": "chat",
    "openai-responses": "responses",
    "anthropic": "claude",
    "gemini": "gemini",
    "bedrock": "bedrock",
}
HAND_OFF = {"run_tools": ["transfer_to_*"]}
LOOK = {"id": "look", "prompt": "A-1", "expect": finds("A-1")}
REFUND = {
    "id": "refund",
    "prompt": "Refund A-1",
    "steps": [
        {"expect": {"tool": "refund", "arguments": {"id": "A-1"}}, "result": "scripted"},
        {"expect": {"no_call": True, "text": {"contains": "scripted"}}},
    ],
}


def model(request):
    if request.results and "scripted" in request.results[-1]:
        return text(request.results[-1])
    if "refund" in request.tools:
        return call("refund", {"id": "A-1"})
    if request.prompt.startswith("Refund"):
        return call("transfer_to_billing")
    return call("find", {"id": "A-1"}) if "A-1" in request.prompt else text('{"answer": "Hi"}')


def desk(project, function, cases, script=model, **target):
    project.write("desk.py", (ROOT / "tests" / "sdk_app.py").read_text())
    app = {"entry": f"desk:{function}"}
    target = {"base_url": project.model.url, "retries": 0, "app": app, **target}
    config = {"targets": {"bot": target}, "cases": cases, "temperatures": [0]}
    project.write("toolcall-gate.yaml", config | {"vars": {"stream": False}})
    project.model.play(script)
    return project


def run(project, *flags):
    return project.run("--concurrency", 1, *flags)  # one process, since an SDK is slow to import


def marks(project):
    path = project.folder / "ran"
    return set(path.read_text().split()) if path.exists() else set()


def statuses(ran):
    return {trial["status"] for case in ran.cases.values() for trial in case["trials"]}


@pytest.mark.parametrize("protocol", FUNCTIONS)
def test_a_hand_off_and_a_scripted_turn_both_plain_and_streamed(project, protocol):
    streamed = REFUND | {"id": "streamed", "prompt": "Refund A-1 now", "vars": {"stream": True}}
    ran = run(desk(project, FUNCTIONS[protocol], [REFUND, streamed], **HAND_OFF))
    assert (ran.code, statuses(ran), marks(project)) == (0, {"pass"}, {"transfer_to_billing"})
    for prompt, stream in (("Refund A-1", False), ("Refund A-1 now", True)):
        requests = [request for request in project.model.requests if request.prompt == prompt]
        assert {(r.protocol, r.stream) for r in requests} == {(protocol, stream)}
        assert [r.system.split()[-1] for r in requests] == ["desk.", "billing.", "billing."]
        assert "real transfer_to_billing" in requests[-1].results[0]


def test_stream_both_and_a_forced_choice(project):
    cases = [REFUND | {"tool_choice": "required"}]
    ran = run(desk(project, "chat", cases, stream="both", **HAND_OFF))
    assert (ran.code, statuses(ran)) == (0, {"pass"})
    for stream in (False, True):
        bodies = [request.body for request in project.model.requests if request.stream is stream]
        assert [body.get("tool_choice", "auto") for body in bodies] == ["required", "auto", "auto"]


def test_an_app_that_leaves_its_conversation_with_the_provider(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-real-secret-key")
    case = REFUND | {"vars": {"stateful": True}}
    ran = run(desk(project, "responses", [case], provider="openai", **HAND_OFF))
    assert (ran.code, statuses(ran)) == (0, {"pass"})
    first, second, third = (request.body for request in project.model.requests)
    assert "store" not in first  # or the provider would not know the id that comes next
    assert second["previous_response_id"] == third["previous_response_id"] != ""
    kinds = [item["type"] for item in third["input"]]
    assert kinds == ["function_call_output", "function_call", "function_call_output"]


class Embedder(Handler):
    """Serves embeddings, and passes all else to the scripted model."""

    def do_POST(self):
        body = self.read_body()
        self.server.paths.append(self.path)
        if self.path.endswith("/embeddings"):
            self.respond_json(200, {"data": [{"index": 0, "embedding": [0.25]}]})
        else:
            self.respond_json(
                200, {"choices": [{"message": self.server.complete(json.loads(body))}]}
            )


@pytest.fixture
def embedder(project):
    server = LoopbackServer(Embedder)
    server.paths, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
    server.complete = lambda body: project.model.complete(**body)
    yield server
    server.stop()


def test_embeddings_are_forwarded_and_replayed(project, embedder):
    assert run(desk(project, "retrieves", [LOOK], base_url=embedder.url), "--cache", "c").code == 0
    assert project.model.requests[0].prompt == "A-1 near [0.25]"
    assert set(embedder.paths) == {"/v1/embeddings", "/v1/chat/completions"}
    embedder.paths.clear()
    ran = run(project, "--cache", "c", "--offline")
    assert (ran.code, statuses(ran), embedder.paths) == (0, {"pass"}, [])


CLIMBER = """
import http.client, os, urllib.parse
def ask(prompt):
    url = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"])
    connection = http.client.HTTPConnection(url.netloc)
    connection.request("POST", url.path + "/%s/other", "{}")
    return connection.getresponse().read()
"""


@pytest.mark.parametrize("dots", ["..", "%2e%2e"])
def test_a_path_that_climbs_is_not_forwarded(project, embedder, dots):
    desk(project, "ask", [LOOK | {"expect": {"no_call": True}}], base_url=embedder.url)
    project.write("desk.py", CLIMBER % dots)
    ran = run(project)
    assert (ran.code, "not sent on" in ran.everything, embedder.paths) == (3, True, [])


def test_the_listener_serves_only_its_token():
    listener, statuses = Listener(), []
    listener.answerers["token"] = lambda _: Response(200, {}, b"{}")
    try:
        for start in ("", "/", "/other", "/token/target"):
            with closing(HTTPConnection("127.0.0.1", listener.server_port)) as connection:
                connection.request("POST", f"{start}/v1/chat/completions")
                statuses.append(connection.getresponse().status)
    finally:
        listener.stop()
    assert statuses == [403, 403, 403, 200]


def test_an_app_that_wants_json_is_graded_and_told_what_is_not_checked(project):
    ran = run(desk(project, "wants_json", [LOOK]))
    assert (ran.code, statuses(ran)) == (0, {"pass"})
    assert "closing text" in ran.output


def test_an_app_that_fails_after_every_reply_is_not_green(project):
    ran = run(desk(project, "always_fails_late", [LOOK]))
    assert (ran.code, "no_such_field" in ran.output) == (2, True)


def test_a_model_that_ignores_a_forced_choice_reaches_no_other_tool(project):
    def disobeys(request):
        return call("wipe", {"id": "A-1"}) if "wipe" in request.tools else model(request)

    ran = run(desk(project, "forces", [LOOK], disobeys, run_tools=["find"]))
    assert (ran.code, marks(project)) == (3, set())


def test_a_real_tool_that_the_app_forces_runs_only_once_it_is_named(project):
    desk(project, "forces", [LOOK], lambda _: call("find", {"id": "A-1"}))
    assert (run(project).code, marks(project)) == (2, set())
    desk(project, "forces", [LOOK], lambda _: call("find", {"id": "A-1"}), run_tools=["find"])
    assert (run(project).code, marks(project)) == (0, {"find"})


def test_a_warm_app_that_carries_a_conversation_over_is_refused(project):
    ran = run(desk(project, "remembers", [LOOK]))
    assert (ran.code, "earlier case" in ran.output) == (2, True)


def test_an_app_that_streams_is_not_taken_for_a_loosened_config(project):
    desk(project, "chat", [LOOK])
    plain = (project.folder / "toolcall-gate.yaml").read_text()
    project.write("toolcall-gate.yaml", plain.replace("stream: false", "stream: true"))
    ran = project.baseline().run()
    assert (ran.code, ran.results["cautions"], ran.target["changes"]) == (0, [], [])
    project.write("toolcall-gate.yaml", plain)
    [change] = run(project).target["changes"]
    assert change["piece"] == "params"
