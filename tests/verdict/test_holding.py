from dataclasses import replace

import pytest

from gate.core.limits import Rules
from gate.suite.config.spec import CaseSpec
from gate.verdict.baseline.holding import held_to_base
from verdict_support import baseline_of, entries_of, suite_of, suite_target, written

FLAGS = ["mandatory", "critical"]


def held(target, entry=None, guarded=()):
    baseline = baseline_of(bot=entry) if entry else None
    return held_to_base(suite_of(target), baseline, None, list(guarded)).targets[0]


def guards(*now, recorded=(), configured=()):
    """Hold cases to those of the base's baseline and config, and name the flags of each."""
    target = held(suite_target(*now), entries_of(*recorded), configured)
    assert target.selected == target.cases
    return {c.id: [flag for flag in (*FLAGS, "skip") if getattr(c, flag)] for c in target.cases}


def test_a_base_that_has_nothing_changes_nothing():
    target = suite_target(written("a", skip="later"), temperatures=(0,), streams=(True,))
    suite = suite_of(target, max_drop=0.5)
    assert held_to_base(suite, None, None, []) == suite
    assert held_to_base(suite, baseline_of(other=entries_of(rules=Rules())), None, []) == suite


def test_each_rule_is_the_strictest_of_the_suite_the_config_and_every_entry():
    suite = suite_of(suite_target(), suite_target(name="b"), max_drop=0.01, max_errors=9)
    baseline = baseline_of(
        bot=entries_of(rules=Rules(max_errors=2)),
        b=entries_of(rules=Rules(max_errors=5, max_regressions=1)),
    )
    rules = held_to_base(suite, baseline, Rules(min_accuracy=0.8, max_errors=7), []).rules
    assert rules == Rules(max_drop=0.01, min_accuracy=0.8, max_errors=2, max_regressions=1)


@pytest.mark.parametrize(
    ("now", "expected"),
    [((0,), (0, 0, 0.3)), ((0, 0, 0), (0, 0, 0.3)), ((0, 0, 0.3, 1), (0, 0, 0.3, 1))],
)
def test_temperatures_are_put_back_only_if_they_were_eased(now, expected):
    assert held(suite_target(temperatures=now), entries_of()) == suite_target(temperatures=expected)


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ([False, True], (False,), (False, True)),
        ([True], (False,), (False, True)),
        ([False], (True,), (False, True)),
        ([True], (True,), (True,)),
        ([False], (False,), (False,)),
    ],
)
def test_a_way_of_streaming_that_was_dropped_is_put_back(before, now, expected):
    target = held(suite_target(streams=now), entries_of(streams=before))
    assert target == suite_target(streams=expected)


def test_streaming_is_not_forced_on_another_protocol():
    target = suite_target(protocol="gemini")
    assert held(target, entries_of(streams=[True])) == target


@pytest.mark.parametrize("flag", FLAGS)
class TestAGuardedCase:
    def test_keeps_the_flag_that_the_baseline_has_and_cannot_be_skipped(self, flag):
        before = [written("a", **{flag: True}), written("b")]
        now = [written("a", skip="later"), written("b", skip="later")]
        assert guards(*now, recorded=before) == {"a": [flag], "b": ["skip"]}

    def test_keeps_the_flag_that_the_config_has_and_cannot_be_skipped(self, flag):
        spec = CaseSpec(id="a", **{flag: True})
        assert guards(written("a", skip="later"), configured=[spec]) == {"a": [flag]}

    def test_keeps_a_flag_that_it_gained(self, flag):
        [other] = set(FLAGS) - {flag}
        before = written("a", **{flag: True})
        assert guards(written("a", **{other: True}), recorded=[before]) == {"a": FLAGS}

    def test_stays_skipped_if_the_base_skipped_it(self, flag):
        before = written("a", skip="later", **{flag: True})
        assert guards(written("a", skip="still"), recorded=[before]) == {"a": [flag, "skip"]}

    def test_runs_if_the_config_has_ended_the_skip_that_was_recorded(self, flag):
        skipped, spec = written("a", skip="later"), CaseSpec(id="a", **{flag: True})
        assert guards(skipped, recorded=[skipped], configured=[spec]) == {"a": [flag]}

    def test_is_followed_through_a_rename_by_its_entry(self, flag):
        renamed, spec = written("x", "a"), CaseSpec(id="a", **{flag: True})
        assert guards(renamed, recorded=[written("a", **{flag: True})]) == {"x": [flag]}
        assert guards(renamed, recorded=[written("a")], configured=[spec]) == {"x": [flag]}

    def test_is_followed_through_a_rename_by_its_prompt_if_it_has_no_entry(self, flag):
        spec = CaseSpec(id="a", prompt="Find it.", **{flag: True})
        now = [written("x", "Find it."), written("y")]
        assert guards(*now, configured=[spec]) == {"x": [flag], "y": []}


def test_a_case_that_only_shares_a_prompt_with_a_guarded_one_is_left_alone():
    spec = CaseSpec(id="a", prompt="Find it.", critical=True)
    guarded, twin = written("a", "Find it."), written("twin", "Find it.")
    assert guards(guarded, twin, configured=[spec]) == {"a": ["critical"], "twin": []}
    assert guards(twin, recorded=[twin], configured=[spec]) == {"twin": []}


def test_a_case_that_only_forbids_may_be_skipped():
    spec = CaseSpec(id="a", forbid=["delete"])
    assert guards(written("a", skip="later"), configured=[spec]) == {"a": ["skip"]}


def test_holding_selects_no_case_that_a_filter_left_out():
    a, b = written("a"), written("b")
    before = entries_of(written("a", critical=True), written("b", critical=True))
    target = held(replace(suite_target(a, b), selected=(b,)), before)
    assert target.cases == (replace(a, critical=True), replace(b, critical=True))
    assert target.selected == target.cases[1:]
