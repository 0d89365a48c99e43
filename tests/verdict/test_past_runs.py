from dataclasses import replace
from datetime import UTC, datetime

import pytest

from gate.core.baseline import Spending
from gate.core.judgement import CaseResult, Judgement, Metrics, TargetResult
from gate.core.snapshot import Snapshot
from gate.core.trials import Trial
from gate.verdict.past_runs import PastRun, PastTarget, in_order, past_run

NOON = datetime(2026, 1, 2, 12, tzinfo=UTC)


def trial(status="pass", **fields):
    return Trial(0, True, status, **fields)


def case(name, status="pass", trials=None, **fields):
    return CaseResult(name, status=status, trials=trials or [trial(status)], **fields)


def run_of(*cases, name="bot", **fields):
    return Judgement(targets=[TargetResult(name, cases=list(cases), **fields)])


def kept(*cases, **fields):
    return past_run(run_of(*cases, **fields)).targets[0]


def test_a_run_keeps_its_time_commit_command_and_verdict_and_the_targets_with_cases():
    targets = [TargetResult("idle"), TargetResult("bot", cases=[case("a")])]
    results = Judgement(verdict="fail", command="probe", commit="abc", targets=targets)
    run = past_run(replace(results, started="2026-01-02T13:00:00+01:00"))
    assert run == PastRun(run.id, NOON, "abc", "probe", "fail", [kept(case("a"))])


def test_a_time_may_be_missing_or_lack_a_zone_but_must_be_readable():
    assert past_run(Judgement()).started is None
    assert past_run(Judgement(started="2026-01-02T12:00:00")).started == NOON
    with pytest.raises(ValueError, match="yesterday"):
        past_run(Judgement(started="yesterday"))


def test_a_run_is_known_by_what_it_measured_and_not_by_what_was_decided():
    results = run_of(case("a"))
    decided_again = replace(run_of(case("a", "fail", [trial()])), verdict="fail")
    assert past_run(decided_again).id == past_run(results).id
    others = [
        replace(results, started="2026-01-02"),
        replace(results, seconds=1),
        replace(results, command="probe"),
        run_of(case("a"), name="other"),
        run_of(case("b")),
        run_of(case("a", trials=[trial("fail")])),
        run_of(case("a", trials=[trial(latency_ms=1)])),
    ]
    assert len({past_run(each).id for each in [results, *others]}) == 8


def test_a_target_keeps_its_figures_and_what_each_case_asks():
    past = kept(
        case("a", asked="0123456789", digest="unused", renamed_from="old"),
        case("b", "fail", digest="abcdefghij"),
        case("c", "error", asked="c"),
        case("d", "skipped"),
        setup=Snapshot(served_models=["m1"]),
        metrics=Metrics(accuracy=0.5),
        spending=Spending(latency_ms=70),
        cost=0.25,
        not_selected=["e"],
    )
    assert past == PastTarget(
        "bot",
        is_conclusive=True,
        served_models=["m1"],
        accuracy=0.5,
        cost=0.25,
        latency_ms=70,
        passed={"a": "01234567"},
        failed={"b": "abcdefgh"},
        unanswered={"c": "c"},
        not_selected=["e"],
        renamed_from={"a": "old"},
        tested={"b": past.tested["b"]},
    )
    assert past.cases == {"a": "01234567", "b": "abcdefgh", "c": "c"}


@pytest.mark.parametrize(
    ("results", "is_whole", "is_filtered"),
    [
        (run_of(case("a")), True, False),
        (run_of(case("a"), inconclusive="an outage"), False, False),
        (replace(run_of(case("a")), aborted="interrupted"), False, False),
        (run_of(case("a"), not_selected=["b"]), False, True),
    ],
)
def test_only_a_conclusive_run_of_every_case_is_whole(results, is_whole, is_filtered):
    run = past_run(results)
    assert (run.targets[0].is_whole, run.is_filtered) == (is_whole, is_filtered)


def test_a_case_is_mixed_if_trials_of_one_kind_disagree():
    past = kept(
        case("mixed", trials=[trial(), trial("fail")]),
        case("steady", trials=[trial(), trial()]),
        case("outage", trials=[trial(), trial("error")]),
        case("streamed", trials=[trial(), trial("fail", stream=True)]),
    )
    assert past.mixed == ["mixed"]


def test_cached_replies_say_nothing_of_cost_speed_or_the_served_model():
    cached, live = trial(replayed=1, served_model="old"), trial(served_model="new")
    past = kept(
        case("cached", trials=[cached, cached]),
        case("partly", trials=[cached, live]),
        case("failed", "fail", [trial("fail", replayed=1)]),
        setup=Snapshot(served_models=["new", "old"]),
        spending=Spending(latency_ms=70),
        cost=0.25,
    )
    assert (past.cost, past.latency_ms, past.served_models) == (None, None, ["new"])
    assert (past.replayed, list(past.tested)) == (["cached"], ["cached", "failed"])


def test_what_was_tested_changes_with_the_case_and_with_the_setup():
    def tested(digest, system):
        setup = Snapshot(digests={"system": system})
        return kept(case("a", "fail", digest=digest), setup=setup).tested["a"]

    assert len({tested("1", "1"), tested("1", "1"), tested("2", "1"), tested("1", "2")}) == 3
    assert len(tested("1", "1")) == 8


def test_runs_count_once_and_the_oldest_come_first():
    later = NOON.replace(hour=13)
    times = [("late", later), ("z", None), ("early", NOON), ("a", None), ("late", later)]
    runs = [PastRun(name, time, "", "run", "pass", []) for name, time in times]
    assert [run.id for run in in_order(runs)] == ["z", "a", "early", "late"]
