import pytest

from gate.core.trials import Tally
from gate.verdict.scores import at_its_worst, lost_trials, source_of_score
from verdict_support import case, cases, decided, recorded, trial


@pytest.mark.parametrize(
    ("scored", "warm", "fresh", "source"),
    [
        ("PE", "P", "", "first"),
        ("PE", "E", "", None),
        ("PE", "", "", None),
        ("E", "PP", "", None),
        ("", "", "", None),
        ("FF", "F", "PPE", "fresh"),
        ("FF", "F", "PE", "first"),
        ("FE", "E", "PP", None),
    ],
)
def test_most_trials_must_be_answered(scored, warm, fresh, source):
    assert source_of_score(case("a", scored, warm=warm, fresh=fresh)) == source


def test_each_way_of_streaming_must_be_answered():
    both = case("a", "PPP")
    both.trials.extend([trial("E", stream=True)])
    assert source_of_score(both) is None
    both.trials.extend([trial("P", stream=True)] * 2 + [trial("P", confirming=True, round=1)])
    assert source_of_score(both) == "first"


def test_a_lost_round_leaves_the_one_before_it_standing():
    confirmed = case("a", "FF", fresh="PP")
    confirmed.trials.extend([trial("E", confirming=True, round=2)] * 4)
    assert source_of_score(confirmed) == "fresh"


@pytest.mark.parametrize("guard", [{"mandatory": True}, {"critical": True}, {"forbid": ["x"]}])
@pytest.mark.parametrize(("scored", "warm"), [("EE", "E"), ("PP", "E")])
def test_max_errors_never_excuses_a_guarded_case(guard, scored, warm):
    results = decided([case("g", scored, warm=warm, **guard), *cases("PP")], max_errors=5)
    assert results.verdict == "inconclusive"
    assert "`g` lost a trial" in results.targets[0].inconclusive
    assert results.targets[0].inconclusive.endswith("HTTP 503")


@pytest.mark.parametrize(
    ("size", "max_errors", "verdict"), [(10, 0, "pass"), (9, 0, "inconclusive"), (9, 1, "pass")]
)
def test_a_green_may_not_depend_on_a_lost_trial(size, max_errors, verdict):
    its_cases = [case("lossy", "PE", warm="P"), *cases(*["PP"] * (size - 1))]
    baseline = recorded(**{each.id: "PP" for each in its_cases})
    results = decided(its_cases, baseline, max_errors=max_errors)
    assert (results.verdict, results.targets[0].cases[0].score) == (verdict, 1)
    assert ("`lossy` lost: HTTP 503" in results.targets[0].inconclusive) == (verdict != "pass")


def test_at_its_worst_a_lost_trial_fails_every_metric_and_agrees_with_no_answer():
    lossy = case("a", "PEF")
    passed, lost, failed = at_its_worst(lossy).trials
    assert (passed, failed) == (trial("P"), trial("F"))
    assert (lost.status, lost.signature, lost.tally) == ("fail", "lost", Tally(calls=1, required=1))
    assert list(lost_trials(lossy)) == [trial("E")]
