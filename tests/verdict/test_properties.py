import copy
import random
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from gate.core.baseline import BaselineCase, BaselineTarget
from gate.core.judgement import CaseResult, Judgement, TargetResult
from gate.core.limits import Rules
from gate.core.trials import Trial
from gate.verdict.judge import judge
from verdict_support import case, recorded, target, trial

STATUSES = st.lists(st.sampled_from(["pass", "fail", "error"]), min_size=2, max_size=2)


@given(st.lists(st.tuples(st.integers(0, 2), STATUSES), min_size=1, max_size=25), st.randoms())
def test_the_order_of_cases_never_changes_a_verdict(rows, rng):
    before = BaselineTarget({str(n): BaselineCase(passes, 2) for n, (passes, _) in enumerate(rows)})
    cases = [
        CaseResult(str(n), trials=[Trial(0, True, status) for status in statuses])
        for n, (_, statuses) in enumerate(rows)
    ]
    one = Judgement(targets=[TargetResult("t", cases=cases, baseline=before)])
    other = copy.deepcopy(one)
    rng.shuffle(other.targets[0].cases)
    one = judge(one)
    other = judge(other)
    assert (one.verdict, one.targets[0].compared) == (other.verdict, other.targets[0].compared)
    if all("fail" not in statuses for _, statuses in rows):
        assert one.verdict != "fail"
    if ["error", "error"] in [statuses for _, statuses in rows]:
        assert one.verdict != "pass"


def random_run(rng):
    """A run whose trials are mostly right, with rules near what it scores."""

    def letters(number):
        return "".join(rng.choices("PFE", [30, 3, 1], k=number))

    with_fresh, its_cases = rng.random() < 0.4, []
    for n in range(rng.randint(1, 8)):
        guards = {rng.choice(["mandatory", "critical"]): rng.random() < 0.15}
        fresh = letters(rng.choice([2, 4])) if with_fresh else ""
        its_cases.append(case(str(n), letters(2), warm=letters(1), fresh=fresh, **guards))
    for each in (each for one in its_cases for each in one.trials):
        each.no_call = each.status == "fail"
        each.tally.right_tools = int(each.status == "pass")
    baseline = recorded(**{each.id: rng.choice(["PP", "PP", "PF", "FF"]) for each in its_cases})
    for known in baseline.cases.values():
        known.tally.right_tools = known.passes
    rules = Rules(
        max_drop=rng.choice([0, 0.05, 0.2]),
        min_accuracy=rng.choice([None, 0.8]),
        max_regressions=rng.choice([None, 0]),
        metric_drops=rng.choice([{}, {"tool_selection": 0.05}]),
    )
    return Judgement(targets=[target(its_cases, baseline)], rules=rules)


def test_a_worse_or_lost_answer_never_makes_a_run_green():
    rng, tried = random.Random(12), Counter()
    for _ in range(1200):
        results = random_run(rng)
        results = judge(results)
        for _ in range(4):  # each step starts from the one before, so that losses add up
            before = results.verdict
            trials = rng.choice(results.targets[0].cases).trials
            index = rng.randrange(len(trials))
            old = trials[index]
            letter = rng.choice("FE") if old.status == "pass" else "E"
            place = {"scored": old.scored, "confirming": old.confirming, "round": old.round}
            trials[index] = trial(letter, no_call=letter == "F", **place)
            results = judge(results)
            tried[before] += 1
            assert before == "pass" or results.verdict != "pass", results
    assert min(tried[verdict] for verdict in ("pass", "fail", "inconclusive")) > 300
