from gate.core.baseline import BaselineTarget
from gate.core.judgement import CaseResult, Change, Judgement, Metrics, TargetResult
from gate.core.run import Blame
from gate.reports.formats.comment import render
from gate.reports.report import summarise
from gate.testing import call


def test_failures_with_one_cause_are_grouped(project):
    cases = [{"id": f"r{n}", "prompt": str(n), "expect": {"tool": "refund"}} for n in range(3)]
    project.setup(cases, lambda r: call("refund", {"id": "A", "amount": 1})).baseline()
    ran = project.run(script=lambda r: call("refund", {"id": "A", "amount": r.prompt}))
    assert ran.comment.splitlines()[0] == (
        "### ❌ Tool calls regressed: accuracy 100% → 0% (5 points allowed)"
    )
    assert (
        "3 cases newly fail, all the same way:** `amount: expected integer, got string`"
        in ran.comment
    )
    assert "`toolcall-gate run --case r0`" in ran.comment


def test_guilty_lines_stand_alone():
    diff = "+Be brief.\n-Use tools.\n+Never call tools."
    blame = Blame("edit", ["system"], "The prompt", diff=diff, lines=["Never call tools."])
    changes = [Change("system", "the system prompt", diff)]
    target = TargetResult("t", metrics=Metrics(0), blame=blame, changes=changes)
    comment = render(summarise(Judgement(verdict="fail", targets=[target])))
    assert "+ Never call tools." in comment and "Be brief" not in comment


def test_a_renamed_case_is_listed_as_renamed():
    case = CaseResult("after", status="pass", change="unchanged", renamed_from="before")
    target = TargetResult("t", metrics=Metrics(1), cases=[case], baseline=BaselineTarget({}))
    assert "renamed `before → after`" in render(
        summarise(Judgement(verdict="pass", targets=[target]))
    )
