from dataclasses import replace

import pytest

from gate.core.chat import Usage
from gate.core.judgement import CaseResult, TargetResult, ToolChange, ToolTokens
from gate.core.snapshot import Snapshot
from gate.core.trials import Trial
from gate.verdict.tools import sizes_of, tool_tokens


def sized(characters):
    return {"name": "x" * (characters - len('{"name": ""}'))}


def setup(**sizes):
    return Snapshot(tools={name: sized(size) for name, size in sizes.items()})


def used(tokens, requests=1, replayed=0):
    return Trial(0, True, usage=Usage(tokens), requests=requests, replayed=replayed)


def estimate(now, old=None, trials=(), **fields):
    cases = [CaseResult("a", trials=list(trials))]
    return tool_tokens(TargetResult("bot", setup=now, cases=cases, **fields), old)


def test_a_size_leaves_out_annotations_and_the_tools_of_a_dataset():
    tools = {"a": sized(40) | {"annotations": {"readOnlyHint": True}}, "b@cases.yaml": sized(80)}
    assert sizes_of(Snapshot(tools=tools)) == {"a": 40}


def test_no_tools_have_no_estimate():
    assert estimate(setup(), setup(a=40)) is None


@pytest.mark.parametrize("old", [None, setup()])
def test_four_characters_make_a_token(old):
    assert estimate(setup(a=40, b=83), old) == ToolTokens(2, 31, heaviest={"b": 21, "a": 10})


def test_the_five_heaviest_are_named_in_order():
    found = estimate(setup(a=24, b=40, c=20, d=36, e=28, f=32))
    assert list(found.heaviest) == ["b", "d", "f", "e", "a"]


def test_growth_names_the_tools_that_gained_a_token_or_more():
    old = setup(same=40, shrunk=80, barely=40, grown=40, gone=40)
    found = estimate(setup(same=40, shrunk=40, barely=41, grown=44, new=43), old)
    assert (found.before, found.total) == (60, 52)
    assert list(found.grown.items()) == [("new", 11), ("grown", 1)]


def test_a_renamed_tool_grows_from_its_old_size():
    changes = [
        ToolChange("a", "breaking", "", "", renamed_to="b"),
        ToolChange("of_a_dataset", "breaking", "", "", renamed_to="c"),
    ]
    found = estimate(setup(b=48, c=43), setup(a=40), tool_changes=changes)
    assert (found.before, found.grown) == (10, {"c": 11, "b": 2})


def test_the_median_trial_of_one_request_scales_every_figure():
    single = [used(150), used(200, requests=0, replayed=1), used(240)]
    others = [used(900, requests=2), used(900, replayed=1), used(0)]
    found = estimate(setup(a=400), setup(a=300), single + others)
    assert found == ToolTokens(1, 200, 150, {"a": 200}, {"a": 50}, is_calibrated=True)


def test_the_system_prompt_takes_its_share_of_the_input():
    now = replace(setup(a=400), system={"system": ["x" * 200, "x" * 199]})
    assert estimate(now, trials=[used(400)]).total == 200


@pytest.mark.parametrize(
    ("tokens", "total", "is_calibrated"),
    [(39, 100, False), (40, 40, True), (250, 250, True), (251, 100, False)],
)
def test_usage_far_from_the_estimate_is_not_that_of_the_tools(tokens, total, is_calibrated):
    found = estimate(setup(a=400), trials=[used(tokens)])
    assert (found.total, found.is_calibrated) == (total, is_calibrated)
