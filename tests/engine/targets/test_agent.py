import json
import shutil
import socket
import sys

import pytest

from gate.system.loopback import Handler, LoopbackServer
from gate.testing import call
from support import ROOT, TEXT, finds, lookups, tool

pytestmark = pytest.mark.slow

ECHO = '{"calls": [{"name": "find", "arguments": {"id": messages[-1]["content"]}}]}'
CHAIN = [{"expect": finds("A")}, {"expect": finds("B")}, {"expect": {"text": {"contains": "Done"}}}]


def gate(project, source, cases=None, **target):
    project.write("my/agent.py", source)
    target = {"protocol": "python", "entry": "my.agent:run", **target}
    return project.setup(cases, targets={"agent": target}, temperatures=[0]).run()


@pytest.mark.parametrize(
    "source",
    [
        f"def run(messages, tools, temperature):\n print('noise')\n return {ECHO}",
        f"async def run(messages):\n return {ECHO}",
        f"def run(request):\n messages = request['messages']\n return {ECHO}",
    ],
)
def test_a_python_function(project, source):
    assert gate(project, source, lookups(3)).target["metrics"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("made", "said", "kinds"),
    [
        ("AB", "Done", []),
        ("AB", "No", ["text_mismatch"]),
        ("A", "Done", ["text_only"]),
        ("ABB", "Done", ["duplicate_call"]),
        ("BA!", "Done", ["wrong_value", "forbidden_call"]),
    ],
)
def test_an_agent_that_runs_its_own_tools_is_asked_once(project, made, said, kinds):
    calls = [{"name": "refund" if n == "!" else "find", "arguments": {"id": n}} for n in made]
    source = f"def run(request): return {dict(text=said, calls=calls)}"
    ran = gate(project, source, [{"prompt": "", "steps": CHAIN, "forbid": "refund"}])
    assert (ran.kinds, ran.trial["requests"], len(ran.trial["calls"])) == (kinds, 1, len(made))


def test_its_next_turn_has_its_own_results_and_closing_text(project):
    source = """
def run(messages):
    if len(messages) > 1:
        return str([m["content"] for m in messages])
    return {"text": "Said", "calls": [{"name": "find", "arguments": {"id": "A"}, "result": "Got"}]}
"""
    seen = {"text": {"equals": "['p', None, 'Got', 'Said', 'More']"}}
    steps = [{"expect": finds("A")}, {"user": "More", "expect": seen}]
    assert gate(project, source, [{"prompt": "p", "steps": steps}]).trial["status"] == "pass"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("print('last words', os.environ['MY_TOKEN']); 1 / 0", "last words [key]"),
        ("print('last words'); os._exit(7)", "status 7"),
        ("return {'tool_calls': [], 'text': ''}", "cannot be read"),
    ],
)
def test_a_crash_is_reported_with_its_output(project, monkeypatch, body, words):
    monkeypatch.setenv("MY_TOKEN", "hunter2-hunter2")
    ran = gate(project, f"import os\ndef run(request): {body}")
    assert ran.code == 3 and words in ran.comment and "hunter2" not in ran.everything


@pytest.mark.parametrize("how", ["python", "command"])
def test_a_hang_is_ended_with_its_children(project, how):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        child = f"import socket; socket.create_connection({listener.getsockname()}).recv(1)"
        source = f"""
import subprocess, sys
def run(request=None): subprocess.run([sys.executable, "-Sc", {child!r}], start_new_session=True)
if __name__ == "__main__": run()
"""
        command = {"protocol": "command", "entry": None, "command": [sys.executable, "my/agent.py"]}
        ran = gate(project, source, timeout=3, **(command if how == "command" else {}))
        listener.settimeout(20)
        with listener.accept()[0] as connection:
            connection.settimeout(20)
            assert connection.recv(1) == b""
    assert ran.code == 3 and "ended after 3 s" in ran.output


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ({"entry": "my.agent:walk"}, "has no attribute 'walk'"),
        ({"entry": "my/agent.py"}, "module:function"),
        ({"stream": True}, "no effect"),
        ({"protocol": "command", "entry": None, "command": "no-such-program x"}, "no program"),
    ],
)
def test_a_miswritten_agent_is_invalid(project, target, words):
    ran = gate(project, "", **target)
    assert ran.code == 2 and words in ran.output


def test_an_agent_that_cannot_start_leaks_no_key(project, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "hunter2-hunter2")
    ran = gate(project, "import os\nraise RuntimeError(os.environ['MY_TOKEN'])")
    assert ran.code == 2 and "RuntimeError" in ran.comment and "hunter2" not in ran.everything


@pytest.mark.parametrize(("protocol", "prompts"), [("http", 2), ("openai-chat", 3)])
def test_a_dropped_connection_is_asked_again_only_of_a_model(project, protocol, prompts):
    asked = []

    class Drops(Handler):
        def do_POST(self):
            asked.append(self.read_body())
            self.close_connection = len(asked) == 2
            if not self.close_connection:
                self.respond_json(200, {"text": "", "choices": [{"message": {}}]})

    server = LoopbackServer(Drops)
    target = {"protocol": protocol, "base_url": f"http://127.0.0.1:{server.server_port}"}
    project.setup(lookups(2), target=target, temperatures=[0]).run("--concurrency", 1)
    server.stop()
    assert len(asked) == prompts


def test_an_agent_over_http(project):
    class Agent(Handler):
        def do_POST(self):
            request = json.loads(self.read_body())
            assert (self.path, sorted(request)) == ("/gate", ["messages", "temperature", "tools"])
            self.respond_json(200, {"calls": [{"name": "find", "arguments": '{"id": "A-0"}'}]})

    server = LoopbackServer(Agent)
    target = {"protocol": "http", "base_url": f"http://127.0.0.1:{server.server_port}/gate"}
    ran = project.setup(targets={"a": target}).run()
    server.stop()
    assert ran.target["metrics"]["accuracy"] == 1


@pytest.mark.parametrize("kind", ["pydantic-ai", "node"])
def test_the_examples(project, monkeypatch, kind):
    if kind == "node" and not shutil.which("node"):
        pytest.skip("needs Node")
    monkeypatch.setenv("LLM_BASE_URL", project.model.url)
    shutil.copytree(ROOT / "examples", project.folder, dirs_exist_ok=True)
    target = {
        "pydantic-ai": {"protocol": "python", "entry": "pydantic_agent:run"},
        "node": {"protocol": "command", "command": ["node", "node_agent.mjs"], "runs_tools": False},
    }[kind]
    lookup = {"tool": "find_order", "arguments": {"order_id": "A"}, "result": {"total": 120}}
    steps = [{"expect": lookup}, {"expect": {"text": {"contains": "120"}}}]
    cases = [{"id": prompt, "prompt": prompt, "steps": steps} for prompt in "AB"]
    script = lambda r: r.results[0] if r.results else call("find_order", {"order_id": r.prompt})  # noqa: E731
    tools = [tool("find_order", {"order_id": TEXT})]
    ran = project.setup(cases, script, targets={"a": target}, tools=tools).run("--concurrency", 1)
    assert [case["status"] for case in ran.cases.values()] == ["pass", "fail"]


@pytest.mark.parametrize(
    "body", ["1 / 0", "os._exit(7)", "return {'tool_calls': []}", "return {'calls': [{}]}"]
)
def test_its_own_failure_is_held_against_the_agent(project, body):
    ran = gate(project, f"import os\ndef run(request): {body}")
    assert ran.code == 3 and ran.trial["agent_failed"]
    assert "No verdict: the agent failed" in ran.comment and "not held" not in ran.comment
    assert 'type="agent_failed"' in ran.file("junit.xml")


@pytest.mark.parametrize(("status", "is_its_own"), [(500, True), (200, True), (429, False)])
def test_which_http_errors_are_the_agents_own(project, status, is_its_own):
    class Agent(Handler):
        def do_POST(self):
            self.read_body()
            self.respond_json(status, {"error": "KeyError: order"})

    server = LoopbackServer(Agent)
    target = {"protocol": "http", "base_url": f"http://127.0.0.1:{server.server_port}"}
    ran = project.setup(targets={"a": target}, temperatures=[0]).run()
    server.stop()
    assert ran.code == 3 and ran.trial.get("agent_failed", False) == is_its_own
    assert ("not held against" in ran.comment) != is_its_own


def test_a_crash_in_a_passing_run_is_shown_with_its_output(project):
    source = f"""
def run(messages, temperature):
    print("last", "words")
    assert not temperature
    return {ECHO}
"""
    project.write("my/agent.py", source)
    ran = project.setup(targets={"agent": {"protocol": "python", "entry": "my.agent:run"}}).run()
    assert ran.code == 0
    for report in (ran.comment, ran.output, ran.file("junit.xml"), ran.file("report.html")):
        assert "The agent itself failed in 1 trial" in report and "last words" in report
