import pytest

from gate.core.baseline import BaselineCase, Spending
from gate.core.chat import Usage
from gate.core.judgement import Metrics
from gate.core.kinds import FindingKind
from gate.core.trials import Tally
from gate.verdict.scores import metrics_of, scored_case, spending_of, summary_of
from verdict_support import case, cases, decided, judged_case, trial


@pytest.mark.parametrize(
    ("scored", "expected"),
    [
        (case("a", "PP", warm="P"), ("pass", 1, "stable")),
        (case("a", "FF", warm="F"), ("fail", 0, "stable")),
        (case("a", "PPPF"), ("fail", 0.75, "unstable")),
        (case("a", "PP", warm="F"), ("pass", 1, "temperature_sensitive")),
        (case("a", "PE", warm="P"), ("pass", 1, "stable")),
        (case("a", "PE", warm="E"), ("error", None, None)),
        (case("a", "PP", fresh="FE"), ("pass", 1, "stable")),
        (case("a", "EE", warm="P"), ("error", None, None)),
        (case("a", skip="later"), ("skipped", None, None)),
    ],
)
def test_status_score_and_stability(scored, expected):
    scored = scored_case(scored)
    assert (scored.status, scored.score, scored.stability) == expected
    assert (scored.first_score, scored.only_when) == (None, None)


@pytest.mark.parametrize(
    ("first", "score", "stability"), [("PPFF", 0.5, "unstable"), ("F", 0, "stable")]
)
def test_a_confirmed_case_keeps_its_first_score_and_stability(first, score, stability):
    confirmed = case("a", first, fresh="PPP")
    confirmed = judged_case(confirmed, min_accuracy=1)
    assert (confirmed.score, confirmed.first_score, confirmed.stability) == (1, score, stability)


@pytest.mark.parametrize(
    ("plain", "streamed", "only_when", "stability"),
    [
        ("PP", "FF", "streamed", "stable"),
        ("FF", "PP", "not streamed", "stable"),
        ("PP", "PF", "streamed", "unstable"),
        ("FF", "FF", None, "stable"),
        ("PP", "PP", None, "stable"),
        ("EE", "FF", None, None),
    ],
)
def test_a_gap_between_streamed_and_plain_is_not_instability(plain, streamed, only_when, stability):
    both = case("a", plain)
    both.trials.extend([trial(letter, stream=True) for letter in streamed])
    both = scored_case(both)
    assert (both.only_when, both.stability) == (only_when, stability)


def test_a_summary_counts_scored_trials_and_keeps_every_warning():
    trials = [
        trial("P", tally=Tally(1, 1, 1, 2, 2)),
        trial("F", tally=Tally(0, 2, 1, 2, 1), warnings=["b"]),
        trial("F", FindingKind.TEXT_ONLY),
        trial("E"),
        trial("F", FindingKind.REFUSED, scored=False, tally=Tally(9), warnings=["a", "b"]),
    ]
    assert summary_of(case("a", trials=trials, digest="d")) == BaselineCase(
        1,
        3,
        ["text_only", "wrong_value"],
        ["a", "b"],
        "d",
        Tally(1, 3, 2, 4, 3),
        wrong_tools=[],
        failed_step=1,
    )


def test_each_case_weighs_the_same_however_many_trials_it_had():
    few = BaselineCase(2, 2, tally=Tally(2, 2, 2, 2, 2))
    many = BaselineCase(0, 5, tally=Tally(0, 15, 0, 20, 5))
    assert metrics_of([few, many]) == Metrics(0.5, 0.5, 0.25, 0.4)
    assert metrics_of([]) == Metrics(None, None, None, None)


def test_spending_is_of_first_answered_trials():
    trials = [
        trial("P", usage=Usage(10, 1), latency_ms=100),
        trial("F", usage=Usage(20, 2), latency_ms=200),
        trial("P", usage=Usage(62, 8), latency_ms=900, scored=False),
        trial("E", latency_ms=9000),
        trial("P", usage=Usage(999, 999), confirming=True),
    ]
    assert spending_of(trials) == Spending(31, 4, 200)
    assert spending_of(trials[3:]) is None


def test_a_target_has_metrics_for_the_whole_and_for_each_capability():
    its_cases = [
        case("a", "PP", capability="search"),
        case("b", "PF", capability="search"),
        case("c", "EE", capability="refunds"),
        case("d", "FF"),
    ]
    bot = decided(its_cases).targets[0]
    assert bot.metrics.accuracy == 0.5
    assert bot.capabilities == {"search": Metrics(0.75, 0), "refunds": Metrics()}


def test_a_target_adds_up_its_costs_and_lists_the_models_that_answered():
    trials = [
        trial("P", cost=0.1, served_model="m-2", latency_ms=5),
        trial("P", cost=0.200000014, served_model="m-1", latency_ms=5),
        trial("E"),
    ]
    bot = decided([case("a", trials=trials)]).targets[0]
    assert (bot.cost, bot.setup.served_models) == (0.30000001, ["m-1", "m-2"])
    assert bot.spending == Spending(0, 0, 5)


def test_an_unknown_cost_is_not_zero():
    assert decided(cases("P")).targets[0].cost is None
    assert decided([case("a", trials=[trial("P", cost=0)])]).targets[0].cost == 0
