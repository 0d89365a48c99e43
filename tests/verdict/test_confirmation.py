import pytest

from gate.core.results import BaselineCase, Rules, Shard, Trial
from gate.verdict.confirmation import doubtful, fresh_trials, score_by
from gate.verdict.statistics import interval
from verdict_support import case, cases, decided, decided_run, recorded, target, trial


def to_confirm(results):
    return [each.id for each in doubtful(results, results.targets[0])]


def test_a_red_run_confirms_the_cases_that_moved_either_way():
    baseline = recorded(a="PP", b="PP", c="FF", d="FF", e="PP")
    now = cases("FF", "PP", "FF", "PP", "EE", "FF", "PP")
    assert to_confirm(decided(now, baseline, confirm=3, min_accuracy=1)) == ["a", "d", "f"]


def test_a_case_that_is_not_stable_is_confirmed_though_its_score_is_as_usual():
    its_cases = [*cases("FF", "PF"), case("c", "PP", warm="F")]
    results = decided(its_cases, recorded(a="PP", b="PF", c="PP"), confirm=3)
    assert to_confirm(results) == ["a", "b", "c"]


def test_nothing_is_confirmed_unless_asked_for():
    assert to_confirm(decided(cases("FF"), recorded(a="PP"))) == []


def test_nothing_is_confirmed_unless_this_target_breaks_an_accuracy_rule():
    critical = target([case("a", "PF", critical=True)])
    dropped = target(cases("FF"), recorded(a="PP"), name="other")
    assert to_confirm(decided_run(critical, dropped, rules=Rules(confirm=3))) == []


def test_a_shard_confirms_with_no_broken_rule():
    bot = target(cases("FF", "PP"))
    assert to_confirm(decided_run(bot, rules=Rules(confirm=3), shard=Shard(1, 2, "s"))) == ["a"]


def test_a_recording_confirms_every_answered_case_with_a_finding():
    its_cases = [*cases("FF", "PP"), case("c", "PP", warm="F"), case("d", "EE", warm="F")]
    bot = target(its_cases, recorded(a="FF", b="FF"))
    assert to_confirm(decided_run(bot, rules=Rules(confirm=3), recording=True)) == ["a", "c"]


def test_fresh_trials_take_the_scored_temperature_and_each_way_in_turn():
    trials = [
        trial("P", temperature=0.9, scored=False),
        trial("F", temperature=0.2, stream=True),
        trial("P", temperature=0.2),
    ]
    assert fresh_trials(case("a", trials=trials), 3) == [
        Trial(0.2, scored=False, stream=stream, confirming=True) for stream in (False, True, False)
    ]
    assert fresh_trials(case("a", "F"), 1) == [Trial(0, scored=False, confirming=True)]


@pytest.mark.parametrize(
    ("fresh", "used"), [("P", True), ("PFE", True), ("PE", False), ("PPEEE", False), ("", False)]
)
def test_fresh_trials_are_scored_only_if_most_were_answered(fresh, used):
    confirmed = case("a", "F", warm="F", fresh=fresh)
    assert score_by(target([confirmed, case("b", "P")]), fresh=True) is used
    first, warm, *others = confirmed.trials
    assert (first.scored, first.set_aside) == (not used, used)
    assert (warm.scored, warm.set_aside) == (False, False)
    assert [each.scored for each in others] == [used] * len(fresh)


def test_the_first_trials_can_be_scored_again():
    bot = target([case("a", "FF", warm="F", fresh="PP")])
    score_by(bot, fresh=True)
    assert score_by(bot, fresh=False) is False
    assert bot.cases == [case("a", "FF", warm="F", fresh="PP")]


@pytest.mark.parametrize(
    ("before", "now", "bounds"),
    [
        # The pooled share is 0.5, so the margin is 1.96 * sqrt(0.25 * 2 / 50) = 0.196.
        ([(30, 50)], [(20, 50)], [-0.396, -0.004]),
        # 1.96 * sqrt(0.4 * 0.6 * (1 / 10 + 1 / 15)) = 0.392 about a change of -1/3.
        ([(6, 10)], [(4, 15)], [-1 / 3 - 0.392, -1 / 3 + 0.392]),
        # Two noisy cases and two sure ones: sqrt(2) times the margin, over four cases.
        (
            [(30, 50), (30, 50), (2, 2), (0, 2)],
            [(20, 50), (20, 50), (2, 2), (0, 2)],
            [-0.1 - 0.049 * 2**0.5, -0.1 + 0.049 * 2**0.5],
        ),
        ([(2, 2)], [(2, 2)], [0, 0]),
        ([(2, 2)], [(0, 2)], [-1, -0.02]),
        ([(0, 2)], [(2, 2)], [0.02, 1]),
    ],
)
def test_the_interval_has_95_percent_bounds_within_what_is_possible(before, now, bounds):
    old, new = ([BaselineCase(*counts) for counts in side] for side in (before, now))
    assert interval(old, new) == pytest.approx(bounds)
