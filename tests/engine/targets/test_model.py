import json
import os
import signal
import socket
import ssl
import subprocess
import threading

import pytest
import trustme

from gate.system import network
from gate.system.loopback import LoopbackServer
from gate.testing import drop, hang, http_error
from support import CLI, finds, lookups, right

ONE = {"expect": finds("p")}


def after(*first):
    turns = list(first)
    return lambda request: turns.pop(0) if turns else right(request)


@pytest.mark.parametrize("failure", [http_error(503), http_error(200, "<html>"), drop(), hang()])
def test_a_passing_failure_is_retried(project, failure):
    project.setup(script=after(failure), target={"retries": 1, "timeout": 0.5}, temperatures=[0])
    ran = project.run()
    assert (ran.code, ran.trial["status"], ran.trial["requests"]) == (0, "pass", 2)


def test_retry_after_is_obeyed(project, monkeypatch):
    waits, wait = [], threading.Event.wait

    def note(event, seconds=None):
        return waits.append(seconds) if seconds == 37 else wait(event, seconds)

    monkeypatch.setattr(threading.Event, "wait", note)
    script = after(http_error(429, headers={"Retry-After": "37"}))
    assert project.setup(script=script, target={"retries": 1}).run().code == 0
    assert waits == [37]


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (http_error(401), "name a key's variable"),
        (http_error(404), "check `model`"),
        (http_error(429, {"error": {"type": "insufficient_quota"}}), "add credit"),
        (http_error(429, headers={"retry-after": "3600"}), "3600 s"),
        (http_error(307, headers={"location": "/elsewhere"}), "redirects are refused"),
        (http_error(400), "check `params`"),
    ],
)
def test_a_hopeless_target_stops_within_a_few_requests(project, failure, words):
    ran = project.setup(lookups(50), lambda _: failure, {"retries": 4}).run("--concurrency", 2)
    assert (ran.code, ran.rules) == (3, [])
    assert len(project.model.requests) <= 12 and words in ran.comment.splitlines()[1]


def test_a_dead_endpoint_is_inconclusive(project, monkeypatch):
    monkeypatch.setenv("TOOLCALL_GATE_IN_CONTAINER", "1")
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{held.getsockname()[1]}"
        ran = project.setup(lookups(50), target={"base_url": address}).run()
    assert ran.code == 3 and "the Action's own container" in ran.output


def test_a_model_that_rejects_temperature_still_runs_and_every_report_says_so(project):
    refusal = http_error(400, {"error": {"message": "`temperature` is deprecated"}})
    ran = project.setup(script=lambda r: right(r) if r.temperature is None else refusal).run()
    assert (ran.code, ran.target["sampling"], len(ran.cases["c0"]["trials"])) == (0, "rejected", 3)
    for report in (ran.output, ran.comment, ran.file("junit.xml")):
        assert "rejects `temperature`" in report


def test_a_worker_keeps_one_connection(project, monkeypatch):
    accepted, accept = [], LoopbackServer.get_request
    monkeypatch.setattr(LoopbackServer, "get_request", lambda s: accepted.append(1) or accept(s))
    project.setup(lookups(20)).run("--concurrency", 2)
    assert len(accepted) <= 2 and len(project.model.requests) == 60


def test_a_proxy_is_used_unless_no_proxy_names_the_host(project, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", project.model.origin)
    project.setup(target={"base_url": project.model.url}).run()
    assert project.model.requests[-1].path.startswith("http://")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    project.run()
    assert project.model.requests[-1].path.startswith("/v1")


def test_a_custom_authority_is_trusted_only_when_named(project, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    accept = LoopbackServer.get_request

    def accept_tls(server):
        connection, address = accept(server)
        return context.wrap_socket(connection, server_side=True), address

    monkeypatch.setattr(LoopbackServer, "get_request", accept_tls)
    project.setup(target={"base_url": project.model.url.replace("http", "https")})
    assert "SSL_CERT_FILE" in project.run().output
    monkeypatch.setenv("SSL_CERT_FILE", str(project.write("ca.pem", authority.cert_pem.bytes())))
    network.ssl_context.cache_clear()
    assert project.run().code == 0


@pytest.mark.parametrize(
    ("number", "command"), [(signal.SIGINT, "run"), (signal.SIGTERM, "baseline")]
)
def test_a_signal_keeps_the_answers_and_the_baseline(project, number, command):
    project.setup(lookups(3)).baseline()
    before, stuck = (project.folder / "toolcall-baseline.json").read_bytes(), threading.Event()
    project.model.play(lambda r: right(r) if r.prompt == "A-0" else stuck.set() or hang())
    with subprocess.Popen([*CLI, command, "--concurrency", "1"], stdout=subprocess.DEVNULL) as gate:
        assert stuck.wait(60)
        os.kill(gate.pid, number)
        assert gate.wait(60) == 3
    results = json.loads((project.folder / "toolcall-gate-report/results.json").read_text())
    assert [c["status"] for c in results["targets"][0]["cases"]] == ["pass", "error", "error"]
    assert (project.folder / "toolcall-baseline.json").read_bytes() == before
