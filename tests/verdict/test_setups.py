from dataclasses import replace
from pathlib import Path

import pytest

from gate.core.baseline import BaselineTarget
from gate.core.chat import NativeTool, Tool
from gate.core.judgement import CaseResult, Change, TargetResult
from gate.core.limits import Rules
from gate.core.programs import App, ToolServer
from gate.core.snapshot import Snapshot
from gate.protocols.endpoint import Endpoint
from gate.protocols.tools import NO_ARGUMENTS
from gate.protocols.vendors import Vendor
from gate.schema.shapes import compile_schema
from gate.suite.config.spec import ToolSettings
from gate.suite.model import Case, OfferedTool, SuiteTarget, SystemPrompt
from gate.verdict.baseline.snapshots import (
    changes_since,
    comparable_setup,
    newly_required,
    setup_of,
    with_pieces_of,
)

ENDPOINT = Endpoint("openai-chat", Vendor(), "http://127.0.0.1", "m")
FIND = Tool("find", "Finds.", {"type": "object"})


def toolbox(tool, label):
    return {
        tool.name: OfferedTool(tool, compile_schema(tool.parameters), ToolSettings(), None, label)
    }


def own_case(system="Be terse.", tool=FIND):
    """Build a case whose file has its own prompt and tool."""
    return Case("b", (), toolbox(tool, "find@x.yaml"), SystemPrompt(system, "x.yaml"))


def setup(system="Be kind.", tool=FIND, more=(), temperatures=(0, 0.3), **endpoint):
    cases = (Case("a", (), system=SystemPrompt(system)), *more)
    tools = toolbox(tool, tool.name)
    return setup_of(
        SuiteTarget("bot", replace(ENDPOINT, **endpoint), temperatures, cases, (), tools)
    )


def changes(before, now, sampling="sent"):
    return changes_since(BaselineTarget({}, before), TargetResult("bot", sampling, setup=now))


def served(*models, **fields):
    return replace(setup(**fields), served_models=list(models))


def test_a_setup_holds_every_prompt_and_tool_of_the_whole_dataset():
    made = setup("One.\nTwo.", more=[own_case()], max_tokens=9, params={"seed": 1}, streams=(True,))
    assert list(made.digests) == [
        *("model", "params", "system", "system@x.yaml", "tool:find", "tool:find@x.yaml")
    ]
    assert made == Snapshot(
        protocol="openai-chat",
        model="m",
        params={"max_tokens": 9, "seed": 1},
        temperatures=[0, 0.3],
        streams=[True],
        system={"system": ["One.", "Two."], "system@x.yaml": ["Be terse."]},
        tools={"find": FIND.definition(), "find@x.yaml": FIND.definition()},
        digests=made.digests,
    )


def test_the_digest_of_a_model_is_what_stored_baselines_hold():
    assert setup().digests["model"] == "8f38e754b2785c4e"


def test_a_key_and_an_address_are_no_part_of_a_setup():
    assert setup(key="secret", base_url="http://localhost") == setup()
    assert changes(setup(), setup()) == []


@pytest.mark.parametrize(
    ("edit", "change"),
    [
        ({"model": "n"}, Change("model", "the model, `m` → `n`")),
        ({"protocol": "gemini"}, Change("model", "the protocol, `openai-chat` → `gemini`")),
        ({"temperatures": (0,)}, Change("temperatures", "the temperatures")),
        ({"streams": (False, True)}, Change("stream", "the `stream` setting")),
        ({"system": "Be rude."}, Change("system", "the system prompt", "-Be kind.\n+Be rude.")),
        (
            {"params": {"stop": "é"}},
            Change("params", "the request's `params`", '-{}\n+{\n+ "stop": "é"\n+}'),
        ),
    ],
)
def test_each_edit_is_one_change(edit, change):
    assert changes(setup(), setup(**edit)) == [change]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({"description": "Seeks."}, "description"),
        ({"parameters": {"type": "object", "required": ["id"]}}, "schema"),
        ({"description": "Seeks.", "strict": True}, "description and strictness"),
    ],
)
def test_an_edited_tool_says_which_part_changed(edit, words):
    [change] = changes(setup(), setup(tool=replace(FIND, **edit)))
    assert (change.piece, change.summary) == ("tool:find", f"the {words} of `find`")


def test_an_edit_that_masking_hides_is_still_a_change():
    before, now = setup(), setup(tool=replace(FIND, description="Seeks."))
    before = replace(before, tools=now.tools)
    assert changes(before, now) == [Change("tool:find", "the definition of `find`")]


def test_a_renamed_tool_is_added_and_removed():
    assert changes(setup(), setup(tool=replace(FIND, name="seek"))) == [
        Change("tool:seek", "the tool `seek`, added"),
        Change("tool:find", "the tool `find`, removed"),
    ]


def test_a_files_own_prompt_and_tool_are_changes_only_if_both_setups_have_them():
    with_file = setup(more=[own_case()])
    assert changes(setup(), with_file) == changes(with_file, setup()) == []
    edited = setup(more=[own_case("Be long.", replace(FIND, description="Seeks."))])
    prompt, tool = changes(with_file, edited)
    assert prompt.summary == "the system prompt in `x.yaml`"
    assert tool.summary == "the description of `find` in `x.yaml`"
    assert '- "description": "Finds.",\n+ "description": "Seeks.",' in tool.diff


def test_a_file_that_came_with_its_cases_hides_no_other_edit():
    edited = setup(tool=replace(FIND, description="Seeks."), more=[own_case()])
    assert [change.piece for change in changes(setup(), edited)] == ["tool:find"]


def test_a_diff_shows_accents_as_they_were_written():
    [change] = changes(setup(params={"stop": "é"}), setup(params={"stop": "ü"}))
    assert change.diff == ' {\n- "stop": "é"\n+ "stop": "ü"\n }'


def test_a_diff_has_one_line_of_context_and_marks_what_it_leaves_out():
    [change] = changes(setup("\n".join("abcdefg")), setup("\n".join("AbcdefG")))
    assert change.diff == "-a\n+A\n b\n…\n f\n-g\n+G"


def test_a_baseline_that_recorded_no_setup_shows_no_change():
    assert changes(Snapshot(), setup()) == []


def test_a_served_version_is_a_change_only_if_it_is_new_under_the_same_name():
    assert changes(served("v1", "v2"), served("v2", "v3")) == [
        Change("served_model", "the served model version, `v1, v2` → `v2, v3`")
    ]
    assert changes(served("v1", "v2"), served("v2")) == []
    assert changes(served(), served("v1")) == []
    assert [each.piece for each in changes(served("v1"), served("v2", model="n"))] == ["model"]


def test_sampling_is_compared_only_if_a_model_answered():
    assert changes(setup(), served("v1"), "rejected") == [
        Change("sampling", "`temperature` was sent and is now rejected")
    ]
    assert changes(setup(), served(), "rejected") == []


def requiring(*names, **properties):
    return {"type": "object", "required": list(names), "properties": properties}


@pytest.mark.parametrize(
    ("schema", "path", "is_new"),
    [
        (requiring("id"), "id", False),
        (requiring("id"), "day", True),
        (requiring("a.b"), "a.b", False),
        (requiring(to=requiring("city")), "to.city", False),
        (requiring("to", "zip", to=requiring("city")), "to.zip", True),
        (requiring(a=requiring(b=requiring("c"))), "a.b.c", False),
        (requiring(rows={"type": "array", "items": requiring("id")}), "rows[].id", False),
        (requiring(rows={"type": "array", "items": requiring("id")}), "rows[].day", True),
        ({"anyOf": [requiring("id"), requiring("day")]}, "day", False),
    ],
)
def test_an_argument_is_newly_required_unless_the_old_schema_required_it(schema, path, is_new):
    baseline = Snapshot(tools={"find@x.yaml": {"parameters": schema}})
    found = list(newly_required(CaseResult("a", unmentioned={"find@x.yaml": [path]}), baseline))
    assert found == ([f"find.{path}"] if is_new else [])


def test_a_new_tool_and_an_unreadable_old_schema_are_passed_over():
    tools = {"broken": {"parameters": {"type": 7}}, "bare": {}}
    case = CaseResult("a", unmentioned={"new": ["id"], "broken": ["id"], "bare": ["id"]})
    assert list(newly_required(case, Snapshot(tools=tools))) == ["bare.id"]


def summaries(before, now):
    return [change.summary for change in changes(before, now)]


def stored(tools, system=None, is_apps=False):
    """Build a setup from tools by their labels, and prompts by their pieces."""
    system = {"system": "Route."} if system is None else system
    made = Snapshot(
        system={piece: [text] for piece, text in system.items()},
        tools={label: tool.definition() for label, tool in tools.items()},
        is_apps=is_apps,
    )
    return made.digested()


def app(tools, system=None):
    return stored(tools, system, is_apps=True)


SEEKS, PAY = replace(FIND, description="Seeks."), Tool("pay", "Pays.", {"type": "object"})


def with_instructions(text):
    offered = replace(toolbox(FIND, "find")["find"], server=ToolServer(text, "shop"))
    return setup_of(SuiteTarget("bot", ENDPOINT, (0,), (), (), {"find": offered}))


@pytest.mark.parametrize(
    ("was", "now", "diff"), [("A", "B", "-A\n+B"), ("", "B", "+B"), ("A", "", "-A")]
)
def test_the_instructions_of_a_server_are_compared(was, now, diff):
    assert changes(with_instructions(was), with_instructions(now)) == [
        Change("instructions:shop", "the instructions of the MCP server `shop`", diff)
    ]


def native(**keys):
    return replace(FIND, native=NativeTool("anthropic", keys))


@pytest.mark.parametrize(
    ("was", "now", "words"),
    [
        (FIND, replace(FIND, annotations={"readOnlyHint": True}), "annotations"),
        (FIND, native(defer=True), "`defer`"),
        (native(defer=True, ttl=1), native(ttl=1), "`defer`"),
        (native(description="A"), replace(native(description="B"), description="B"), "description"),
    ],
)
def test_a_change_beyond_a_plain_function_is_named_by_its_key(was, now, words):
    baseline = BaselineTarget({}, setup(tool=was), rules=Rules())
    [change] = changes_since(baseline, TargetResult("bot", setup=setup(tool=now)))
    assert change.summary == f"the {words} of `find`"


def test_a_tool_that_comes_or_goes_in_a_lasting_file_is_a_change():
    one, two = stored({"find@x.yaml": FIND}), stored({"find@x.yaml": FIND, "pay@x.yaml": PAY})
    assert changes(one, two) == [Change("tool:pay@x.yaml", "the tool `pay` in `x.yaml`, added")]
    assert summaries(two, one) == ["the tool `pay` in `x.yaml`, removed"]
    prompted = stored({"find@x.yaml": FIND}, {"system": "Route.", "system@x.yaml": "Own."})
    assert changes(one, prompted) == []


def test_a_files_version_of_a_shared_tool_is_a_change():
    before = {"find": FIND, "pay@x.yaml": PAY}
    now = stored(before | {"find@x.yaml": SEEKS})
    assert summaries(stored(before), now) == ["the tool `find` in `x.yaml`, added"]


def test_a_tool_is_followed_to_another_file_but_not_to_another_agent():
    before, now = {"find@x": FIND}, {"find@y": SEEKS}
    assert summaries(stored(before), stored(now)) == ["the description of `find` in `y`"]
    assert changes(app(before), app(now)) == changes(stored(before), app(now)) == []


def test_an_application_has_no_prompt_or_tool_until_it_runs():
    unseen = setup(app=App(Path()))
    assert (unseen.is_apps, unseen.system, unseen.tools) == (True, {}, {})
    assert changes(setup(), unseen) == []


@pytest.mark.parametrize(
    ("owner", "where"),
    [
        ("to_billing", "after `to_billing`"),
        ("some cases", "in some cases"),
        ("with pay", "that comes with `pay`"),
    ],
)
def test_an_applications_other_prompt_is_named_by_what_brings_it_out(owner, where):
    before, now = (app({}, {"system": "Route.", f"system@{owner}": text}) for text in "AB")
    assert summaries(before, now) == [f"the system prompt {where}"]


@pytest.mark.parametrize("owner", ["to_billing", "some cases", "with pay"])
def test_an_applications_new_tool_is_a_change_only_after_a_hand_off_that_both_met(owner):
    system = {"system": "Route.", f"system@{owner}": "Bill."}
    now = app({f"pay@{owner}": PAY}, system)
    expected = ["the tool `pay` after `to_billing`, added"] if owner == "to_billing" else []
    assert summaries(app({}, system), now) == expected
    assert changes(app({}), now) == []


def test_a_tool_that_now_equals_the_first_agents_is_not_called_removed():
    system = {"system": "Route.", "system@to_billing": "Bill."}
    same, own = app({"find": FIND}, system), app({"find": FIND, "find@to_billing": SEEKS}, system)
    assert changes(own, same) == changes(same, own) == []


def test_a_tool_that_moves_to_or_from_the_first_agent_is_one_change():
    system = {"system": "Route.", "system@to_billing": "Bill."}
    first, later = app({"find": FIND}, system), app({"find@to_billing": FIND}, system)
    assert summaries(first, later) == ["the tool `find`, removed"]
    assert summaries(later, first) == ["the tool `find`, added"]


def test_joining_setups_adds_only_the_pieces_that_some_cases_bring_out():
    mine = app({"find": FIND, "pay@b": PAY}, {"system": "Mine.", "system@b": "Mine."})
    other = app(
        {"gone": FIND, "find@a": SEEKS, "pay@b": FIND},
        {"instructions:gone": "Old.", "system@a": "Other.", "system@b": "Other."},
    )
    joined = with_pieces_of(mine, other)
    assert joined == app(
        {"find": FIND, "find@a": SEEKS, "pay@b": PAY},
        {"system": "Mine.", "system@a": "Other.", "system@b": "Mine."},
    )
    assert list(joined.system) == ["system", "system@a", "system@b"]
    assert list(joined.tools) == ["find", "find@a", "pay@b"]


def test_a_setup_in_which_nothing_was_seen_takes_the_other_whole():
    unseen, other = Snapshot(served_models=["v2"], is_apps=True), app({"find": FIND})
    assert with_pieces_of(unseen, other) == replace(other, served_models=["v2"])


HINTED = replace(FIND, annotations={"readOnlyHint": True})
CUSTOM = replace(FIND, native=NativeTool("openai-responses", kind="custom"))


def grouped(tool, **namespace):
    return replace(tool, native=NativeTool("openai-responses", namespace=namespace))


def from_first_release(before, now, **fields):
    return comparable_setup(BaselineTarget({}, stored(before), **fields), stored(now))


@pytest.mark.parametrize("owner", ["", "@x.yaml"])
@pytest.mark.parametrize(
    ("recorded", "tool"),
    [
        (FIND, HINTED),
        (FIND, native(defer=True)),
        (replace(FIND, parameters=NO_ARGUMENTS), CUSTOM),
        (Tool("shop", "Sells.", NO_ARGUMENTS), grouped(FIND, name="shop", description="Sells.")),
        (Tool("shop", "", NO_ARGUMENTS), grouped(FIND, name="shop")),
    ],
)
def test_what_the_first_release_did_not_record_is_taken_as_unchanged(recorded, tool, owner):
    before, now = {"pay": PAY, recorded.name + owner: recorded}, {"pay": PAY, f"find{owner}": tool}
    assert from_first_release(before, now) == stored(now)


def test_every_tool_of_a_namespace_stands_for_its_one_entry():
    shop = Tool("shop", "", NO_ARGUMENTS)
    now = {"find": grouped(FIND, name="shop"), "pay": grouped(PAY, name="shop")}
    assert from_first_release({"shop": shop}, now) == stored(now)
    now["shop"] = shop
    assert from_first_release({"shop": shop}, now) == stored(now)


def test_a_baseline_of_a_later_release_is_taken_as_it_is():
    assert from_first_release({"find": FIND}, {"find": HINTED}, rules=Rules()) == stored(
        {"find": FIND}
    )
    before = {"find": FIND, "pay": replace(PAY, annotations={"title": "Pay"})}
    assert from_first_release(before, {"find": HINTED}) == stored(before)


def test_an_edit_since_the_first_release_is_named_without_what_it_did_not_record():
    before = stored({"find": SEEKS})
    assert summaries(before, stored({"find": HINTED})) == ["the description of `find`"]
    assert summaries(stored({}), stored({"find": HINTED})) == ["the tool `find`, added"]
    assert from_first_release({"find": SEEKS}, {"find": CUSTOM}) == before
