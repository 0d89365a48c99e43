from collections import Counter

import pytest

from gate.core.judgement import CaseResult, Judgement, TargetResult
from gate.core.kinds import FindingKind
from gate.core.run import ExpectedTools
from gate.core.trials import Finding, MadeCall, Trace, Trial
from gate.reports import confusion
from gate.reports.confusion import NO_CALL, Pair
from gate.reports.formats import page
from gate.reports.report import summarise
from gate.testing import call, text
from support import tool

NAMES = ["issues", "pulls", "users", "repos", "search_code"]
TOOLS = [tool(name, {}) for name in NAMES]
CASES = [{"id": f"on-{name}", "prompt": name, "expect": {"tool": name}} for name in NAMES]


def case_of(ways, calls, *findings, name="c"):
    status = "fail" if findings else "pass"
    trial = Trial(0, True, status, findings=list(findings))
    trial.calls = [MadeCall(called, "{}", step) for called, step in calls]
    return CaseResult(name, status=status, expected_tools=ways, trials=[trial])


def wrong(called, expected, step=1):
    return Finding(FindingKind.WRONG_TOOL, "wrong", step, tool=called, expected=expected)


def test_a_tool_that_takes_cases_is_one_block_in_every_report(project):
    project.setup(CASES, lambda request: call(request.prompt, {}), tools=TOOLS).baseline()
    ran = project.run(script=lambda request: call("search_code", {}))
    for report in (ran.comment, ran.output):
        assert report.count("`search_code` took 4 cases from 4 tools") == 1
        assert all(f"`{name}` (`on-{name}`)" in report for name in NAMES[:4])
    assert ran.comment.count("```diff") == 1
    html = ran.file("report.html")
    assert "<code>search_code</code> took 4 cases from 4 tools" in html
    assert 'title="expected users, got search_code">1<' in html and "20% <small>1/5" in html


def test_a_reply_in_text_is_a_missed_call(project):
    ran = project.setup(CASES[:1], lambda request: text("No."), tools=TOOLS).run()
    assert 'title="expected issues, got no call">1<' in ran.file("report.html")
    assert " took " not in ran.comment


def test_an_optional_call_is_never_missed_and_a_glob_is(project):
    calls = [{"tool": "users", "optional": True}, {"tool": "search_*"}]
    cases = [{"id": "c", "prompt": "Look", "expect": {"calls": calls}}]
    html = project.setup(cases, lambda request: text("No."), tools=TOOLS).run().file("report.html")
    assert "expected search_*, got no call" in html and "expected users, got" not in html


@pytest.mark.parametrize(
    ("case", "pairs"),
    [
        # Wrong arguments are no confusion, and the call that never got its turn is not missed.
        (
            case_of(
                [ExpectedTools(1, ["a", "b"])], [("a", 1)], Finding(FindingKind.WRONG_VALUE, "")
            ),
            [("a", "a")],
        ),
        (case_of([ExpectedTools(1, ["a"]), ExpectedTools(1, ["b"])], [("b", 1)]), [("b", "b")]),
        (
            case_of([ExpectedTools(1, ["get_*"], ["x"])], [("allowed", 1), ("get_a", 1)]),
            [("get_a", "get_a")],
        ),
        (
            case_of(
                [ExpectedTools(1)], [("a", 1)], Finding(FindingKind.UNEXPECTED_CALL, "", tool="a")
            ),
            [(NO_CALL, "a")],
        ),
        (
            case_of(
                [ExpectedTools(1, ["a"])],
                [("rm", 1)],
                Finding(FindingKind.FORBIDDEN_CALL, "", tool="rm"),
            ),
            [("a", "rm")],
        ),
        (
            case_of(
                [ExpectedTools(n, [name]) for n, name in enumerate("abc", 1)],
                [("a", 1), ("x", 2)],
                wrong("x", "b", 2),
            ),
            [("a", "a"), ("b", "x")],
        ),
        (case_of([], [("x", 1)], wrong("x", "a")), []),  # older results
    ],
)
def test_the_pairs_of_a_case(case, pairs):
    assert confusion.pairs_of(case) == pairs


def test_precision_and_recall():
    counts = Counter({Pair("a", "a"): 3, Pair("b", "a"): 1, Pair("a", NO_CALL): 2})
    found = [(score.tool, score.precision, score.recall) for score in confusion.scores(counts)]
    assert found == [("a", 0.75, 0.6), ("b", None, 0)]


def test_the_matrix_keeps_the_commonest_mistakes_and_counts_the_rest():
    counts = Counter({Pair(f"t{n}", "greedy"): n for n in range(1, 150)})
    counts[Pair("fine", "fine")] = 500
    matrix = confusion.matrix(counts)
    assert len(matrix.columns) == confusion.MOST_IN_MATRIX and matrix.columns[0] == "greedy"
    assert "t149" in matrix.rows and "fine" not in matrix.columns
    assert sum(matrix.count(row, "greedy") for row in matrix.rows) + matrix.left_out == sum(
        range(150)
    )


def test_the_page_puts_failures_first_and_folds_the_passes():
    ways = [ExpectedTools(1, ["a"])]
    cases = [case_of(ways, [("a", 1)], name=f"good{n}") for n in range(999)]
    cases.append(case_of(ways, [("<b>x", 1)], wrong("<b>x", "a"), name="bad"))
    results = Judgement(verdict="pass", targets=[TargetResult("t", cases=cases)])
    before, after = "".join(page.render(summarise(results), Trace())).split(
        "<details><summary>999 passed"
    )
    assert "<b>bad</b>" in before and "good" not in before and "good998" in after
    assert "<b>x" not in before
