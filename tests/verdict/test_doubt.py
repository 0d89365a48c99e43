import pytest

from gate.core.results import BaselineCase, BaselineTarget, Rules, Tally
from gate.verdict.doubt import Standing, assess, gather_evidence
from verdict_support import case, recorded, target, trial

HOLDS, IN_DOUBT, BROKEN = Standing


def standing(rows, size=30, fresh="", **rules):
    """Each row is a case's baseline, first trials and fresh ones. The other cases are steady."""
    rows = [*rows, *[("P" * 9, "PPP", fresh)] * (size - len(rows))]
    cases = [
        case(f"c{n}", first[:2], warm=first[2:], fresh=again)
        for n, (_, first, again) in enumerate(rows)
    ]
    baseline = recorded(**{f"c{n}": row[0] for n, row in enumerate(rows) if row[0]})
    return assess(gather_evidence(target(cases, baseline)), Rules(**rules))


def first(*letters, before="P" * 9):
    return [(before, each, "") for each in letters]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (first(), HOLDS),
        (first("PFP"), HOLDS),
        (first("PPF"), HOLDS),
        (first("PPF", "PPF"), IN_DOUBT),
        (first("PFP", "PFP"), IN_DOUBT),
        (first(*["FFF"] * 30), IN_DOUBT),
        (first("FFF", "FFF", before="PF"), IN_DOUBT),
        (first("FFF", before="PF"), HOLDS),
        (first(*["FFF"] * 5, before="FF"), HOLDS),
        (first("FFF", "FFF", before=""), HOLDS),
        (first("FFP") + first("PPP", "PPP", before="PF"), IN_DOUBT),  # luck hides no break
    ],
)
def test_what_the_first_trials_leave_in_doubt(rows, expected):
    assert standing(rows) is expected


def test_the_doubt_scales_with_the_allowed_drop_and_the_suite():
    assert standing(first("FFF", "FFF"), max_drop=0.2) is HOLDS
    assert standing(first("PFP"), max_drop=0) is IN_DOUBT
    assert standing(first("PPF"), size=12) is HOLDS
    assert standing(first("PPF"), size=11) is IN_DOUBT


@pytest.mark.parametrize(
    ("broken", "size", "fresh", "expected"),
    [
        (0, 30, "PP", HOLDS),
        (0, 18, "PP", IN_DOUBT),  # too few trials to rule out a serious drop
        (0, 19, "PP", HOLDS),
        (1, 30, "PPPP", HOLDS),
        (4, 70, "PPPP", IN_DOUBT),
        (4, 30, "PPPP", BROKEN),
    ],
)
def test_what_fresh_trials_settle(broken, size, fresh, expected):
    rows = [("P" * 9, "FFF", "FFFF")] * broken
    assert standing(rows, size, fresh) is expected


def test_a_drop_among_noisy_cases_needs_more_trials_to_be_clear():
    assert standing([("PF" * 20, "FFF", "PFFF")] * 4, 4) is IN_DOUBT
    assert standing([("PF" * 20, "FFF", "PFFF" * 10)] * 4, 4) is BROKEN


def test_a_minimum_is_in_doubt_when_noise_could_cross_it():
    dead, flaky = first("FFF", before=""), first("PFP", before="")
    assert standing(dead, 10, min_accuracy=0.9) is HOLDS
    assert standing(dead, 10, min_accuracy=0.91) is IN_DOUBT
    assert standing(flaky, 10, min_accuracy=0.9) is IN_DOUBT
    assert standing(flaky, 10, min_accuracy=0.85) is HOLDS
    assert standing([("", "FFF", "FF")], 10, "PP", min_accuracy=0.91) is BROKEN


def test_a_capabilitys_minimum_looks_at_its_own_cases():
    cases = [case("a", "FF", capability="x"), case("b", "PP", capability="y")]
    evidence = gather_evidence(target(cases))
    assert assess(evidence, Rules(capabilities={"x": 0.5})) is IN_DOUBT
    assert assess(evidence, Rules(capabilities={"y": 1, "z": 1})) is HOLDS


@pytest.mark.parametrize(
    ("metric", "tally"),
    [
        ("tool_selection", Tally(0, 1, 1, 1, 1)),
        ("argument_fidelity", Tally(1, 1, 0, 1, 1)),
        ("completeness", Tally(1, 1, 1, 1, 0)),
    ],
)
def test_another_metric_is_confirmed_though_accuracy_has_not_moved(metric, tally):
    baseline = BaselineTarget({"a": BaselineCase(0, 9, tally=Tally(9, 9, 9, 9, 9))})
    failing = case("a", trials=[trial("F", tally=tally)] * 2)

    def assessed(**drops):
        return assess(gather_evidence(target([failing], baseline)), Rules(metric_drops=drops))

    others = {"tool_selection", "argument_fidelity", "completeness"} - {metric}
    assert assessed(**dict.fromkeys(others, 0)) is HOLDS
    assert assessed(**{metric: 0.05}) is IN_DOUBT
    failing.trials += [trial("F", tally=tally, confirming=True, round=1)] * 9
    assert assessed(**{metric: 0.05}) is BROKEN
