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
