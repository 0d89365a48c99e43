from dataclasses import replace
from xml.etree import ElementTree

import pytest

from gate.core.judgement import BrokenRule, Judgement, TargetResult, ToolChange, ToolTokens
from gate.core.kinds import ChangeKind
from gate.core.trials import Trace
from gate.reports import spending
from gate.reports.formats import comment, junit, page, terminal
from gate.reports.report import summarise
from support import FIND, REFUND, lookups

BREAKING = ToolChange("pay", ChangeKind.BREAKING, "to", "`pay.to` was removed")
ADDITIVE = ToolChange("list", ChangeKind.ADDITIVE, "", "`list` was added")
WORDING = ToolChange("find", ChangeKind.WORDING, "", "`find` has its `description` changed")


def diff_of(*changes, flags=()):
    target = TargetResult(
        "new.json", tool_changes=list(changes), rules_in_force=["breaking_change"]
    )
    target = replace(target, tool_tokens=ToolTokens(3, 1200, 1000, {"pay": 700}, {"list": 200}))
    results = Judgement(verdict="pass", command="diff", targets=[target], flags=list(flags))
    if any(change.kind == ChangeKind.BREAKING for change in changes):
        broken = [BrokenRule("breaking_change", target.name, changes[0].summary)]
        return replace(results, verdict="fail", broken_rules=broken)
    return results


def texts(results):
    log = "\n".join(line for line, _ in terminal.render(summarise(results)))
    return [
        comment.render(summarise(results)),
        log,
        "".join(page.render(summarise(results), Trace())).split("</style>")[1],
    ]


def outcomes(xml):
    tests = ElementTree.fromstring(xml).iter("testcase")
    return {test.get("name"): test.find("failure") is None for test in tests}


def test_a_run_that_only_warns_is_not_safe_to_merge(project):
    project.setup(lookups(2)).baseline()
    ran = project.setup(lookups(2), tools=[FIND]).run()
    assert ran.code == 0
    for report in (ran.comment, ran.output, ran.file("report.html"), ran.file("junit.xml")):
        assert "Safe to merge" not in report and "was removed" in report
    assert "1 tool change is breaking" in ran.comment.splitlines()[0]
    assert "record it: `toolcall-gate baseline" in ran.comment


@pytest.mark.parametrize(
    ("rule", "setting", "tools"),
    [
        ("breaking_change", {"breaking_changes": "fail"}, [FIND]),
        (
            "max_token_growth",
            {"max_token_growth": "10%"},
            [FIND, REFUND | {"description": "x " * 99}],
        ),
    ],
)
def test_a_rule_about_tools_is_no_regression_and_a_baseline_accepts_it(
    project, rule, setting, tools
):
    project.setup(lookups(2), **setting).baseline()
    ran = project.setup(lookups(2), tools=tools, **setting).run()
    assert ran.code == 1, ran.output
    assert "Tool calls" not in ran.comment and "record it: `toolcall-gate baseline" in ran.comment
    assert [name for name, passed in outcomes(ran.file("junit.xml")).items() if not passed] == [
        rule
    ]
    assert ran.comment.count("Tool list: an estimated") == (rule == "max_token_growth")
    again = project.baseline().run()
    assert again.code == 0 and "Tool list" not in again.comment and "Tool list" in again.output


def test_a_diff_groups_its_changes_and_says_nothing_of_trials():
    results = diff_of(BREAKING, ADDITIVE, WORDING)
    for report in texts(results):
        places = [report.index(f"1 {kind} change") for kind in ChangeKind]
        assert places == sorted(places) and "up 20% from 1,000" in report
        assert not any(word in report.lower() for word in ("trial", "accuracy", "regressed"))
    expected = {"pay": False, "list": True, "find": True, "breaking_change": False}
    assert outcomes(junit.render(summarise(results))) == expected


def test_only_a_diff_against_a_baseline_offers_a_new_one():
    of_baseline = replace(diff_of(BREAKING), has_baseline=True)
    assert "toolcall-gate baseline" in comment.render(summarise(of_baseline))
    of_files = comment.render(summarise(diff_of(BREAKING, flags=["old.json", "new.json"])))
    assert "baseline" not in of_files and "toolcall-gate diff old.json new.json" in of_files


def test_a_green_diff_claims_only_what_it_checked():
    for report in texts(diff_of(WORDING)):
        assert "no model was asked" in report and "new wording" in report and "Safe" not in report
    assert all("No tool changed" in report for report in texts(diff_of()))
    assert outcomes(junit.render(summarise(diff_of()))) == {
        "no tool changed": True,
        "breaking_change": True,
    }


def test_a_diff_that_compared_nothing_does_not_say_that_nothing_changed():
    results = diff_of()
    results.targets[0].rules_in_force.clear()
    for report in (*texts(results), junit.render(summarise(results))):
        assert "tool changed" not in report and "nothing was compared" in report.lower()


def test_many_changes_are_bounded_but_the_page_has_them_all():
    changes = [
        ToolChange(f"t{n}", ChangeKind.BREAKING, "", f"`t{n}` is <b>gone") for n in range(900)
    ]
    markdown, log, html = texts(diff_of(*changes))
    assert len(markdown) < 5000 and len(log.splitlines()) < 30 and "900 breaking changes" in log
    assert "t899" in html and "<b>gone" not in html and " <b>gone" not in markdown


@pytest.mark.parametrize(
    ("total", "words"), [(3500, "up 250% from"), (500, "down 50% from"), (1000, "as before")]
)
def test_growth_is_worded(total, words):
    assert words in spending.size(ToolTokens(2, total, 1000))
