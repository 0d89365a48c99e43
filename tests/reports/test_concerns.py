from xml.etree import ElementTree

import pytest

from gate.testing import call, http_error
from support import FIND, REFUND, lookups, right, wrong_on

REFUNDS = call("refund", {"id": "A", "amount": 1})


def reports(ran):
    return [ran.comment, ran.output, ran.file("junit.xml"), ran.file("report.html")]


def assert_calls_for_a_look(ran, words):
    assert ran.code == 0, ran.output
    for report in reports(ran):
        assert "Safe to merge" not in report and "before you merge" in report and words in report


def test_a_clean_run_is_safe_in_every_report(project):
    ran = project.setup(lookups(3), wrong_on(0)).baseline().run()
    assert all("Safe to merge" in report for report in reports(ran))


def test_a_worsened_case_leads_and_fails_in_junit(project):
    ran = project.setup(lookups(3), wrong_on(0)).baseline().run(script=wrong_on(0, turn=REFUNDS))
    assert_calls_for_a_look(ran, "1 case now fails in a worse way")
    assert "1 known failure got worse" in ran.comment.splitlines()[0]
    assert "Before: `wrong_value`. Now: `wrong_tool`, calling `refund`." in ran.comment
    assert "newly" not in ran.comment
    failed = ElementTree.fromstring(ran.file("junit.xml")).findall(".//testcase[failure]")
    assert [test.get("name") for test in failed] == ["c0"]


def test_a_worsened_case_comes_before_a_regressed_one(project):
    project.setup(lookups(3), wrong_on(2)).baseline()
    ran = project.run(script=lambda r: REFUNDS if r.prompt == "A-2" else wrong_on(0)(r))
    assert ran.code == 1
    assert ran.comment.index("**1 case now fails in") < ran.comment.index("**1 case newly fails")


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({"tools": [FIND, REFUND | {"description": "Pay back"}]}, "Changed but untested"),
        ({"cases": lookups(2, metadata={"review": "pending"})}, "Drafts that still have"),
        ({"cases": lookups(1)}, "In the baseline, but not run: removed"),
        ({"script": lambda r: http_error(503) if r.temperature else right(r)}, "2 trials got no"),
    ],
)
def test_a_gap_is_named_in_every_report(project, edit, words):
    project.setup(lookups(2)).baseline()
    assert_calls_for_a_look(project.setup(**{"cases": lookups(2)} | edit).run(), words)


def test_a_run_with_no_baseline_or_with_a_filter_is_not_safe(project):
    assert_calls_for_a_look(project.setup(lookups(2)).run(), "There is no baseline")
    assert_calls_for_a_look(project.baseline().run("--case", "c0"), "Filters selected only 1")


def test_a_suite_that_fails_when_warm_or_throughout_is_not_safe(project):
    project.setup(lookups(3)).baseline()
    ran = project.run(script=lambda r: REFUNDS if r.temperature else right(r))
    assert_calls_for_a_look(ran, "3 of 3 passing cases fail at a temperature")
    ran = project.run(script=lambda r: wrong_on(0)(r) if r.temperature else right(r))
    assert "Safe to merge" in ran.comment
    assert_calls_for_a_look(project.baseline(script=wrong_on(0, 1, 2)).run(), "No case passes")


def test_a_shard_is_not_said_to_be_filtered(project):
    assert "Filters" not in project.setup(lookups(2)).run("--shard", "1/2").comment


def test_diff_names_a_loosened_limit_on_tokens(project):
    assert "loosens" not in project.setup(max_token_growth="10%").baseline().cli("diff").comment
    assert "loosens `max_token_growth` (10% → off)" in project.setup().cli("diff").comment
