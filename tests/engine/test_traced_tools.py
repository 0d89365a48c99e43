import json

import pytest

from support import FIND, lookups, tool, wrong_on


@pytest.mark.parametrize("protocol", ["openai-chat", "anthropic", "gemini"])
def test_tools_beyond_the_limit_of_a_body_leave_each_request_readable(project, protocol):
    large = [tool(f"t{n}", {}) | {"description": "ada@corp.example " * 600} for n in range(30)]
    target = {"protocol": protocol}
    project.setup(lookups(3), wrong_on(1), target, tools=[FIND, *large], temperatures=[0])
    ran = project.run()
    trials = json.loads(ran.file("trace.json"))["trials"]
    requests = {trial["case"]: trial["exchanges"][0]["request"] for trial in trials}
    assert "A-1" in json.dumps(requests["c1"]) and '"t29"' in json.dumps(requests["c1"]["tools"])
    shown, note = requests["c0"]["tools"]
    assert '"find"' in json.dumps(shown) and "trial 1 of c1" in note
    assert "ada@" not in ran.everything


def test_a_short_list_of_tools_is_traced_as_it_was_sent(project):
    ran = project.setup(lookups(2), temperatures=[0]).run("--concurrency", 1)
    traced = [t["exchanges"][0]["request"] for t in json.loads(ran.file("trace.json"))["trials"]]
    assert traced == [request.body for request in project.model.requests]
