from dataclasses import replace

import pytest

from gate.core.chat import Tool
from gate.core.results import BaselineTarget, CaseResult, Change, Setup, TargetResult
from gate.core.schema import compile_schema
from gate.protocols.endpoint import Endpoint
from gate.protocols.vendors import Vendor
from gate.suite.model import Case, OfferedTool, SystemPrompt, Target
from gate.suite.spec import ToolSettings
from gate.verdict.setups import changes_since, newly_required, setup_of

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
    return setup_of(Target("bot", replace(ENDPOINT, **endpoint), temperatures, cases, (), tools))


def changes(before, now, sampling="sent"):
    return changes_since(BaselineTarget({}, before), TargetResult("bot", sampling, setup=now))


def served(*models, **fields):
    return replace(setup(**fields), served_models=list(models))


def test_a_setup_holds_every_prompt_and_tool_of_the_whole_dataset():
    made = setup("One.\nTwo.", more=[own_case()], max_tokens=9, params={"seed": 1}, streams=(True,))
    assert list(made.digests) == [
        *("model", "params", "system", "system@x.yaml", "tool:find", "tool:find@x.yaml")
    ]
    assert made == Setup(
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
    before.tools = now.tools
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
    assert changes(Setup(), setup()) == []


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
    baseline = BaselineTarget({}, Setup(tools={"find@x.yaml": {"parameters": schema}}))
    found = list(newly_required(CaseResult("a", unmentioned={"find@x.yaml": [path]}), baseline))
    assert found == ([f"find.{path}"] if is_new else [])


def test_a_new_tool_and_an_unreadable_old_schema_are_passed_over():
    tools = {"broken": {"parameters": {"type": 7}}, "bare": {}}
    case = CaseResult("a", unmentioned={"new": ["id"], "broken": ["id"], "bare": ["id"]})
    assert list(newly_required(case, BaselineTarget({}, Setup(tools=tools)))) == ["bare.id"]
