import copy

from hypothesis import given
from hypothesis import strategies as st

from gate.core.results import BaselineCase, BaselineTarget, CaseResult, Results, TargetResult, Trial
from gate.verdict.rules import decide

STATUSES = st.lists(st.sampled_from(["pass", "fail", "error"]), min_size=2, max_size=2)


@given(st.lists(st.tuples(st.integers(0, 2), STATUSES), min_size=1, max_size=25), st.randoms())
def test_the_order_of_cases_never_changes_a_verdict(rows, random):
    before = BaselineTarget({str(n): BaselineCase(passes, 2) for n, (passes, _) in enumerate(rows)})
    cases = [
        CaseResult(str(n), trials=[Trial(0, True, status) for status in statuses])
        for n, (_, statuses) in enumerate(rows)
    ]
    one = Results(targets=[TargetResult("t", cases=cases, baseline=before)])
    other = copy.deepcopy(one)
    random.shuffle(other.targets[0].cases)
    decide(one)
    decide(other)
    assert (one.verdict, one.targets[0].compared) == (other.verdict, other.targets[0].compared)
    if all("fail" not in statuses for _, statuses in rows):
        assert one.verdict != "fail"
    if ["error", "error"] in [statuses for _, statuses in rows]:
        assert one.verdict != "pass"
