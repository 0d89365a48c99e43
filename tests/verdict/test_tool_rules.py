from dataclasses import replace

import pytest

from gate.core.baseline import Baseline, BaselineTarget
from gate.core.judgement import BrokenRule
from gate.core.limits import Rules
from gate.core.run import Run, TargetRun
from gate.core.snapshot import Snapshot
from gate.verdict.baseline.weakening import accepted_breaks
from gate.verdict.judge import judge
from support import FIND, REFUND

STRICT = Rules(breaking_changes="fail", max_token_growth=0.1)
BOTH = {"find": FIND, "refund": REFUND}


def setup(tools, **fields):
    return Snapshot(tools=tools, **fields).digested()


def recorded(tools):
    return BaselineTarget({}, setup(tools), rules=Rules())


def diffed(baseline, now, rules):
    return judge(
        Run(command="diff", rules=rules, targets=[TargetRun("bot", setup=now, baseline=baseline)])
    )


def compared(baseline, now):
    return diffed(baseline, now, STRICT).targets[0]


def applied(old, new, rules):
    """Give the broken rules, or else the names of those that hold."""
    judgement = diffed(recorded(old), setup(new), rules)
    return judgement.broken_rules or judgement.targets[0].rules_in_force


def sized(characters):
    padding = characters - len('{"name": "t", "description": ""}')
    return {"t": {"name": "t", "description": "x" * padding}}


def test_a_comparison_gives_the_changes_and_both_sizes():
    target = compared(recorded(sized(100)), setup(sized(120)))
    assert [each.summary for each in target.tool_changes] == ["`t` has its `description` changed"]
    assert (target.tool_tokens.before, target.tool_tokens.total) == (25, 30)


def test_a_tool_whose_digest_is_the_same_has_not_changed_though_it_was_masked():
    baseline = recorded(BOTH)
    baseline.setup = replace(baseline.setup, tools=BOTH | {"find": FIND | {"description": "***"}})
    assert compared(baseline, setup(BOTH)).tool_changes == []


@pytest.mark.parametrize(
    ("baseline", "now"),
    [
        (None, setup(sized(100))),
        (BaselineTarget({}), setup(sized(100))),
        (recorded(BOTH), setup(sized(100), is_apps=True)),
    ],
)
def test_no_rule_applies_unless_both_sides_have_their_tools_on_record(baseline, now):
    target = compared(baseline, now)
    assert (target.tool_changes, target.tool_tokens.before) == ([], None)
    assert target.rules_in_force == []


def test_the_tools_of_an_app_are_compared_once_it_has_shown_them():
    target = compared(recorded(BOTH), setup({"find": FIND}, is_apps=True, system={"system": [""]}))
    assert [each.summary for each in target.tool_changes] == ["`refund` was removed"]


def test_by_default_no_rule_applies():
    assert applied({"find": FIND}, sized(900), Rules()) == []


@pytest.mark.parametrize(
    ("old", "message"),
    [
        ({"find": FIND}, "`find` was removed"),
        (BOTH, "each of `find`, `refund` was removed"),
    ],
)
def test_a_breaking_change_is_named_once(old, message):
    broken = BrokenRule("breaking_change", "bot", message)
    assert applied(old, {}, Rules(breaking_changes="fail")) == [broken]


def test_an_added_tool_breaks_nothing():
    rules = Rules(breaking_changes="fail")
    assert applied({"find": FIND}, BOTH, rules) == ["breaking_change"]


@pytest.mark.parametrize(("most", "size"), [(0.3, 130), (0, 100), (0, 50)])
def test_the_list_may_grow_by_just_the_limit(most, size):
    rules = Rules(max_token_growth=most)
    assert applied(sized(100), sized(size), rules) == ["max_token_growth"]


@pytest.mark.parametrize(
    ("most", "size", "message"),
    [
        (0.3, 1310, "the tool list grew by 31% (30% allowed)"),
        (0, 1001, "the tool list grew by 0.1% (0% allowed)"),
        (1, 2500, "the tool list grew by 150% (100% allowed)"),
    ],
)
def test_more_growth_breaks_the_rule(most, size, message):
    rules = Rules(max_token_growth=most)
    assert applied(sized(1000), sized(size), rules) == [
        BrokenRule("max_token_growth", "bot", message)
    ]


def test_an_empty_list_has_no_growth_to_limit():
    assert applied({}, BOTH, Rules(max_token_growth=0.1)) == []


def baseline_of(**targets):
    return Baseline(1, {name: recorded(tools) for name, tools in targets.items()})


ONE = {"find": FIND}
RECORDED = ["records a breaking change in the baseline (`refund` was removed)"]


@pytest.mark.parametrize(
    ("base", "own", "expected"),
    [
        (baseline_of(a=BOTH), None, []),
        (baseline_of(a=ONE), baseline_of(a=BOTH), []),
        (baseline_of(a=BOTH), baseline_of(a=ONE), RECORDED),
        (baseline_of(a=BOTH, b=BOTH), baseline_of(a=ONE, b=ONE), RECORDED),
        (baseline_of(a=BOTH), baseline_of(a=BOTH, new=ONE), []),
        (baseline_of(a=BOTH), baseline_of(renamed=ONE), RECORDED),
        (baseline_of(a=BOTH, b=ONE), baseline_of(renamed=ONE), []),
    ],
)
def test_a_recorded_break_is_told_once_even_under_a_new_target_name(base, own, expected):
    assert accepted_breaks(base, own) == expected
