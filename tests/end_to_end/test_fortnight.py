"""Two weeks in the life of a suite, in a real git repository."""

import shlex
import subprocess

from gate.testing import call, text
from support import REFUND, TEXT, tool

CASES = """\
# Look-ups, as support staff write them.
cases:
""" + "".join(
    f"  - id: look-{n}  # from ticket {n}\n"
    f"    prompt: Where is order {n}?\n"
    f"    expect: {{tool: find, arguments: {{id: '{n}'}}}}\n"
    for n in range(6)
)
REFUNDS = "- {id: back, prompt: Refund 7, expect: {tool: refund, arguments: {amount: 7}}}\n"


def model(request):
    """It writes ids as the prompt says, and calls the look-up tool by whatever name it has."""
    number = "".join(filter(str.isdigit, request.prompt))
    if "Never look" in request.system:
        return text("I cannot say.")
    if request.prompt.startswith("Refund"):
        return call("refund", {"id": "x", "amount": int(number)})
    return call(request.tools[0], {"id": f"ORD-{number}" if "ORD-" in request.system else number})


def git(*words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, *words], check=True, capture_output=True)


def commit(message):
    git("add", "--all")
    git("commit", "--message", message)


def offer(project, name):
    look_up = tool(name, {"id": TEXT}, ["id"]) | {"description": "Look up an order."}
    project.write("tools.json", [look_up, REFUND])


def test_a_suite_still_bites_after_an_accept_a_rename_and_a_merge(project):
    def run():
        return project.run("--history", "history.jsonl")

    target = {"base_url": project.model.url, "model": "m"}
    config = {"tools": "tools.json", "system_file": "prompt.md", "dataset": "cases/*.yaml"}
    project.write("toolcall-gate.yaml", {"targets": {"bot": target}, **config})
    project.write("cases/orders.yaml", CASES)
    project.write("prompt.md", "Help.\n")
    project.write(".gitignore", "toolcall-gate-report\nhistory.jsonl\n")
    offer(project, "find")
    project.baseline(script=model)
    git("init", "--initial-branch", "main")
    commit("Start")
    assert run().code == 0

    # The format of ids changes on purpose, and the comment's own command accepts it.
    project.write("prompt.md", "Help.\nIds look like ORD-1.\n")
    ran = run()
    assert ran.code == 1
    offered = next(part for part in ran.comment.split("`") if part.startswith("toolcall-gate acc"))
    assert project.cli(*shlex.split(offered)[1:], "--yes").code == 0
    accepted = (project.folder / "cases/orders.yaml").read_text()
    assert accepted == CASES.replace("id: '", "id: 'ORD-")
    ran = run()
    assert (ran.code, ran.target["metrics"]["accuracy"], ran.target["changes"]) == (0, 1, [])
    commit("Change the format of ids")

    # One branch renames a tool, while another adds a case.
    git("switch", "--create", "rename")
    offer(project, "find_order")
    ran = project.run()
    assert ran.code == 1 and "outdated_case" in ran.rules
    assert project.cli("rename", "find", "find_order").code == 0
    commit("Rename find")
    git("switch", "main")
    project.write("cases/refunds.yaml", REFUNDS)
    project.baseline()
    commit("Test refunds")
    git("merge", "rename", "--no-edit")
    ran = run()
    assert (ran.code, ran.results["cautions"], ran.target["changes"]) == (0, [], [])
    assert {(case["change"], case["edited"]) for case in ran.cases.values()} == {
        ("unchanged", False)
    }

    project.write("prompt.md", "Help.\nIds look like ORD-1.\nNever look anything up.\n")
    ran = run()
    assert (ran.code, ran.rules) == (1, ["accuracy_drop"])
    assert [case["change"] for case in ran.cases.values()] == ["regressed"] * 7
    assert "look-0" in project.cli("history", "history.jsonl").output
