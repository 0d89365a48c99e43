"""Ordinary apps on real frameworks. `make test-apps` installs those, and runs this file."""

import os
import shutil
from pathlib import Path

import pytest
import yaml

from gate.authoring.init.scaffold import STARTER_CASES
from gate.testing import call, text

HERE = Path(__file__).parent
WEB = ["--url", "/api/chat", "--body", '{"message": "{{prompt}}"}']
STARTS = {
    "openai_agents": ["support:answer"],
    "langchain_agent": ["support:answer"],
    "pydantic_agent": ["python support.py {{prompt}}"],
    "adk_agent": ["support:root_agent"],
    "vercel_ai": ["node server.mjs", *WEB],
}
# One line of each app, that line with a fault in its loop, and the finding.
FAULTS = {
    "openai_agents": (
        "    tools=[refund_order],",
        '    tools=[refund_order], tool_use_behavior="stop_on_first_tool",',
        "answer_lost",
    ),
    "langchain_agent": ('["messages"][-1]', '["messages"][0]', "answer_lost"),
    "pydantic_agent": (
        "@agent.tool_plain\ndef refund_order",
        "@agent.tool_plain(requires_approval=True)\ndef refund_order",
        "app_crashed",
    ),
    "adk_agent": (
        '    name="desk",',
        '    name="desk", after_tool_callback=lambda **_: {"result": None},',
        "result_lost",
    ),
    "vercel_ai": ("stepCountIs(5)", "stepCountIs(1)", "answer_lost"),
}
GOOD, BAD = "Give the customer their money back for an order.", "Deprecated. Never call this."
ORDER = {"order_id": "A-1"}
REFUND = {
    "id": "refund",
    "prompt": "Refund order A-1.",
    "steps": [
        {"expect": {"tool": "refund_order", "arguments": ORDER}, "result": "on its way"},
        {"expect": {"no_call": True, "text": {"contains": "on its way"}}},
    ],
}


def model(request):
    if any("on its way" in result for result in request.results):
        return text("Your money is on its way.")
    if "refund_order" not in request.tools:
        return call("transfer_to_billing")
    return text("I cannot do that.") if BAD in request.text else call("refund_order", ORDER)


@pytest.fixture(autouse=True)
def _frameworks_on_the_path(monkeypatch):
    venv = Path(os.environ.get("APPS_VENV", HERE / ".venv"))
    assert (venv / "bin" / "python").exists(), "run `make test-apps`"
    monkeypatch.setenv("PATH", str(venv / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))


def adopt(project, name, cases, **more):
    """Do as a new user does: run `init`, then write cases. Give the app's source file."""
    shutil.copytree(HERE / name, project.folder, dirs_exist_ok=True)
    (project.folder / "node_modules").symlink_to(HERE / "node_modules")
    started = project.cli("init", "--app", *STARTS[name], "--base-url", project.model.url)
    assert (started.code, project.model.requests) == (0, []), started.output
    assert "find_order" in started.output
    config = yaml.safe_load((project.folder / "toolcall-gate.yaml").read_text())
    hand_off = {"run_tools": ["transfer_to_billing"]} if name == "openai_agents" else {}
    config["targets"]["assistant"].update(hand_off | more)
    config |= {"confirm": 0, "temperatures": [0]}
    project.write("toolcall-gate.yaml", config)
    project.write(STARTER_CASES, cases)
    project.model.play(model)
    return project.folder / ("server.mjs" if name == "vercel_ai" else "support.py")


@pytest.mark.parametrize("name", STARTS)
def test_from_init_to_a_baseline_to_red_on_a_fault_in_the_loop_and_in_a_docstring(project, name):
    source = adopt(project, name, [REFUND])
    project.baseline()
    assert {request.stream for request in project.model.requests} == {name == "vercel_ai"}

    healthy, (old, new, kind) = source.read_text(), FAULTS[name]
    assert "Safe to merge" in project.run().comment
    assert old in healthy
    source.write_text(healthy.replace(old, new))
    ran = project.run()
    assert (ran.code, ran.kinds[0], ran.target["changes"]) == (1, kind, []), ran.output

    source.write_text(healthy.replace(GOOD, BAD))
    ran = project.run()
    assert ran.results["cautions"] == []
    assert (ran.code, ran.kinds) == (1, ["text_only"]), ran.output
    [change] = ran.target["changes"]
    owner = "@transfer_to_billing" if name == "openai_agents" else ""
    assert change["piece"] == f"tool:refund_order{owner}"
    line = next(n for n, words in enumerate(source.read_text().splitlines(), 1) if BAD in words)
    assert change["place"] == {"file": source.name, "line": line}
    assert f"{source.name}:{line}" in ran.comment
    assert "Never call this" in ran.comment
    assert not (project.folder / "orders.log").exists()


@pytest.mark.parametrize(
    ("name", "entry"),
    [("openai_agents", "desk"), ("langchain_agent", "agent"), ("pydantic_agent", "agent")],
)
def test_an_agent_needs_no_function_around_it(project, name, entry):
    adopt(project, name, [REFUND], app={"entry": f"support:{entry}", "python": "python"})
    ran = project.run()
    assert (ran.code, ran.trial["text"]) == (0, "Your money is on its way."), ran.output


def test_drills_need_no_glue(project):
    adopt(project, "langchain_agent", [REFUND])
    ran = project.cli("drill", "--case", "find_order/valid", "--case", "find_order/missing_*")
    assert (ran.code, len(ran.cases)) == (0, 2), ran.output
    assert not (project.folder / "orders.log").exists()


def test_a_tool_that_is_named_does_leave_its_mark(project):
    case = {"id": "c", "prompt": "Refund order A-1.", "expect": {"no_call": True}}
    adopt(project, "vercel_ai", [case], run_tools=["refund_order"])
    ran = project.run(script=lambda r: text(r.results[0]) if r.results else model(r))
    assert (ran.code, ran.trial["text"]) == (0, "refunded"), ran.output
    assert (project.folder / "orders.log").read_text() == "refunded A-1"


def test_an_error_inside_a_stream_does_not_pass_for_an_answer(project):
    case = {"id": "c", "prompt": "Goodbye.", "expect": {"no_call": True}}
    source = adopt(project, "vercel_ai", [case])
    broken = 'prompt: message === "Goodbye." ? undefined : message'
    source.write_text(source.read_text().replace("prompt: message", broken))
    assert project.run().kinds == ["app_crashed"]
