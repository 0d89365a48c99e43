from dataclasses import fields, replace

import pytest

from gate.core.results import Rules
from gate.verdict.strictness import eased_temperatures, loosened_rules, strictest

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
        ([], [0], ""),
    ],
)
def test_fewer_or_cooler_trials_are_easier(before, now, how):
    assert eased_temperatures(before, now) == how
