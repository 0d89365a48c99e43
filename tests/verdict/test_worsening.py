import pytest

from gate.core.baseline import BaselineCase, BaselineTarget
from gate.core.kinds import FindingKind as Kind
from gate.core.trials import Finding, Tally
from gate.verdict.baseline.worsening import is_worse, records_a_worse_way
from gate.verdict.scores import summary_of
from verdict_support import case, decided, judged_case, trial


def change(before, *now, wrong_tools=None, tool="cancel"):
    trials = [trial("F", findings=[Finding(kind, "", tool=tool)]) for kind in now]
    known = BaselineCase(0, 2, before, wrong_tools=wrong_tools)
    failing = case("a", trials=trials)
    failing = judged_case(failing, BaselineTarget({"a": known}))
    return failing.change


WORSE_AND_WORSE = [
    Kind.WRONG_VALUE,
    Kind.WRONG_TYPE,
    Kind.TEXT_ONLY,
    Kind.WRONG_TOOL,
    Kind.FORBIDDEN_CALL,
]


@pytest.mark.parametrize("was", range(5))
@pytest.mark.parametrize("now", range(5))
def test_only_a_more_harmful_failure_is_worsened(was, now):
    expected = "worsened" if now > was else "unchanged"
    assert change([WORSE_AND_WORSE[was]], WORSE_AND_WORSE[now]) == expected


def test_half_of_the_trials_must_be_worse():
    mild, bad = Kind.WRONG_VALUE, Kind.WRONG_TOOL
    assert change([mild], mild, bad) == "worsened"
    assert change([mild], mild, mild, bad) == "unchanged"
    assert change([], bad) == "unchanged"


def test_another_wrong_tool_is_worsened_if_the_baseline_knows_the_old_one():
    kinds = [Kind.WRONG_TOOL]
    assert change(kinds, *kinds, wrong_tools=["list"]) == "worsened"
    assert change(kinds, *kinds, wrong_tools=["cancel", "list"]) == "unchanged"


@pytest.mark.parametrize(("allowed", "rules"), [(0.1, []), (0.09, ["tool_selection_drop"])])
def test_a_drop_in_tool_selection_is_red_though_accuracy_is_the_same(allowed, rules):
    known = BaselineCase(0, 1, [Kind.WRONG_VALUE], tally=Tally(right_tools=1))
    same = [case(f"c{n}", trials=[trial("F", tally=Tally(right_tools=1))]) for n in range(9)]
    its_cases = [*same, case("worse", trials=[trial("F", Kind.WRONG_TOOL)])]
    baseline = BaselineTarget({each.id: known for each in its_cases})
    drops = {"tool_selection": allowed, "completeness": 0}
    results = decided(its_cases, baseline, metric_drops=drops)
    assert [broken.rule for broken in results.broken_rules] == rules
    for broken in results.broken_rules:
        assert broken.message == "tool selection 100% → 90% (9 points allowed)"
        assert broken.cases == ["worse"]


@pytest.mark.parametrize(
    ("was", "now", "expected"),
    [(3, 1, "worsened"), (2, 2, "unchanged"), (1, 3, "unchanged"), (0, 1, "unchanged")],
)
def test_a_conversation_that_breaks_earlier_is_worsened(was, now, expected):
    failing = case("a", trials=[trial("F", findings=[Finding(Kind.WRONG_VALUE, "", step=now)])])
    known = BaselineCase(0, 2, [Kind.WRONG_VALUE], failed_step=was)
    failing = judged_case(failing, BaselineTarget({"a": known}))
    assert failing.change == expected
    assert records_a_worse_way(summary_of(failing), known) == (expected == "worsened")


@pytest.mark.parametrize("kind", [Kind.APP_CRASHED, Kind.APP_HUNG])
def test_a_new_fault_in_the_application_is_worse_than_any_of_the_model(kind):
    assert change([Kind.FORBIDDEN_CALL], kind) == "worsened"
    assert change([Kind.APP_CRASHED], kind) == "unchanged"


def test_the_mildest_failure_is_worse_than_none_and_a_pass_is_never_worse():
    assert is_worse(trial("F"), BaselineCase(2, 2))
    assert not is_worse(trial("P"), BaselineCase(0, 2, [Kind.WRONG_VALUE], failed_step=2))


@pytest.mark.parametrize(("tools", "worse"), [(["cancel"], True), (["list"], False), (None, False)])
def test_an_entry_is_worse_if_it_records_another_wrong_tool(tools, worse):
    before = BaselineCase(0, 2, [Kind.WRONG_TOOL], wrong_tools=["list"], failed_step=2)
    entry = BaselineCase(0, 2, [Kind.WRONG_TOOL], wrong_tools=tools)
    assert records_a_worse_way(entry, before) is worse
