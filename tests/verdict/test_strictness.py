from dataclasses import fields, replace

import pytest

from gate.core.results import Rules
from gate.verdict.strictness import loosened_rules, strictest

STRICT = Rules(0.01, 0.9, 0.1, 0, 0, "auto", {"a": 0.8}, {"completeness": 0.02}, "fail", 0.1)
LOOSE = Rules(0.5, 0.2, 0.3, 4, 2, 10, {"a": 0.1}, {"completeness": 0.3}, "warn", 0.5)


@pytest.mark.parametrize("name", [each.name for each in fields(Rules)])
def test_every_rule_has_a_stricter_side(name):
    for source in (LOOSE, replace(Rules(), max_errors=1)):
        loose = replace(STRICT, **{name: getattr(source, name)})
        assert strictest(STRICT, loose) == strictest(loose, STRICT) == STRICT
        assert len(loosened_rules(STRICT, loose)) == 1
        assert loosened_rules(loose, STRICT) == []
