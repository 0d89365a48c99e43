from dataclasses import replace

import pytest

from gate.core.baseline import BaselineCase, BaselineTarget
from gate.core.judgement import Judgement
from gate.core.kinds import FindingKind
from gate.core.limits import Rules
from gate.suite.config.overrides import Filters
from gate.suite.config.spec import CaseSpec
from gate.verdict.baseline.weakening import (
    Weakenings,
    cautions_of,
    lowerings,
    of_suite,
    unrecorded_guards_lost,
)
from verdict_support import (
    as_run,
    baseline_of,
    entries_of,
    entry_of,
    suite_of,
    suite_target,
    target,
    written,
)

A, B, C, D = map(written, "abcd")
LOOSER_B = written("b", arguments={})
OPENING = "Against the baseline, this run"


def weakenings(baseline, suite, is_whole=True, **filters):
    return of_suite(baseline, suite, Filters(**filters), is_whole=is_whole)


def edits(before, now, **rules):
    return weakenings(baseline_of(bot=before), suite_of(suite_target(*now), **rules)).cases


def test_cases_and_rules_each_get_one_caution():
    found = Weakenings(["removes `a`", "skips `b`"], ["`x`", "`y`", "`x`"])
    assert found.cautions() == [
        f"{OPENING} removes `a`; skips `b`.",
        f"{OPENING} loosens `x`, `y`.",
    ]
    assert Weakenings(rules=["`x`"]).cautions("It") == ["It loosens `x`."]
    assert Weakenings().cautions() == []


def test_what_was_told_is_not_told_again():
    found = Weakenings(["a", "b"], ["x", "y"])
    assert found.without(Weakenings(["a"], ["y"])) == Weakenings(["b"], ["x"])


def test_each_kind_of_edit_is_named():
    now = [written("a", skip="later"), LOOSER_B, written("c", arguments={"id": 2})]
    expected = ["removes `d`", "skips `a`", "loosens `b`", "changes `c`"]
    assert edits(entries_of(A, B, C, D), now) == expected


def test_a_case_that_is_new_tighter_renamed_or_still_skipped_is_not_named():
    before = entries_of(A, B, written("c", skip="later"))
    tighter = written("a", arguments={"id": 1, "day": 2}, critical=True)
    now = [tighter, written("x", "b"), written("c", arguments={}, skip="still"), D]
    assert edits(before, now) == []


def test_another_prompt_is_a_change_unless_the_case_is_also_looser():
    now = [written("a", "easier"), written("b", "easy", {})]
    assert edits(entries_of(A, B), now) == ["loosens `b`", "changes `a`"]


def test_against_format_1_any_edit_is_a_change():
    entries = {each.id: BaselineCase(2, 2, digest=each.digest) for each in (A, B)}
    before = BaselineTarget(entries | {"c": BaselineCase(2, 2)})
    assert edits(before, [A, LOOSER_B, C]) == ["changes `b`"]


def test_leaving_a_capability_is_a_change_only_where_one_has_a_minimum():
    before = entries_of(written("a", capability="x"), written("b", tags=("t",)))
    assert edits(before, [A, B]) == []
    assert edits(before, [A, B], capabilities={"x": 0.9}) == ["changes `a`"]


def test_a_case_is_not_called_removed_unless_the_whole_suite_was_read():
    baseline, suite = baseline_of(bot=entries_of(A, B)), suite_of(suite_target(A))
    assert weakenings(baseline, suite, is_whole=False) == Weakenings()


def test_a_target_is_removed_only_if_the_config_lacks_it():
    baseline = baseline_of(idle=entries_of(A), old=entries_of(A), gone=entries_of(A))
    suite = suite_of(suite_target(A), idle=[suite_target(A, name="idle")])
    assert weakenings(baseline, suite) == Weakenings(["removes the target `gone`, `old`"])


def test_among_several_targets_each_phrase_names_its_own():
    tagged = written("a", tags=("smoke",))
    baseline = baseline_of(one=entries_of(A, B, rules=Rules()), two=entries_of(tagged, C))
    suite = suite_of(
        suite_target(A, name="new"),
        suite_target(A, name="one", temperatures=(0, 0)),
        suite_target(A, name="two", streams=(True,)),
        max_drop=0.2,
    )
    assert weakenings(baseline, suite, tag=("smoke",)) == Weakenings(
        [
            "removes `b` on `one`",
            "removes `c` on `two`",
            "takes `a` out of what the filters select on `two`",
        ],
        [
            "`max_drop` (5% → 20%)",
            "`temperatures` (3 trials → 2) on `one`",
            "`stream` (no longer tried without streaming) on `two`",
        ],
    )


@pytest.mark.parametrize(
    ("before", "now", "filters", "is_named"),
    [
        (A, written("x", "a"), {"case": ("a*",)}, True),
        (A, written("ab", "a"), {"case": ("a*",)}, False),
        (A, written("x", "a"), {"case": ("b",)}, False),
        (A, A, {"case": ("b",)}, False),
        (written("a[1]", "a"), A, {"case": ("a[1]",)}, True),
        (written("a", tags=("t",)), A, {"tag": ("t",)}, True),
        (written("a", tags=("t",)), A, {}, False),
        (written("a", tags=("t", "u")), written("a", tags=("t",)), {"tag": ("t", "v")}, False),
        (A, written("a", tags=("u",)), {"tag": ("t",)}, False),
        (written("a", capability="x"), A, {"capability": ("x",)}, True),
        (written("a", capability="x"), written("a", capability="y"), {"capability": ("y",)}, False),
        (A, A, {"capability": ("x",)}, False),
    ],
)
def test_a_case_that_lost_what_a_filter_chose_it_by_is_named(before, now, filters, is_named):
    suite = suite_of(suite_target(written("new"), now))
    found = weakenings(baseline_of(bot=entries_of(before)), suite, **filters).cases
    assert found == ([f"takes `{now.id}` out of what the filters select"] if is_named else [])


def stored(its_cases, baseline, name="bot", not_selected=(), **setup):
    ran = [as_run(each) for each in its_cases]
    setup = entries_of(**setup).setup
    return target(ran, baseline, name, not_selected=list(not_selected), setup=setup)


def test_a_stored_run_does_not_call_a_filtered_case_removed():
    bot = stored([A, LOOSER_B], entries_of(A, B, C, D), not_selected=["c"])
    assert cautions_of(Judgement(targets=[bot])) == [f"{OPENING} removes `d`; loosens `b`."]


def test_a_stored_run_is_compared_target_by_target():
    targets = [
        stored([A], None, "new"),
        stored([A], entries_of(A, B, rules=Rules()), "one", temperatures=[0]),
        stored([], entries_of(C, streams=[False, True]), "two"),
    ]
    assert cautions_of(Judgement(rules=Rules(max_errors=3), targets=targets)) == [
        f"{OPENING} removes `b` on `one`; removes `c` on `two`.",
        f"{OPENING} loosens `max_errors` (0 → 3), `temperatures` (3 trials → 1) on `one`, "
        "`stream` (no longer tried with streaming) on `two`.",
    ]


def test_a_stored_case_of_format_1_is_compared_by_its_digest():
    bot = stored([replace(A, asked="", checks=())], entries_of(A))
    assert cautions_of(Judgement(targets=[bot])) == []


def scored(*rows):
    return baseline_of(bot=BaselineTarget({row[0].id: entry_of(*row) for row in rows}))


def test_each_way_to_ask_less_of_a_baseline_is_named():
    unrecorded, passing = written("e"), written("f")
    base = scored((A, 2), (B, 2), (C, 1))
    own = scored((A, 1), (C, 2), (D, 0), (passing, 1))
    assert lowerings(base, own, suite_of(suite_target(A, B, C, D, unrecorded, passing))) == [
        "lowers the baseline of `a`",
        "deletes the baseline of `b`",
        "records as failing the new `d`",
    ]


def test_a_known_failure_and_a_case_that_does_not_run_lower_nothing():
    suite = suite_of(suite_target(A, written("b", skip="later")))
    assert lowerings(scored((A, 0), (B, 2), (C, 2)), scored((A, 0)), suite) == []


@pytest.mark.parametrize("own", [None, baseline_of(other=entries_of(A))])
def test_deleting_the_file_or_a_target_deletes_every_entry(own):
    suite = suite_of(suite_target(A, name="new"), suite_target(A, B))
    expected = ["deletes the baseline of `a`, `b` on `bot`"]
    assert lowerings(scored((A, 2), (B, 2)), own, suite) == expected


def test_the_lowerings_of_every_target_are_named():
    base = baseline_of(one=entries_of(A), two=entries_of(B))
    suite = suite_of(suite_target(A, name="one"), suite_target(B, name="two"))
    assert lowerings(base, None, suite) == [
        "deletes the baseline of `a` on `one`",
        "deletes the baseline of `b` on `two`",
    ]


def test_a_rename_does_not_hide_a_lowered_entry():
    renamed = written("x", "a")
    suite = suite_of(suite_target(renamed))
    for own in (scored((renamed, 1)), scored((A, 1))):
        assert lowerings(scored((A, 2)), own, suite) == ["lowers the baseline of `x`"]


@pytest.mark.parametrize(
    ("passes", "kind", "is_lower"),
    [
        (2, FindingKind.WRONG_TOOL, True),
        (3, FindingKind.WRONG_TOOL, False),
        (2, FindingKind.WRONG_VALUE, False),
    ],
)
def test_a_worse_way_of_failing_lowers_a_case_that_fails_half_the_time(passes, kind, is_lower):
    base, own = (
        baseline_of(bot=BaselineTarget({"a": entry_of(A, passes, 4, kinds=[each])}))
        for each in (FindingKind.WRONG_VALUE, kind)
    )
    found = lowerings(base, own, suite_of(suite_target(A)))
    assert found == (["lowers the baseline of `a`"] if is_lower else [])


def guards_lost(spec, *now, baseline=None):
    guarded = [CaseSpec(id="a", prompt="a", **spec)]
    return unrecorded_guards_lost(guarded, baseline, suite_of(suite_target(*now)))


@pytest.mark.parametrize(
    ("guard", "phrase"),
    [
        ({"mandatory": True}, "no longer has as mandatory or critical `a`"),
        ({"critical": True}, "no longer has as mandatory or critical `a`"),
        ({"forbid": ["delete"]}, "drops a `forbid` of `a`"),
    ],
)
class TestAGuardOfTheBasesConfig:
    def test_is_named_if_it_is_dropped_skipped_or_removed(self, guard, phrase):
        for now in (A, written("a", skip="later", **guard), written("b", **guard)):
            assert guards_lost(guard, now) == [phrase]

    def test_is_kept_by_a_case_with_its_id_or_its_prompt(self, guard, phrase):
        assert guards_lost(guard, written("a", "reworded", **guard)) == []
        assert guards_lost(guard, written("x", "a", **guard)) == []

    def test_is_left_to_a_baseline_that_records_it(self, guard, phrase):
        knowing = baseline_of(other=entries_of(), bot=entries_of(written("a", **guard)))
        assert guards_lost(guard, A, baseline=knowing) == []
        assert guards_lost(guard, A, baseline=baseline_of(bot=entries_of(A))) == [phrase]


def test_a_wider_forbid_keeps_the_guard():
    assert guards_lost({"forbid": ["delete"]}, written("a", forbid=("del*",))) == []


def test_a_missing_case_counts_only_if_these_targets_have_its_capability():
    spec, lost = {"critical": True, "capability": "x"}, "no longer has as mandatory or critical `a`"
    assert guards_lost(spec, B) == []
    assert guards_lost(spec, written("b", capability="x")) == guards_lost(spec, A) == [lost]
    assert guards_lost({"critical": True}, written("b", capability="x")) == [lost]


def test_every_case_that_lost_a_guard_is_named():
    elsewhere = CaseSpec(id="z", capability="x", forbid=["delete"])
    guarded = [elsewhere, *(CaseSpec(id=name, forbid=["delete"]) for name in "ab")]
    found = unrecorded_guards_lost(guarded, None, suite_of(suite_target(A, B)))
    assert found == ["drops a `forbid` of `a`, `b`"]
