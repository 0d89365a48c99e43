import json
import re

import pytest

from gate.protocols.vendors import PROTOCOLS
from gate.system.loopback import Handler
from gate.testing import call, calls, http_error
from wire_replies import delta, sse, tc


def sound(request):
    if request.results:
        return request.results[0]
    written = request.prompt.partition("exactly: ")[2].splitlines()[0].split(" and ")
    return calls(*(call(request.tools[0], arguments) for arguments in written))


def probe(project, script, *flags):
    return project.cli(
        "probe", "--model", "m", "--base-url", project.model.url, *flags, script=script
    )


def failing(ran):
    return [name for name, case in ran.cases.items() if case["status"] == "fail"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_sound_endpoint_passes_with_no_dataset(project, protocol):
    ran = probe(project, sound, "--protocol", protocol)
    assert (ran.code, len(ran.cases)) == (0, 7) and "7 probes passed" in ran.comment
    traced = json.loads(ran.file("trace.json"))["trials"]
    assert len(traced) == 7 and sum(len(trial["exchanges"]) for trial in traced) == 8


@pytest.mark.parametrize(
    ("old", "new"), [(": 1,", ": 1.0,"), (": 1,", ": true,"), ("true", "1"), ("2.5", '"2.5"')]
)
def test_types_are_held_strictly(project, old, new):
    def bent(request):
        turn = sound(request)
        return (
            call("ship", turn.calls[0].arguments.replace(old, new))
            if "ship" in request.tools
            else turn
        )

    ran = probe(project, bent)
    assert (ran.code, failing(ran)) == (1, ["nested", "nested-stream"])


@pytest.mark.parametrize("ending", [[delta("tool_calls")], [delta("odd"), "data: [DONE]"]])
def test_a_stream_needs_its_terminator_and_a_legal_ending(project, ending):
    turn = sse(tc('{"text": "ping"}', "echo", id="a"), *ending)
    assert probe(project, [turn], "--case", "echo-stream").kinds == ["protocol_error"]


def test_an_ignored_result_fails_and_the_sentinel_is_new_each_time(project):
    for _ in range(2):
        assert failing(probe(project, lambda r: "ping" if r.results else sound(r))) == [
            "round-trip"
        ]
    assert len({r.results[0] for r in project.model.requests if r.results}) == 2


def test_a_model_that_refuses_forcing_is_asked_without_it(project):
    refusal = http_error(400, {"error": {"message": "tool_choice is not supported"}})
    ran = probe(project, lambda r: sound(r) if r.body["tool_choice"] == "auto" else refusal)
    assert ran.code == 0 and "without forcing" in ran.comment


@pytest.mark.parametrize(("status", "code"), [(400, 1), (500, 1), (503, 3)])
def test_an_error_page_is_the_wrong_shape_unless_it_is_an_outage(
    project, monkeypatch, status, code
):
    respond_json = Handler.respond_json

    def page_for_a_bad_request(handler, given, value):
        if given == 400:
            handler.respond(status, b"<html>")
        else:
            respond_json(handler, given, value)

    monkeypatch.setattr(Handler, "respond_json", page_for_a_bad_request)
    assert probe(project, sound).code == code


def test_retries_stay_within_a_dozen_requests(project):
    ran = probe(project, lambda _: http_error(503, headers={"retry-after": "0"}))
    assert (ran.code, len(project.model.requests)) == (3, 12) and not re.search("fail", ran.comment)


def test_probes_obey_max_requests(project):
    ran = project.setup(script=sound, max_requests=3).cli("probe")
    assert (ran.code, len(project.model.requests)) == (3, 3) and "max_requests" in ran.output


def test_probes_obey_the_configs_concurrency(project):
    targets = {name: {"base_url": project.model.url, "model": name} for name in "ab"}
    project.setup(script=sound, targets=targets, concurrency=1).cli("probe")
    models = [request.body["model"] for request in project.model.requests]
    assert models == sorted(models) and set(models) == {"a", "b"}
