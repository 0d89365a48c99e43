import pytest

from gate.core.baseline import BaselineCase, BaselineTarget
from gate.core.judgement import Judgement
from gate.core.limits import Rules
from gate.core.trials import Tally
from gate.verdict import doubt
from gate.verdict.doubt import Standing, assess
from verdict_support import case, recorded, target, trial

HOLDS, IN_DOUBT, BROKEN = Standing


def gather_evidence(target):
    return doubt.gather_evidence(
        target, Judgement(recording=True)
    )  # so unlisted cases have no past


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
    failing.trials.extend([trial("F", tally=tally, confirming=True, round=1)] * 9)
    assert assessed(**{metric: 0.05}) is BROKEN


@pytest.mark.parametrize(
    ("before", "scored", "looks_lost", "is_noisy"),
    [
        ("PP", "PP", False, False),
        ("FF", "FF", False, False),
        ("PP", "FF", True, True),
        ("FF", "PP", False, True),
        ("PF", "PF", False, True),
        ("", "FF", False, False),
        ("", "PF", False, True),
    ],
)
def test_how_a_case_looks_is_told_by_its_first_trials(before, scored, looks_lost, is_noisy):
    confirmed = case("a", scored, fresh="PPPP", scored_by="fresh")
    [evidence] = gather_evidence(target([confirmed], recorded(a=before) if before else None))
    assert (evidence.looks_lost, evidence.is_noisy) == (looks_lost, is_noisy)


def test_an_unanswered_case_gives_no_evidence_and_hides_none():
    evidence = gather_evidence(target([case("lost", "EE"), case("a", "FF")]))
    assert [each.case.id for each in evidence] == ["a"]


def test_noisy_cases_need_more_trials_to_rule_out_a_serious_drop():
    assert standing([("PF" * 20, "PFP", "PF" * 3)] * 30) is IN_DOUBT
    assert standing([("PF" * 20, "PFP", "PF" * 5)] * 30) is HOLDS


def test_as_many_regressions_as_are_allowed_hold():
    assert standing(first("FFF"), max_drop=1, max_regressions=1) is HOLDS
    assert standing(first("FFF", "FFF"), max_drop=1, max_regressions=1) is IN_DOUBT


def test_a_drop_of_exactly_what_is_allowed_holds():
    assert standing([("P" * 9, "FFF", "F" * 24)], 20, "P" * 24) is HOLDS


def test_the_losses_of_steady_cases_add_up_whatever_flaky_ones_gain():
    lucky = first("PPP", "PPP", before="PF")
    assert standing(lucky + first("PFPPPP")) is HOLDS
    assert standing(lucky + first("PFPPPP", "PFPPPP")) is IN_DOUBT


def test_fresh_trials_settle_a_minimum():
    assert standing([], 10, "P" * 8, min_accuracy=0.9) is HOLDS
    dead = gather_evidence(target([case("a", "FF", fresh="FF", capability="x")]))
    assert assess(dead, Rules(capabilities={"x": 0.5})) is BROKEN


@pytest.mark.parametrize(
    ("before", "fresh", "expected"),
    [(8, 8, BROKEN), (8, 7, IN_DOUBT), (7, 15, IN_DOUBT), (7, 16, BROKEN)],
)
def test_a_regression_takes_more_trials_against_a_shallow_baseline(before, fresh, expected):
    rows = [("P" * before, "FFF", "F" * fresh)]
    assert standing(rows, 1, max_drop=1, max_regressions=0) is expected


def standing_of(metric, rows, has_fresh=False):
    """Every trial fails. Each row is the tally of a case's 40 in the baseline, and those of now."""
    entries, cases = {}, []
    for n, (before, tallies) in enumerate(rows):
        entries[f"c{n}"] = BaselineCase(0, 40, tally=before)
        trials = [trial("F", tally=each) for each in tallies]
        if has_fresh:
            trials += [trial("F", tally=each, confirming=True, round=1) for each in tallies]
        cases.append(case(f"c{n}", trials=trials))
    evidence = gather_evidence(target(cases, BaselineTarget(entries)))
    return assess(evidence, Rules(metric_drops={metric: 0.05}))


def test_another_metric_is_judged_by_its_own_noise():
    right, wrong = Tally(right_tools=1), Tally()
    few, many = ([(Tally(right_tools=20), [right, wrong, wrong, wrong] * n)] * 4 for n in (1, 10))
    assert standing_of("tool_selection", few, has_fresh=True) is IN_DOUBT
    assert standing_of("tool_selection", many, has_fresh=True) is BROKEN


def test_luck_hides_no_slip_in_another_metric():
    slipped = (Tally(right_tools=40), [Tally()] * 2)
    lucky = (Tally(), [Tally(right_tools=1)] * 2)
    assert standing_of("tool_selection", [slipped, lucky]) is IN_DOUBT


def test_a_metric_that_one_side_cannot_measure_holds():
    began = (Tally(), [Tally(calls=1, fitting=1)] * 40)
    ended = (Tally(calls=40, fitting=40), [Tally()] * 40)
    for rows in ([began], [ended], [began, ended]):
        assert standing_of("argument_fidelity", rows, has_fresh=True) is HOLDS
