import pytest

from support import FIND, finds

AGENT = """
def run(request):
    call = {"name": "find", "arguments": {"id": request.get("vars", {}).get("order")}}
    return {"text": "It is lost.", "calls": [call | MORE]}
"""


def run_agent(project, case, more):
    project.write("agent.py", AGENT.replace("MORE", repr(more)))
    target = {"protocol": "python", "entry": "agent:run", "runs_tools": True}
    cases = [{"id": "c", "prompt": "Where is it?", "vars": {"order": "A-7"}, **case}]
    config = {"targets": {"bot": target}, "tools": [FIND], "cases": cases, "temperatures": [0]}
    project.write("toolcall-gate.yaml", config)
    return project.run()


def test_an_agent_gets_the_cases_vars(project):
    assert run_agent(project, {"expect": finds("A-7")}, {}).trial["status"] == "pass"


@pytest.mark.parametrize("more", [{}, {"result": "its own result"}])
def test_a_report_shows_no_tool_result_that_the_agent_never_gave(project, more):
    steps = [{"expect": finds("A-7"), "result": "from the script"}, {"expect": finds("A-8")}]
    ran = run_agent(project, {"steps": steps}, more)
    assert ran.trial["status"] == "fail"
    assert "from the script" not in ran.everything
    assert ("its own result" in ran.comment) is bool(more)
