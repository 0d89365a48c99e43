from dataclasses import fields, replace

import pytest

from gate.core.limits import Rules, strictest
from gate.core.snapshot import Snapshot
from gate.verdict.baseline.holding import eased_temperatures, loosened_rules, thinned_trials

STRICT = Rules(0.01, 0.9, 0.1, 0, 0, "auto", {"a": 0.8}, {"completeness": 0.02}, "fail", 0.1)
LOOSE = Rules(0.5, 0.2, 0.3, 4, 2, 10, {"a": 0.1}, {"completeness": 0.3}, "warn", 0.5)


@pytest.mark.parametrize("name", [each.name for each in fields(Rules)])
def test_every_rule_has_a_stricter_side(name):
    for source in (LOOSE, replace(Rules(), max_errors=1)):
        loose = replace(STRICT, **{name: getattr(source, name)})
        assert strictest(STRICT, loose) == strictest(loose, STRICT) == STRICT
        assert len(loosened_rules(STRICT, loose)) == 1
        assert loosened_rules(loose, STRICT) == []


@pytest.mark.parametrize(
    ("before", "now", "how"),
    [
        ([0, 0, 0.3], [0, 0], "3 trials → 2"),
        ([0, 0, 0.3], [0, 0.3, 0.3], "2 scored trials → 1"),
        ([0, 0, 0.3], [0, 0, 0], "up to 0.3 → 0"),
        ([0.7, 0.7, 1], [0, 0, 1], "scored at 0.7 → 0"),
        ([0, 0, 0.3], [0, 0, 0.3, 1], ""),
        ([0, 0, 0.3], [None, None, None], ""),
        ([None, None], [0, 0], ""),
        ([0, 0, 0.3], [0, 0, 0.3], ""),
        ([0, 0.3, 0.3], [0, 0, 0.3], ""),
        ([0.3, 1], [0.5, 1], ""),
        ([0, 0.3], [0.3, 0], ""),
        ([0.5, 0.7, 0.7], [0, 1, 1], "scored at 0.5 → 0"),
        ([], [0], ""),
    ],
)
def test_fewer_or_cooler_trials_are_easier(before, now, how):
    assert eased_temperatures(before, now) == how


def test_each_loosened_rule_is_named_by_its_key_in_the_config():
    assert loosened_rules(STRICT, LOOSE) == [
        "`max_drop` (1% → 50%)",
        "`max_drop.completeness` (2% → 30%)",
        "`min_accuracy` (90% → 20%)",
        "`capabilities.a` (80% → 10%)",
        "`max_unstable` (10% → 30%)",
        "`max_regressions` (0 → 4)",
        "`max_errors` (0 → 2)",
        "`confirm` (auto → 10)",
        "`breaking_changes` (fail → warn)",
        "`max_token_growth` (10% → 50%)",
    ]
    assert loosened_rules(Rules(capabilities={"a": 1}), Rules()) == [
        "`capabilities.a` (100% → off)"
    ]


def test_the_stricter_max_errors_need_not_be_zero():
    assert strictest(Rules(max_errors=3), Rules(max_errors=2)) == Rules(max_errors=2)


def test_limits_that_only_one_side_has_are_all_kept():
    both = strictest(Rules(capabilities={"a": 0.5}), Rules(capabilities={"b": 0.7}))
    assert both == Rules(capabilities={"a": 0.5, "b": 0.7})


def test_each_way_in_which_the_trials_are_thinner_is_named():
    before = Snapshot(temperatures=[0, 0], streams=[False, True])
    assert thinned_trials(before, [0, 0], [False, True]) == []
    assert thinned_trials(before, [0], [False]) == [
        "`temperatures` (2 trials → 1)",
        "`stream` (no longer tried with streaming)",
    ]
    assert thinned_trials(before, [0, 0], [True]) == [
        "`stream` (no longer tried without streaming)"
    ]
