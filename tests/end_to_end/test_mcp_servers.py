"""An MCP server's instructions, annotations and results, from the config to the report."""

import json
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from gate.testing import call, calls, text
from tests.support import ROOT, TEXT, finds, obj, right

pytestmark = pytest.mark.slow

SERVER = {"mcp": [sys.executable, str(ROOT / "tests/mcp_server.py")]}
FIND = {"name": "find", "inputSchema": obj({"id": TEXT}), "annotations": {"readOnlyHint": True}}
WIPE = {"name": "wipe", "inputSchema": obj({"id": TEXT})}
THEN_TEXT = {"expect": {"text": {"contains": "done"}}}


def serve(project, cases, script, run_tools=(), server=SERVER, **config):
    project.write("served.json", [FIND, WIPE])
    target = {"run_tools": list(run_tools)}
    return project.setup(cases, script, target, tools=server, temperatures=[0], **config)


def two_steps(prompt, expect=None, **more):
    steps = [{"user": prompt, "expect": expect or finds(prompt)}, THEN_TEXT]
    return {"id": prompt, "steps": steps, **more}


def then_done(first):
    return lambda request: text("done") if results_in(request) else first(request)


def results_in(request):
    return [each["content"] for each in request.body["messages"] if each["role"] == "tool"]


def results_sent(project):
    return sorted(result for request in project.model.requests for result in results_in(request))


def calls_run(project):
    log = project.folder / "calls.log"
    return sorted(log.read_text().splitlines()) if log.exists() else []


def test_only_a_named_and_faultless_call_runs(project):
    turns = {
        "plain": calls(call("find", {"id": "plain"}), call("wipe", {"id": "x"})),
        "scripted": call("find", {"id": "scripted"}),
        "wrong": call("find", {"id": "other"}),
        "invalid": call("find", {"id": 1}),
        "forbidden": calls(call("find", {"id": "forbidden"}), call("wipe", {"id": "x"})),
    }
    cases = [
        two_steps("plain", allow=["wipe"]),
        two_steps("scripted", finds("scripted") | {"result": '{"status": "ok"}'}),
        two_steps("wrong"),
        two_steps("invalid", {"tool": "find"}),
        two_steps("forbidden", forbid=["wipe"]),
    ]
    ran = serve(project, cases, then_done(lambda request: turns[request.prompt]), ["*"]).run()
    assert sorted(calls_run(project)) == ["find plain", "find scripted"]
    assert results_sent(project) == ["real plain", '{"status": "ok"}', '{"status": "ok"}']
    assert "`wipe` did not run" in ran.comment


def test_a_write_runs_if_named_and_offline_replays_it(project, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "a-long-token-1")
    case = two_steps("p", {"calls": [{"tool": "wipe"}, finds("bad")]})
    script = then_done(lambda _: calls(call("wipe", {"id": "spawn"}), call("find", {"id": "bad"})))
    serve(project, [case], script, ["wipe", "f*"], SERVER | {"env": ["SHOP_TOKEN"]})
    assert project.run("--cache", "cache").trial["status"] == "pass"
    assert results_sent(project) == ["Error: real bad [secret]", "real spawn [secret]"]
    status = Path("/proc", (project.folder / "child.pid").read_text(), "stat")
    assert not status.exists() or status.read_text().split()[2] == "Z"
    assert project.run("--cache", "cache", "--offline").trial["status"] == "pass"
    assert calls_run(project) == ["find bad", "wipe spawn"]


def test_a_server_that_dies_is_red_and_one_that_hangs_is_inconclusive(project):
    ran = serve(project, [two_steps("die")], then_done(right), ["find"], confirm=0).run()
    assert ran.code == 1 and "`find` crashed its server" in ran.comment
    slow = SERVER | {"timeout": 6}
    ran = serve(project, [two_steps("hang")], then_done(right), ["find"], slow).run()
    assert ran.code == 3 and "the MCP server gave no result for `find`" in ran.trial["error"]


def test_an_edit_of_the_instructions_is_named_and_blamed(project):
    def obedient(request):
        return text("no") if "Never look." in request.system else right(request)

    project.write("instructions.txt", "Be brief.\nLook orders up.")
    serve(project, None, obedient, system="You help.").baseline()
    sent = project.model.requests[0]
    assert sent.system == "You help.\n\nBe brief.\nLook orders up."
    assert "readOnlyHint" not in json.dumps(sent.body)
    project.write("instructions.txt", "Be very brief.\nLook orders up.\nNever look.")
    ran = project.run("--blame")
    assert ran.code == 1
    assert "restoring the instructions of the MCP server `paged` fixes 1 of 1" in ran.comment
    assert ran.target["blame"]["lines"] == ["Never look."]
    assert ran.target["blame"]["places"] == [{"file": "instructions.txt", "line": 3}]


@pytest.mark.parametrize("is_released", [False, True])
def test_annotations_are_a_change_unless_the_baseline_could_not_hold_them(project, is_released):
    project.setup(tools=[FIND | {"annotations": None}]).baseline()
    if is_released:
        stored = json.loads((project.folder / "toolcall-baseline.json").read_text())
        del stored["targets"]["bot"]["rules"]
        project.write("toolcall-baseline.json", stored)
    changes = project.setup(tools=[FIND]).run().target["changes"]
    expected = [] if is_released else ["the annotations of `find`"]
    assert [change["summary"] for change in changes] == expected


def test_run_tools_needs_a_server(project):
    ran = project.setup(target={"run_tools": ["find"]}).run()
    assert ran.code == 2
    assert "take `tools` from an MCP server" in ran.output


def test_an_invalid_call_does_not_run_though_only_selection_is_graded(project):
    case = two_steps("p", {"tool": "find"}, grade="selection")
    ran = serve(project, [case], then_done(lambda _: call("find", {"id": 1})), ["find"]).run()
    assert calls_run(project) == []
    assert results_sent(project) == ["Error: The arguments do not fit the tool's schema."]
    assert "A call to `find` did not run" in ran.comment


def test_a_tool_that_worked_and_now_fails_is_red_even_in_a_case_of_one_step(project):
    serve(project, None, right, ["find"], max_drop="100%", confirm=0).baseline()
    project.write("fault.txt", "bad")
    ran = project.run()
    assert (ran.code, ran.rules) == (1, ["app_fault"])
    assert "`find` worked in the baseline, and now" in ran.comment


def test_a_tool_that_always_failed_is_no_regression(project):
    project.write("fault.txt", "bad")
    assert serve(project, None, right, ["find"], confirm=0).baseline().run().code == 0


def test_a_result_that_breaks_its_output_schema_is_red(project):
    serve(project, None, right, ["find"], confirm=0)
    project.write("served.json", [WIPE, FIND | {"outputSchema": obj({"id": TEXT})}])
    ran = project.run()
    assert ran.code == 1 and "breaks its output schema" in ran.comment


OLDER = """
import json, sys
print("settings loaded", flush=True)
info = {"protocolVersion": "2024-11-05", "capabilities": {}}
info["serverInfo"] = {"name": "s", "version": "1"}
results = {"initialize": info, "tools/list": {"tools": json.load(open("served.json"))}}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = results[message["method"]]
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""


def test_an_older_server_starts_and_its_stray_line_is_named(project):
    project.write("older.py", OLDER)
    serve(project, None, right, server={"mcp": [sys.executable, "older.py"]})
    assert project.cli("baseline", "--tools-only").code == 0
    ran = project.cli("diff")
    assert ran.code == 0 and "a line that is no message: settings loaded" in ran.comment


class Guarded(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.send_error(401)


def test_a_401_says_that_it_is_one(project):
    with HTTPServer(("127.0.0.1", 0), Guarded) as guarded:
        threading.Thread(target=guarded.serve_forever, daemon=True).start()
        server = {"mcp": f"http://127.0.0.1:{guarded.server_port}/mcp"}
        ran = serve(project, None, right, server=server).run()
        guarded.shutdown()
    assert ran.code == 3 and "HTTP 401" in ran.output and "api_key_env" in ran.output


SSE_ONLY = """
import socket, sys, uvicorn
from mcp.server.mcpserver import MCPServer
server = MCPServer("s")
@server.tool()
def find(id: str) -> str:
    return id
config = uvicorn.Config(server.sse_app(), log_level="error")
uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
"""


def test_a_server_that_speaks_only_sse_is_read(project):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        number = listener.fileno()
        child = subprocess.Popen([sys.executable, "-c", SSE_ONLY, str(number)], pass_fds=[number])
        try:
            server = {"mcp": f"http://127.0.0.1:{listener.getsockname()[1]}/sse"}
            ran = serve(project, None, right, ["find"], server=server).run()
        finally:
            child.kill()
            child.wait()
    assert ran.code == 0, ran.output


def test_a_password_in_an_address_that_the_server_gets_stays_from_the_model(project, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://shop:long-password@db/shop")
    project.write("fault.txt", "long-password")
    serve(project, [two_steps("p")], then_done(right), ["find"], SERVER | {"env": ["DATABASE_URL"]})
    assert project.run().code == 0
    assert results_sent(project) == ["real [secret]"]
