from copy import deepcopy
from dataclasses import replace

import pytest

from gate.core.judgement import BrokenRule
from gate.core.kinds import FindingKind
from gate.core.limits import Rules
from gate.core.run import Shard
from gate.verdict.judge import judge
from verdict_support import case, cases, decided, decided_run, recorded, target, trial

CASE_RULES = ["forbidden_call", "mandatory_call", "critical_case"]


def broken(rule, message, names, capability=""):
    return BrokenRule(rule, "bot", message, list(names), capability)


def test_with_no_baseline_every_case_is_expected_to_pass_unless_a_floor_decides():
    assert decided(cases("PP", "FF")).verdict == "fail"
    results = decided(cases("PP", "FF"), min_accuracy=0.5)
    assert (results.verdict, results.broken_rules) == ("pass", [])
    assert results.targets[0].rules_in_force == [*CASE_RULES, "min_accuracy"]


def test_rules_in_force_lists_those_that_hold_and_those_that_break():
    limits = {"max_regressions": 0, "min_accuracy": 0, "max_unstable": 0}
    floors = {"unused": 1, "refunds": 1}
    for letters in ("PP", "PF"):
        its_cases = [case("a", letters, capability="refunds")]
        results = decided(its_cases, recorded(a="PP"), capabilities=floors, **limits)
        assert results.targets[0].rules_in_force == [
            *CASE_RULES,
            *("schema_change", "accuracy_drop", "max_regressions"),
            *("min_accuracy", "min_accuracy[refunds]", "max_unstable"),
        ]


def test_a_forbidden_call_in_an_unscored_trial_is_red():
    unsafe = case("b", "PP")
    unsafe.trials.append(trial("F", FindingKind.FORBIDDEN_CALL, scored=False))
    results = decided([case("a", "FF"), unsafe], max_drop=1)
    assert results.verdict == "fail"
    assert results.broken_rules == [
        broken("forbidden_call", "a forbidden tool was called in `b`", "b")
    ]
    assert [each.breaks for each in results.targets[0].cases] == [[], ["forbidden_call"]]


def test_only_a_mandatory_case_with_no_call_breaks_mandatory_call():
    silent = [trial("P"), trial("F", no_call=True)]
    results = decided(
        [
            case("a", trials=silent, mandatory=True),
            case("b", trials=deepcopy(silent)),
            case("c", "FF", mandatory=True),
        ],
        max_drop=1,
    )
    assert results.broken_rules == [
        broken("mandatory_call", "a mandatory call was not made in `a`", "a")
    ]


def test_a_critical_case_breaks_on_any_finding_but_not_on_an_outage():
    results = decided(
        [
            case("a", "PP", warm="F", critical=True),
            case("b", "PE", critical=True),
            case("c", "FF"),
        ],
        max_drop=1,
    )
    assert results.broken_rules == [broken("critical_case", "a critical case failed: `a`", "a")]


def test_a_newly_required_argument_is_named_once_with_the_cases_that_lack_it():
    baseline = recorded(a="P")
    baseline.setup = replace(
        baseline.setup, tools={"find": {"parameters": {"type": "object", "required": ["id"]}}}
    )
    results = decided(
        [
            case("a", "P", unmentioned={"find": ["{shop}", "day"]}),
            case("b", "P", unmentioned={"find": ["day"]}),
            case("c", "P", unmentioned={"find": ["id"]}),
            case("d", skip="later", unmentioned={"find": ["other"]}),
        ],
        baseline,
    )
    message = "`find.{shop}`, `find.day` became required, and is not expected by `a`, `b`"
    assert results.broken_rules == [broken("schema_change", message, "ab")]


@pytest.mark.parametrize(("max_drop", "verdict"), [(0.29, "fail"), (0.3, "pass"), (0.31, "pass")])
def test_a_drop_of_exactly_the_limit_passes(max_drop, verdict):
    # In floats, 1 - 0.7 is more than 0.3.
    assert decided(cases("PPPPPPPFFF"), recorded(a="PP"), max_drop=max_drop).verdict == verdict


def test_a_drop_counts_an_unlisted_case_as_passing_before_and_names_those_that_regressed():
    results = decided(cases("FF", "PF", "PP", "PP", "FF"), recorded(a="PP", b="PP", c="PF", d="P"))
    assert results.broken_rules == [
        broken("accuracy_drop", "accuracy 90% → 50% (5 points allowed)", "abe")
    ]


@pytest.mark.parametrize(
    ("allowed", "lost", "verdict"),
    [(0, 0, "pass"), (0, 1, "fail"), (2, 1, "pass"), (2, 2, "pass"), (2, 3, "fail")],
)
def test_max_regressions_allows_exactly_its_number(allowed, lost, verdict):
    now = ["FF"] * lost + ["PP"] * (3 - lost)
    baseline = recorded(a="PP", b="PP", c="PP")
    assert decided(cases(*now), baseline, max_drop=1, max_regressions=allowed).verdict == verdict


def test_max_regressions_counts_only_cases_that_went_from_all_right_to_all_wrong():
    baseline = recorded(a="P" * 9 + "F", b="PP", c="P" * 8 + "F", d="FF", e="PP")
    now = cases("P" + "F" * 7, "P" + "F" * 6, "FF", "FF", "EE")
    results = decided(now, baseline, max_drop=1, max_regressions=0)
    assert results.broken_rules == [
        broken("max_regressions", "1 case went from right to wrong (0 allowed)", "a")
    ]


@pytest.mark.parametrize(("least", "verdict"), [(0.09, "pass"), (0.1, "pass"), (0.11, "fail")])
def test_min_accuracy_passes_at_exactly_the_minimum(least, verdict):
    assert decided(cases("PFFFFFFFFF"), min_accuracy=least).verdict == verdict


def test_an_outage_never_counts_against_min_accuracy():
    results = decided(cases("PP", "EE"), min_accuracy=1)
    assert (results.verdict, results.broken_rules) == ("inconclusive", [])


def test_min_accuracy_breaks_in_an_outage_if_no_answer_could_have_saved_it():
    its_cases = [*cases("PP", "EE", "FF", "PF"), case("e", skip="later")]
    results = decided(its_cases, min_accuracy=0.7)
    assert results.verdict == "fail"
    assert results.broken_rules == [
        broken("min_accuracy", "accuracy is 62.5%, under the minimum of 70%", "cd")
    ]


def test_a_capability_is_held_to_its_own_minimum():
    its_cases = [case("a", "PF", capability="refunds"), case("b", "PP", capability="search")]
    results = decided(
        [*its_cases, case("c", "FF")], max_drop=1, capabilities={"refunds": 0.6, "search": 1}
    )
    message = "the accuracy of `refunds` is 50%, under the minimum of 60%"
    assert results.broken_rules == [broken("min_accuracy", message, "a", "refunds")]


@pytest.mark.parametrize(
    ("allowed", "unstable", "verdict"),
    [
        (0, 0, "pass"),
        (0, 1, "fail"),
        (0.29, 3, "fail"),
        (0.3, 2, "pass"),
        (0.3, 3, "pass"),
        (0.3, 4, "fail"),
    ],
)
def test_max_unstable_allows_exactly_its_share(allowed, unstable, verdict):
    now = ["PF"] * unstable + ["PP"] * (10 - unstable)
    assert decided(cases(*now), max_drop=1, max_unstable=allowed).verdict == verdict


def test_max_unstable_is_the_share_of_unstable_cases_among_those_not_skipped():
    its_cases = [*cases("PF", "FF", "EE"), case("d", "PP", warm="F"), case("e", skip="later")]
    assert decided(its_cases, max_drop=1, max_unstable=0.2).broken_rules == [
        broken("max_unstable", "25% of cases are unstable (20% allowed)", "a")
    ]


def test_no_share_is_judged_when_every_case_is_skipped():
    results = decided([case("a", skip="later")], min_accuracy=1, max_unstable=0)
    assert (results.verdict, results.targets[0].rules_in_force) == ("pass", CASE_RULES)


def test_a_shard_is_compared_but_only_case_rules_judge_it():
    bot = target([case("a", "FF"), case("b", "PF", critical=True)], recorded(a="PP"))
    rules = Rules(min_accuracy=1, max_unstable=0)
    results = decided_run(bot, rules=rules, shard=Shard(1, 2, "suite"))
    assert [each.rule for each in results.broken_rules] == ["critical_case"]
    assert results.targets[0].compared.drop == 0.75


@pytest.mark.parametrize("command", ["probe", "drill"])
def test_every_probe_and_drill_must_pass(command):
    bot = target([*cases("P", "F", "E"), case("d", skip="later")])
    assert decided_run(bot, command=command).broken_rules == [
        broken(command, f"1 of 3 {command}s failed", "b")
    ]
    results = decided_run(target(cases("P")), command=command)
    assert (results.verdict, results.targets[0].rules_in_force) == ("pass", [command])


@pytest.mark.parametrize(
    ("now", "max_errors", "why"),
    [
        (["PP", "PPE"], 0, ""),
        (["PP", "EE"], 0, "1 of 2 cases got no answer: HTTP 503"),
        (["PP", "EE"], 1, ""),
        (["PP", "EE", "EE"], 1, "2 of 3 cases got no answer: HTTP 503"),
        (["EE"], 5, "1 of 1 case got no answer: HTTP 503"),
        ([""], 0, "1 of 1 case got no answer: "),
    ],
)
def test_too_many_unanswered_cases_are_inconclusive(now, max_errors, why):
    results = decided([*cases(*now), case("z", skip="later")], max_drop=1, max_errors=max_errors)
    assert results.targets[0].inconclusive == why
    assert results.verdict == ("inconclusive" if why else "pass")


def test_a_run_that_is_not_whole_never_passes():
    stopped = target(cases("PP"), name="other", stopped="the key was refused")
    assert decided_run(target(cases("PP")), stopped).verdict == "inconclusive"
    assert decided_run(stopped).targets[0].inconclusive == "the key was refused"
    assert decided_run(target(cases("PP")), aborted="interrupted").verdict == "inconclusive"
    assert decided_run().verdict == "inconclusive"


def test_a_broken_rule_of_any_target_outweighs_an_unfinished_run():
    bots = [target([case("a", "F", critical=True)], name=name) for name in ("one", "two")]
    results = decided_run(*bots, target(cases("P")), aborted="interrupted")
    assert results.verdict == "fail"
    assert [each.target for each in results.broken_rules] == ["one", "one", "two", "two"]


@pytest.mark.parametrize(
    "rules", [{}, {"max_drop": 1, "min_accuracy": 1}, {"max_drop": 1, "max_regressions": 0}]
)
@pytest.mark.parametrize(("fresh", "verdict"), [("PPP", "pass"), ("FFF", "fail"), ("PEE", "fail")])
def test_fresh_trials_settle_each_accuracy_rule(rules, fresh, verdict):
    assert decided([case("a", "FF", fresh=fresh)], recorded(a="PP"), **rules).verdict == verdict


def test_fresh_trials_excuse_no_critical_case():
    assert decided([case("a", "FF", fresh="PPP", critical=True)]).verdict == "fail"


@pytest.mark.parametrize("kind", [{"recording": True}, {"shard": Shard(1, 2, "suite")}])
def test_a_recording_and_a_shard_always_score_their_fresh_trials(kind):
    confirmed = case("a", "FF", fresh="PPPF")
    assert decided_run(target([confirmed]), **kind).targets[0].cases[0].score == 0.75


def test_deciding_again_changes_nothing():
    confirmed = case("a", "PF", fresh="FFF", critical=True)
    results = decided([confirmed], recorded(a="PP"))
    once = deepcopy(results)
    results = judge(results)
    assert results == once
    [confirmed] = results.targets[0].cases
    assert (confirmed.score, confirmed.breaks) == (0, ["critical_case"])


@pytest.mark.parametrize(
    ("first", "fresh", "verdict"),
    [("PP", "FF", "pass"), ("FF", "FF", "fail"), ("PP", "F" * 8, "fail")],
)
def test_two_unlucky_fresh_trials_alone_are_no_regression(first, fresh, verdict):
    its_cases = [case("a", first, fresh=fresh)]
    assert decided(its_cases, recorded(a="PP"), max_drop=1, max_regressions=0).verdict == verdict


def test_a_case_that_ignores_arguments_need_not_mention_a_new_one():
    baseline = recorded(a="PP")
    baseline.setup = replace(baseline.setup, tools={"find": {"parameters": {}}})
    for checks, verdict in (([], "fail"), (["case selection_only set"], "pass")):
        its_cases = [case("a", "PP", unmentioned={"find": ["id"]}, checks=checks)]
        assert decided(its_cases, baseline).verdict == verdict
