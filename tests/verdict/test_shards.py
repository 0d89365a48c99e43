import pytest

from gate.core.errors import InvalidInput, Problem
from gate.core.judgement import Change, Judgement
from gate.core.limits import Rules
from gate.core.run import Blame, Shard
from gate.core.snapshot import Snapshot
from gate.verdict.judge import judge
from gate.verdict.shards import merged
from verdict_support import case, cases, target


def shard(index, bot=None, count=2, suite="suite", **fields):
    targets = [bot or target([case(f"c{index}", "P")])]
    return f"{index}.json", Judgement(shard=Shard(index, count, suite), targets=targets, **fields)


def problems_of(*parts):
    with pytest.raises(InvalidInput) as raised:
        merged(list(parts))
    return raised.value.problems


def test_a_whole_run_is_left_as_it_is():
    whole = Judgement(targets=[target(cases("P"))])
    assert merged([("results.json", whole)]) is whole


def test_shards_join_in_the_order_of_the_dataset():
    first = target([case("z", position=0), case("x", position=2)], not_selected=["y", "w"])
    second = target([case("y", position=1)], not_selected=["z", "x", "w"])
    whole = merged([shard(2, second), shard(1, first)])
    assert (whole.shard, whole.aborted) == (None, "")
    assert whole.targets == [
        target([first.cases[0], second.cases[0], first.cases[1]], not_selected=["w"])
    ]


def test_what_any_shard_noted_is_kept_once():
    one, two = Problem("one"), Problem("two")
    first = target([], notes=["a"])
    second = target([], notes=["b", "a"], stopped="no credit", sampling="rejected")
    whole = merged(
        [
            shard(2, second, cautions=["b", "a"], notices=[two, one], seconds=9, aborted="killed"),
            shard(1, first, cautions=["a"], notices=[one], seconds=4),
        ]
    )
    assert (whole.cautions, whole.notices) == (["a", "b"], [one, two])
    assert (whole.seconds, whole.aborted) == (9, "killed")
    assert whole.targets == [target([], notes=["a", "b"], stopped="no credit", sampling="rejected")]


def test_a_blame_that_found_a_cause_is_preferred():
    blames = [None, Blame("unknown", []), Blame("edit", []), Blame("drift", [])]
    parts = [shard(n, target([], blame=blame), count=4) for n, blame in enumerate(blames, 1)]
    assert merged(parts).targets[0].blame.cause == "edit"


def test_a_missing_shard_is_neither_green_nor_red():
    part = merged([shard(2, target(cases("F")), count=3, rules=Rules(min_accuracy=1))])
    part = judge(part)
    assert (part.verdict, part.aborted) == ("inconclusive", "shard 1/3, 3/3 is missing")


def test_at_most_twenty_missing_shards_are_named():
    assert merged([shard(1, count=99)]).aborted.endswith("20/99, 21/99 is missing")


@pytest.mark.parametrize("difference", [{"count": 3}, {"suite": "another"}])
def test_shards_of_different_runs_are_refused(difference):
    advice = "run every shard with the same files, flags and baseline"
    assert problems_of(shard(1), shard(2, **difference)) == [
        Problem("this is not from the same run as 1.json", advice, "2.json")
    ]


def test_every_file_that_cannot_be_merged_is_named():
    invalid = Problem("the config is wrong", file="d.yaml")
    assert problems_of(
        ("a.json", Judgement()),
        ("b.json", Judgement(aborted="killed")),
        shard(1),
        ("c.json", shard(1)[1]),
        ("d.json", Judgement(problems=[invalid])),
    ) == [
        Problem("this is not a shard", "merging needs runs that were made with --shard", "a.json"),
        Problem("this is not a shard", "killed", "b.json"),
        Problem("shard 1 is given twice", "remove one", "c.json"),
        invalid,
    ]


def test_a_run_started_when_its_earliest_shard_did():
    times = ["2030-01-02T00:00:00Z", "", "2030-01-01T00:00:00Z"]
    parts = [shard(n, count=3, started=time) for n, time in enumerate(times, 1)]
    assert merged(parts).started == times[2]
    assert merged([shard(1), shard(2)]).started == ""


def test_the_changes_that_any_shard_found_are_kept():
    one, two = Change("system", "one"), Change("params", "two")
    whole = merged([shard(1, target([], changes=[one])), shard(2, target([], changes=[two]))])
    assert whole.targets[0].changes == [one, two]


def test_an_applications_setup_has_the_prompts_that_any_shard_met():
    def meeting(*owners):
        system = {"system": ["Route."]} | {f"system@{owner}": [owner] for owner in owners}
        setup = Snapshot(system=system, is_apps=True)
        setup = setup.digested()
        return target([], setup=setup)

    whole = merged([shard(1, meeting("sales")), shard(2, meeting("billing"))])
    assert whole.targets == [meeting("billing", "sales")]
