import pytest

from gate.core.baseline import Spending
from gate.core.chat import Usage
from gate.core.judgement import Metrics
from gate.core.snapshot import Snapshot
from gate.core.trials import MadeCall
from verdict_support import case, cases, decided, decided_run, judged_case, recorded, target, trial


@pytest.mark.parametrize(
    ("before", "now", "change", "baseline_score"),
    [
        ("PP", "PF", "regressed", 1),
        ("PP", "PP", "unchanged", 1),
        ("FF", "FF", "unchanged", 0),
        ("FF", "PP", "improved", 0),
        ("FF", "PF", "flaky", 0),
        ("F" * 9, "PPPPPPPF", "improved", 0),
        ("PF", "FF", "flaky", 0.5),
        ("PF", "PP", "flaky", 0.5),
        ("PF" * 20, "P" * 8, "improved", 0.5),
        ("PF" * 20, "F" * 8, "regressed", 0.5),
        ("PP", "EE", "unchanged", 1),
    ],
)
def test_a_case_is_compared_by_its_score(before, now, change, baseline_score):
    compared = case("a", now)
    compared = judged_case(compared, recorded(a=before), max_drop=1)
    assert (compared.change, compared.baseline_score) == (change, baseline_score)


def test_a_case_that_the_baseline_lacks_is_new_whatever_it_was_before():
    new = case("b", trials=[trial("P", warnings=["y", "x"])], baseline_score=1, edited=True)
    bot = decided([new], recorded(a="PP")).targets[0]
    [new] = bot.cases
    assert (new.change, new.baseline_score, new.edited) == ("new", None, False)
    assert new.new_warnings == ["x", "y"]
    assert (bot.compared.before.accuracy, bot.compared.drop) == (1, 0)


@pytest.mark.parametrize(("digest", "edited"), [("now", False), ("earlier", True), ("", False)])
def test_a_case_is_edited_if_the_baseline_has_another_digest(digest, edited):
    baseline, compared = recorded(a="P"), case("a", "P", digest="now")
    baseline.cases["a"].digest = digest
    compared = judged_case(compared, baseline)
    assert compared.edited is edited


def test_a_warning_that_the_baseline_has_is_not_new():
    baseline, warned = recorded(a="P"), case("a", trials=[trial("P", warnings=["old", "new"])])
    baseline.cases["a"].warnings = ["old"]
    warned = judged_case(warned, baseline)
    assert warned.new_warnings == ["new"]


def test_a_skipped_or_filtered_case_is_not_removed():
    baseline = recorded(z="P", a="P", b="P", c="P", y="P")
    bot = target([case("a", "P"), case("b", skip="later")], baseline, not_selected=["c"])
    [bot] = decided_run(bot).targets
    assert bot.removed == ["y", "z"]


def test_an_unanswered_case_keeps_its_old_score_and_others_are_left_out():
    its_cases = [*cases("FF", "EE"), case("d", skip="later")]
    compared = decided(its_cases, recorded(a="PP", b="PF", d="PP")).targets[0].compared
    assert (compared.cases, compared.drop) == (2, 0.5)
    assert (compared.before, compared.now) == (Metrics(0.75, 0), Metrics(0.25, 0))
    assert compared.interval == pytest.approx([-1, 0.193], abs=0.001)


def test_the_setup_is_compared_only_with_a_baseline():
    streamed = target(cases("P"), recorded(a="P"), setup=Snapshot(streams=[True]))
    alone = target(cases("P"), setup=Snapshot(streams=[True]))
    streamed, alone = decided_run(streamed, alone).targets
    assert [change.summary for change in streamed.changes] == ["the `stream` setting"]
    assert alone.changes == []


def test_a_red_that_only_flaky_cases_explain_names_them():
    alone = decided(cases("FF", "PP"), recorded(a="PF", b="PP"))
    beside_a_break = decided(cases("FF", "FF"), recorded(a="PF", b="PP"))
    assert (alone.broken_rules[0].cases, beside_a_break.broken_rules[0].cases) == (["a"], ["b"])
    assert alone.targets[0].cases[0].change == "regressed"


def test_a_changed_tool_that_no_passing_trial_calls_is_untested():
    def setup(version, names):
        return Snapshot(
            tools={name: {"name": name, "description": version} for name in names},
            digests={f"tool:{name}": version for name in names},
        )

    def calling(name, letter, tool, **fields):
        return case(name, trials=[trial(letter, calls=[MadeCall(tool, "{}")])], **fields)

    kept = ["used", "failing", "shadowed", "shadowed@f"]
    baseline = recorded(a="PP")
    baseline.setup = setup("old", [*kept, "gone"])
    its_cases = [
        calling("a", "P", "used"),
        calling("b", "F", "failing"),
        calling("c", "P", "shadowed", own_tools=["shadowed@f"]),
    ]
    results = decided_run(target(its_cases, baseline, setup=setup("new", [*kept, "added"])))
    assert results.targets[0].untested_tools == ["added", "failing", "shadowed"]


def test_tokens_and_latency_are_compared_over_the_same_cases():
    def spent(its_cases, baseline):
        compared = decided(its_cases, baseline).targets[0].compared
        return compared.spending_before, compared.spending_now

    def costing(name, tokens):
        return case(name, trials=[trial("P", usage=Usage(tokens, 1), latency_ms=tokens * 2)])

    baseline = recorded(a="PP", b="PP")
    baseline.spending = Spending(500, 5, 50)
    both = [costing("a", 10), costing("b", 30)]
    assert spent(both, baseline) == (Spending(500, 5, 50), Spending(20, 1, 40))
    assert spent(both[:1], baseline) == (None, None)
    baseline.cases["a"].spending = Spending(9, 2, 7)
    assert spent([*both, costing("new", 99)], baseline) == (Spending(9, 2, 7), Spending(10, 1, 20))
