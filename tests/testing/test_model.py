import json
import subprocess
import sys

import httpx
import pytest

from gate import testing
from gate.testing import ModelError, ScriptedModel, call, drop, hang, http_error, text
from support import CLI

HELLO = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]


def test_the_in_process_client_plays_each_kind_of_turn(scripted_model):
    model = scripted_model(
        [call("find", "{broken"), "Hi", http_error(429), drop(), hang(), text("x").after(60)]
    )
    assert model.complete(HELLO)["tool_calls"][0]["function"]["arguments"] == "{broken"
    assert model.complete(HELLO, temperature=0)["content"] == "Hi"
    for error in (ModelError, ConnectionError, TimeoutError, TimeoutError):
        with pytest.raises(error):
            model.complete(HELLO, timeout=0.01)
    assert [(r.system, r.prompt) for r in model.requests] == [("Be brief.", "Hello")] * 6


def test_running_out_is_loud_even_if_the_agent_swallows_it():
    with (
        pytest.raises(AssertionError, match="no reply left for request 1"),
        ScriptedModel() as model,
    ):
        httpx.post(f"{model.url}/chat/completions", json={"messages": HELLO})


def test_the_fixture_fails_the_test_that_ran_out(project):
    source = """
def test_it(scripted_model):
    try: scripted_model([]).complete([])
    except Exception: pass
"""
    project.write("test_user.py", source)
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True)
    assert done.stdout.splitlines()[-1].startswith("1 failed in") and "no reply left" in done.stdout


def test_mock_serves_a_script_and_says_if_it_ran_out(project):
    project.write("s.yaml", [{"tool": "find", "arguments": {"id": "A"}}, {"status": 503}, "Bye"])
    with subprocess.Popen([*CLI, "mock", "s.yaml"], stdout=subprocess.PIPE, text=True) as mock:
        try:
            url = mock.stdout.readline().strip()
            replies = [
                httpx.post(f"{url}/chat/completions", json={"messages": HELLO}) for _ in range(4)
            ]
            assert httpx.get(f"{url}/requests").json() == [{"messages": HELLO}] * 4
        finally:
            mock.terminate()
    assert [reply.status_code for reply in replies] == [200, 503, 200, 400] and mock.returncode == 1
    assert "find" in json.dumps(replies[0].json())


@pytest.mark.parametrize("reply", [{"txet": "a"}, {"text": "a", "hang": True}, {"delay": 1}])
def test_a_bad_script_names_its_line(project, reply):
    project.write("s.yaml", ["fine", reply])
    ran = project.cli("mock", "s.yaml")
    assert ran.code == 2 and "s.yaml:2" in ran.output


def test_the_public_names():
    promised = (
        "ChatClient ModelError Received ScriptedModel Turn "
        "assert_calls call calls drop hang http_error text"
    )
    assert all(hasattr(testing, name) for name in promised.split())
    assert sorted(testing.__all__) == promised.split()
