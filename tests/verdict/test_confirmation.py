import random
from collections import Counter
from copy import deepcopy
from dataclasses import replace

import pytest

from gate.core.judgement import Judgement
from gate.core.limits import Rules
from gate.core.run import Shard
from gate.verdict.confirmation import is_shallow, next_round
from gate.verdict.judge import judge
from verdict_support import case, recorded, target, trial

STEADY = "P" * 9


def suite(*first, size=30, before=STEADY, **fields):
    """A run in which the given cases had these first trials, and the rest passed them all."""
    letters = [*first, *["PPP"] * (size - len(first))]
    cases = [case(f"c{n}", each[:2], warm=each[2:]) for n, each in enumerate(letters)]
    baseline = recorded(**{each.id: before for each in cases}) if before else None
    fields.setdefault("rules", Rules(confirm="auto"))
    return Judgement(targets=[target(cases, baseline)], **fields)


def settle(run, answer):
    """Play every round. `answer` gives a letter for a case's id. Gives each round's size too."""
    sizes, kept = [], ("temperature", "scored", "stream", "confirming", "round")

    def played(each):
        fields = {name: getattr(each.trial, name) for name in kept}
        return replace(each, trial=trial(answer(each.case), **fields))

    while placed := next_round(run):
        sizes.append(len(placed))
        run = run.with_trials(map(played, placed))
    return sizes, judge(run)


def outcome(run, answer):
    sizes, judgement = settle(run, answer)
    return sizes, judgement.verdict


def failing(*ids):
    return lambda name: "F" if name in ids else "P"


def planned(results):
    return Counter(each.case for each in next_round(results))


def test_no_doubt_and_no_confirm_mean_no_fresh_trial():
    assert not planned(suite("PFP"))
    assert not planned(suite("FFF", "FFF", rules=Rules()))
    stopped = suite("FFF", "FFF")
    stopped.targets[0] = replace(stopped.targets[0], stopped="no key")
    assert not planned(stopped)


def test_a_round_covers_every_answered_case_and_the_noisy_ones_more():
    results = suite("FFF", "PFP", "EEE", "PPF", size=5)
    before = deepcopy(results)
    assert planned(results) == {"c0": 4, "c1": 4, "c3": 2, "c4": 2}
    assert results == before
    fresh = next_round(results)[0].trial
    assert (fresh.temperature, fresh.scored, fresh.confirming, fresh.round) == (0, True, True, 1)


def test_noise_is_cleared_and_no_first_trial_is_rewritten():
    results = suite("FFF", "FFF")
    first = deepcopy(results.targets[0].cases[0].trials)
    sizes, results = settle(results, failing())
    assert (sizes, results.verdict) == ([64], "pass")
    cleared = results.targets[0].cases[0]
    assert (cleared.trials[:3], cleared.score, cleared.first_score) == (first, 1, 0)


def test_a_clear_break_is_red_after_one_round():
    results = suite("FFF", "FFF", "FFF")
    assert outcome(results, failing("c0", "c1", "c2")) == ([66], "fail")


def test_rounds_grow_and_at_the_cap_the_fresh_estimate_decides():
    results = suite("FFF", size=20)  # exactly the allowed drop, so it is never clear
    results.targets[0].cases[1].trials[0] = trial("F")
    letters = iter("PF" * 100)
    results.targets[0].baseline.cases["c1"] = recorded(a="PF").cases["a"]
    sizes, results = settle(
        results, lambda name: next(letters) if name == "c1" else failing("c0")(name)
    )
    assert (sizes, results.verdict) == ([44, 44, 88, 176, 176], "pass")


def test_a_drop_spread_over_every_case_is_not_cleared_as_noise():
    rng, reds = random.Random(1), 0

    def answer(_=None):
        return "P" if rng.random() < 0.88 else "F"

    for _ in range(20):
        results = suite(*(answer() + answer() + answer() for _ in range(30)))
        _, results = settle(results, answer)
        reds += results.verdict == "fail"
    assert reds == 20


@pytest.mark.parametrize(("most", "noisy", "steady"), [(1, 1, 1), (3, 3, 3), (10, 10, 10)])
def test_a_number_caps_each_cases_fresh_trials(most, noisy, steady):
    results = suite("FFF", size=19, rules=Rules(confirm=most))
    _, results = settle(results, failing("c0"))
    extra = [len(each.trials) - 3 for each in results.targets[0].cases[:2]]
    assert (extra, results.verdict) == ([noisy, steady], "fail")


@pytest.mark.parametrize(("most", "ways"), [(1, []), (3, [False, True]), (9, [False, True] * 2)])
def test_both_ways_of_streaming_get_as_many_fresh_trials(most, ways):
    results = suite("PP", size=1, rules=Rules(confirm=most))
    results.targets[0].cases[0].trials.extend([trial("F", stream=True), trial("F", stream=True)])
    assert [each.trial.stream for each in next_round(results)] == ways


def test_an_outage_ends_the_rounds_and_neither_clears_nor_passes():
    red, doubtful = suite("FFF", "FFF"), suite("PFP", "PFP")
    assert outcome(red, lambda _: "E") == ([64], "fail")
    assert outcome(doubtful, lambda _: "E") == ([64], "inconclusive")


@pytest.mark.parametrize(("before", "trials"), [(STEADY, 8), ("PP", 20)])
def test_one_broken_case_in_a_hundred_is_confirmed_for_max_regressions(before, trials):
    rules = Rules(confirm="auto", max_regressions=0)
    broken = suite("FFF", size=100, before=before, rules=rules)
    unlucky = deepcopy(broken)
    _, broken = settle(broken, failing("c0"))
    _, unlucky = settle(unlucky, failing())
    assert [rule.rule for rule in broken.broken_rules] == ["max_regressions"]
    assert (len(broken.targets[0].cases[0].counted), unlucky.verdict) == (trials, "pass")


def test_a_baseline_deepens_every_case_and_a_flaky_one_most():
    results = suite("PFP", "FFF", "EEE", size=4, before=None, recording=True)
    _, results = settle(results, failing("c1"))
    cases = results.targets[0].cases
    assert [len(each.counted) for each in cases] == [39, 9, 0, 9]
    assert [each.stability for each in cases] == ["unstable", "stable", None, "stable"]


def test_a_shard_in_doubt_plays_one_fixed_round():
    shard = Shard(1, 2, "suite")
    assert settle(suite(size=8, shard=shard), failing())[0] == []
    assert settle(suite(size=7, shard=shard), failing())[0] == [7 * 8]
    assert settle(suite("FFF", size=8, shard=shard), failing("c0"))[0] == [16 + 7 * 8]
    lenient = Rules(confirm="auto", max_regressions=1)
    assert not planned(suite("FFF", size=100, rules=lenient))
    assert planned(suite("FFF", size=100, rules=lenient, shard=shard))


def test_a_baseline_is_shallow_when_most_cases_have_few_trials():
    assert is_shallow(target([], recorded(a="PP", b="P" * 7, c="P" * 8)))
    assert not is_shallow(target([], recorded(a="PP", c="P" * 8)))
    assert not is_shallow(target([]))
