from gate.commands.layout import blank_run
from gate.commands.options import Options
from gate.core.baseline import Baseline, BaselineCase, BaselineTarget
from gate.suite.config.overrides import Filters
from gate.suite.config.reading import config_from_data
from gate.suite.load import build_suite
from support import FIND, REFUND, lookups


def blank(cases, baseline=None, filters=Filters(), **config):
    targets = {"bot": {"base_url": "http://127.0.0.1:1", "model": "m"}}
    data = {"targets": targets, "tools": [FIND, REFUND], "cases": cases, **config}
    suite = build_suite(config_from_data(data), filters, live=False)
    return blank_run(suite, baseline, Options(filters=filters))


def recorded(cases, *, with_content=True):
    entries = {}
    for number, case in enumerate(blank(cases).targets[0].cases):
        entries[case.id] = BaselineCase(number, 9, digest=case.digest)
        if with_content:
            entries[case.id].asked, entries[case.id].checks = case.asked, case.checks
    return Baseline(1, {"bot": BaselineTarget(entries)})


def passes(target):
    return {name: entry.passes for name, entry in target.baseline.cases.items()}


def test_entries_follow_their_cases_even_when_ids_are_swapped_or_filtered_out():
    a, b, c = lookups(3)
    cases = [a | {"id": "c1"}, b | {"id": "c0"}, c | {"id": "x"}]
    for with_content in (True, False):
        baseline = recorded(lookups(3), with_content=with_content)
        target = blank(cases, baseline, Filters(case=("c*",))).targets[0]
        assert passes(target) == {"c1": 0, "c0": 1, "x": 2}
        assert [case.renamed_from for case in target.cases] == ["c0", "c1"]
        assert target.not_selected == ["x"]


def test_a_case_that_takes_the_id_of_a_removed_one_does_not_hide_it():
    target = blank([lookups(2)[1] | {"id": "c0"}], recorded(lookups(2))).targets[0]
    assert passes(target) == {"c0": 1, "c0 (the earlier one)": 0}


def test_a_copy_of_a_case_is_new():
    target = blank([lookups(1)[0] | {"id": "a"}, *lookups(1)], recorded(lookups(1))).targets[0]
    assert passes(target) == {"c0": 0}


def test_checks_hold_no_value_that_may_be_personal():
    arguments = {"id": "ann@example.com", "amount": {"$range": [70707, 70709]}}
    expect = {"tool": "refund", "arguments": arguments, "text": {"contains": "Ann Lee"}}
    results = blank([{"prompt": "p", "expect": expect}], mask={"fields": ["amount"]})
    checks = " ".join(results.targets[0].cases[0].checks)
    assert "call:refund" in checks
    assert not any(value in checks for value in ("ann@", "Ann", "70707"))


def test_shards_with_different_checks_are_not_of_one_run():
    filters, coerce = Filters(shard=(1, 2)), {"find": {"coerce": "id"}}
    strict, lenient = (blank(lookups(2), None, filters, tool_settings=s) for s in ({}, coerce))
    assert strict.shard.suite != lenient.shard.suite
