from dataclasses import replace

from gate.core.baseline import Baseline
from gate.core.errors import Problem
from gate.core.judgement import Judgement
from gate.core.snapshot import Snapshot
from gate.core.trials import FORMAT_VERSION
from gate.verdict.baseline import recording
from gate.verdict.judge import judge
from verdict_support import case, cases, decided, decided_run, recorded, target


def baseline(**targets):
    return Baseline(FORMAT_VERSION, targets)


def warnings_for(old, results):
    results = judge(replace(results, recording=True))
    return recording.warnings_for(old, recording.updated(old, results, ["bot"]), results)


def test_only_a_whole_run_can_be_recorded():
    why = recording.why_not_recordable
    stopped = target(cases("EE"), stopped="no credit")
    assert why(decided([*cases("FF", "PPE"), case("c", skip="later")])) == ""
    assert why(decided(cases("PP", "EE"))) == "1 case got no answer: HTTP 503"
    assert why(decided(cases("", ""))) == "2 cases got no answer: "
    assert why(decided_run(target(cases("P")), stopped)) == "no credit"
    assert why(decided_run(stopped, aborted="interrupted")) == "interrupted"
    assert why(Judgement()) == "the run has no results"


def test_an_update_keeps_what_did_not_run_and_drops_what_is_gone():
    old = baseline(zed=recorded(a="P"), bot=recorded(d="P", c="PF", a="PP", gone="P", e="P"))
    its_cases = [*cases("FF", "PP"), case("c", skip="later"), case("e", "EE")]
    bot = target(its_cases, not_selected=["d"], setup=Snapshot(model="m"), sampling="ignored")
    new = recording.updated(old, decided_run(bot), ["bot"])
    entry = new.targets["bot"]
    counts = [(name, kept.passes, kept.trials) for name, kept in entry.cases.items()]
    assert counts == [("a", 0, 2), ("b", 2, 2), ("c", 1, 2), ("d", 1, 1)]
    assert (entry.setup.model, entry.sampling) == ("m", "ignored")
    assert (new.version, list(new.targets)) == (FORMAT_VERSION, ["bot", "zed"])
    assert new.targets["zed"] == recorded(a="P")
    assert old.targets["bot"].cases["a"].passes == 2


def test_a_weak_baseline_and_a_rule_that_it_cannot_excuse_are_warned_of():
    assert warnings_for(None, decided(cases("PF"))) == []
    assert warnings_for(baseline(), decided([case("a", "F", critical=True)], max_drop=1)) == [
        Problem(
            "a run will still fail on `bot`: a critical case failed: `a`", "no baseline excuses it"
        ),
        Problem(
            "`bot` scores only 0%, so this guards little",
            "a case that already fails cannot regress",
        ),
    ]


def test_lowered_and_dropped_cases_are_warned_of():
    old = baseline(bot=recorded(a="PP", b="PF", c="FF", d="PP", filtered="P", gone="P"))
    bot = target(cases("FF", "PF", "PP", "PP", "PF"), not_selected=["filtered"])
    assert warnings_for(old, decided_run(bot)) == [
        Problem("this drops `gone` from the baseline of `bot`"),
        Problem(
            "this lowers the baseline of `a` on `bot`",
            "commit it only if you accept that they got worse",
        ),
        recording.SwitchedOff(
            "this switches off 2 newly failing cases on `bot`: `a`, `e`", case_ids=("a", "e")
        ),
    ]


def test_counts_that_stay_are_named_and_not_called_lowered():
    old = recording.updated(None, decided(cases("PF", "PF")), ["bot"])
    assert warnings_for(old, decided(cases("FF", "PP"))) == [
        Problem(
            "the earlier counts of `a`, `b` on `bot` stay",
            "this run differs from them by no more than chance",
        )
    ]
