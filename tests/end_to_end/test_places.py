import json
import sys
from xml.etree import ElementTree

import pytest

from gate.github.step import annotations
from gate.reports.report import summarise
from gate.storage import store
from gate.system.files import Files
from gate.testing import call, text
from support import FIND, REFUND, ROOT, lookups, right, tool

REFUNDS = {"id": "back", "prompt": "back", "expect": {"tool": "refund"}}
AFTER = "after `transfer_to_billing`"


def model(request):
    if "refund" in request.tools:
        return call("refund", {"id": "A-1"})
    return call("transfer_to_billing") if request.prompt == "back" else right(request)


def shop(project, script=model):
    project.write("shop.py", (ROOT / "tests" / "shop_app.py").read_text())
    app = {"command": [sys.executable, "-S", "shop.py", "{{prompt}}"]}
    target = {"base_url": project.model.url, "app": app, "run_tools": ["transfer_to_*"]}
    config = {"targets": {"bot": target}, "cases": [*lookups(1), REFUNDS], "temperatures": [0]}
    project.write("toolcall-gate.yaml", config)
    return project.baseline(script=script)


def edit(project, old, new, name="shop.py"):
    source = (project.folder / name).read_text()
    project.write(name, source.replace(old, new, 1))
    return {"file": name, "line": source[: source.index(old)].count("\n") + 1}


def places(ran):
    return {change["summary"]: change["place"] for change in ran.target["changes"]}


def annotated(project, ran):
    results = store.read_results(ran.out / "results.json", Files())
    return "\n".join(annotations(summarise(results), project.folder))


def test_every_report_points_at_an_apps_edits_and_merged_shards_keep_them(project):
    shop(project)
    find = edit(project, "Find an order.", "Find it, or write to ann@example.com.")
    expected = {
        "the description of `find`": find,
        "the system prompt": edit(project, "\\nBe brief.", ""),
        f"the system prompt {AFTER}": edit(project, "Ask for nothing.", "Ask why."),
        "the schema of `wipe`": edit(project, 'all."', 'all.", why={"type": "string"}'),
    }
    ran = project.run()
    assert places(ran) == expected
    for report in (ran.comment, ran.output, ran.file("report.html")):
        assert f"shop.py:{find['line']}" in report
    assert f"::notice file=shop.py,line={find['line']}," in annotated(project, ran)
    for index in (1, 2):
        project.run("--shard", f"{index}/2", "--out", f"part{index}")
    assert places(project.cli("report", "part1", "part2")) == expected


def test_a_tool_behind_a_hand_off_is_listed_when_added_or_removed(project):
    shop(project)
    place = edit(project, "[REFUND]", '[REFUND, tool("credit", "Give credit.")]')
    assert places(project.run()) == {f"the tool `credit` {AFTER}, added": place}
    project.baseline()
    edit(project, ', tool("credit", "Give credit.")', "")
    assert places(project.run()) == {f"the tool `credit` {AFTER}, removed": None}
    assert places(project.run("--case", "c0")) == {}
    assert places(project.baseline().run()) == {}


def test_a_plain_target_gets_places_and_results_without_them_still_open(project):
    project.write("prompt.md", "Help.\nBe brief.\n")
    project.write("tools.yaml", [FIND, REFUND])
    project.setup(tools="tools.yaml", system_file="prompt.md").baseline()
    last = len((project.folder / "tools.yaml").read_text().splitlines())
    project.write("tools.yaml", [FIND, REFUND, tool("wipe", {})])
    expected = {
        "the system prompt": edit(project, "brief", "kind", "prompt.md"),
        "the description of `find`": edit(project, "ion: find", "ion: Seek.", "tools.yaml"),
        "the tool `wipe`, added": {"file": "tools.yaml", "line": last + 1},
    }
    ran = project.run()
    assert places(ran) == expected
    for change in ran.target["changes"]:
        del change["place"]
    project.write("old.json", json.dumps(ran.results))
    assert places(project.cli("report", "old.json")) == dict.fromkeys(expected)


@pytest.mark.parametrize("before", [text("No."), call("wipe")])
def test_a_known_failure_that_becomes_a_crash_is_worse_and_shown_as_masked_text(project, before):
    shop(project, lambda request: before if request.prompt == "A-0" else model(request))
    crash = 'if prompt == "A-0": sys.exit("<b>ann@example.com\\x1b[0m\\n::error::boom")'
    edit(project, "# MORE", crash)
    ran = project.run()
    assert (ran.kinds, ran.cases["c0"]["change"]) == (["app_crashed"], "worsened")
    notes, page = annotated(project, ran), ran.file("report.html")
    assert "ann@example.com" not in ran.everything + notes
    assert "app: ::error::boom" in ElementTree.fromstring(ran.file("junit.xml")).findtext(
        ".//failure"
    )
    assert "app: &lt;b&gt;" in page
    assert "app: ::error::boom" in notes
    assert "\n::error::boom" not in notes
