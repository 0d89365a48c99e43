import pytest

from gate.core.baseline import Spending
from gate.core.judgement import CaseResult, Compared, Metrics, TargetResult
from gate.core.run import Blame
from gate.core.trials import Trial
from gate.reports.spending import spent


@pytest.mark.parametrize(
    ("before", "line"),
    [
        (None, "100 tokens a trial · 100 ms median"),
        (Spending(102, 0, 120), "100 tokens a trial · 100 ms median"),
        (Spending(90, 0, 200), "90 → 100 tokens a trial · 200 → 100 ms median"),
    ],
)
def test_only_a_real_move_over_the_same_cases_gets_an_arrow(before, line):
    now = Spending(100, 0, 100)
    compared = Compared(1, Metrics(), Metrics(), 0, spending_before=before, spending_now=now)
    assert spent(TargetResult("t", spending=now, compared=compared)) == f"0 requests · {line}"


def test_the_requests_of_blame_count():
    cases = [CaseResult("c", trials=[Trial(0, True, requests=3)])]
    blame = Blame("edit", [], requests=4)
    target = TargetResult("t", spending=Spending(), cases=cases, blame=blame)
    assert spent(target).startswith("7 requests (4 for blame)")


def test_prices_are_dropped_for_another_model(project):
    project.setup(target={"prices": {"input": 1, "output": 1}})
    same = project.run("--model", "m")
    assert same.target["cost"] and "`prices` are for" not in same.output
    other = project.run("--model", "other")
    assert not other.target.get("cost") and "`prices` are for `m`" in other.output
