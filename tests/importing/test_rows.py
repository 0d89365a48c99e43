import re
import shlex

import pytest

from gate.suite.formats import yaml12
from importing_support import imported
from support import finds


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        (
            "json",
            {
                "suite": "s",
                "rows": [{"Query": "Find A", "expectedTool": "find", "params": {"id": "A"}}],
            },
        ),
        ("csv", 'Query;Expected tool;Params\nFind A;find;{"id": "A"}'),
    ],
)
def test_a_row_gives_its_call(project, kind, content):
    (case,) = imported(project, kind, content, f"in.{kind}")[0]["cases"]
    assert (case["prompt"], case["expect"]) == ("Find A", finds("A"))
    assert project.cli("validate").code == 0


FIND, REFUND, NONE = {"tool": "find"}, {"tool": "refund"}, {"no_call": True}
GOOD = {"prompt": "First", "expected_tool": "find"}


@pytest.mark.parametrize(
    ("fields", "expect"),
    [
        ({"expected_tools": [{"name": "find", "params": {"id": "A"}}]}, finds("A")),
        (
            {"expected_calls": [{"function": {"name": "find", "arguments": '{"id": "A"}'}}]},
            finds("A"),
        ),
        ({"expected_tools": repr([{"toolName": "find", "args": {"id": "A"}}])}, finds("A")),
        ({"expected": '{"tool": "find", "arguments": {"id": "A"}}'}, finds("A")),
        ({"expected_tools": "['find' 'refund']"}, {"calls": [FIND, REFUND]}),
        ({"expected_tools": "find -> refund"}, {"calls": [FIND, REFUND], "ordered": True}),
        ({"expected_tool": "find or none"}, {"any_of": [FIND, NONE]}),
        ({"expected_tool": "", "acceptable_tools": "find, refund"}, {"any_of": [FIND, REFUND]}),
        (
            {"expected_tool": "find", "acceptable_tools": ["refund", "find"]},
            {"any_of": [FIND, REFUND]},
        ),
        ({"expected_tools": []}, NONE),
        ({"expect": "clarification"}, NONE),
        ({"expected_tool": "find", "acceptable_tools": "none"}, FIND),
        ({"expected_tools": [{"name": "find", "required": "n/a"}]}, FIND),
        ({"expected_tools": [], "any_of": ["find", "refund"]}, {"any_of": [FIND, REFUND]}),
        ({"expected_tools": [{"name": " find "}]}, FIND),
        (
            {"expected": {"tool_sequence": ["find", "refund"]}},
            {"calls": [FIND, REFUND], "ordered": True},
        ),
        ({"expected": {"tools": [], "contains": ["a"]}}, {"text": {"contains": ["a"]}}),
        ({"expected_tool": None}, NONE),
        ({"no_call": "yes", "must_contain": "a, b; c"}, {"text": {"contains": ["a, b", "c"]}}),
    ],
)
def test_the_usual_ways_to_write_what_is_expected(project, fields, expect):
    (case,) = imported(project, "json", [{"question": "Q"} | fields])[0]["cases"]
    assert (case["prompt"], case["expect"]) == ("Q", expect)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"expected_phrases": ["hi"]},
        {"expected_tool": "N/A"},
        {"expected_tool": "?"},
        {"expected_tool": "whichever fits"},
        {"expected_tool": {}},
        {"expected_tool": False},
        {"expected_tool": "", "no_call": False},
        {"expected_tool": "find", "no_call": True},
        {"expected_tool": "find", "query": "Another"},
        {"expected_tools": [{"op": "find"}]},
        {"expected_tools": [["find"], ["refund"]]},
        {"expected_tools": '[{"name": "find"'},
        {"expected_tool": "find", "critical": "perhaps"},
        {"turns": [{"user": "Hi"}]},
    ],
)
def test_what_is_unclear_is_skipped(project, fields):
    dataset, output = imported(project, "json", [GOOD, {"prompt": "Q"} | fields])
    assert [case["prompt"] for case in dataset["cases"]] == ["First"]
    assert "skipped an entry" in output


def test_a_sheet_keeps_its_flags_and_loses_only_its_bad_rows(project):
    sheet = "Our tests\nid,prompt,expected_tool,Critical,Skip,Forbid\n0,A,find,yes,no,refund\n"
    sheet += "1,B,find,,too slow,\n2,C\n3,D,find,,,,stray\n"
    dataset, output = imported(project, "csv", sheet, "in.csv")
    assert dataset["cases"] == [
        {"id": "0", "critical": True, "forbid": ["refund"], "prompt": "A", "expect": FIND},
        {"id": "1", "skip": "too slow", "prompt": "B", "expect": FIND},
    ]
    assert "in.csv:5" in output and "in.csv:6" in output


def test_turns_become_steps_and_phrases_need_the_result(project):
    turns = [
        {"user": "Hi", "expected_tools": []},
        {"user": "Find A", "expected_tool": "find", "result": "sent", "contains": ["sent"]},
    ]
    suite = {"system": "S", "long": [{"turns": turns}], "short": {"b": GOOD | {"contains": "x"}}}
    dataset, output = imported(project, "json", suite, "in.yaml")
    long, short = dataset["cases"]
    assert (dataset["system"], long["prompt"], short["id"]) == ("S", "Hi", "b")
    assert long["steps"] == [
        {"expect": NONE},
        {"user": "Find A", "expect": FIND | {"result": "sent"}},
        {"expect": {"text": {"contains": ["sent"]}}},
    ]
    assert short["metadata"] == {"contains": ["x"]} and "has no `result`" in output
    assert project.cli("validate").code == 0


def test_the_map_that_a_refusal_suggests_works(project):
    gold = '{"fn_name": "find", "fn_args": {"id": "A"}}'
    project.write(
        "in.json", {"data": [{"input": {"lang": "en", "question": "Find A"}, "gold": gold}]}
    )
    command = ("import", "json", "in.json", "--output", "out.yaml")
    refused = project.cli(*command)
    assert refused.code == 2 and "`input.lang`" in refused.output
    flags = shlex.split(re.search("probably with (.*)", refused.output)[1])
    assert project.cli(*command, *flags).code == 0
    (case,) = yaml12.load((project.folder / "out.yaml").read_text(), 0)[0]["cases"]
    assert (case["prompt"], case["expect"]) == ("Find A", finds("A"))


@pytest.mark.parametrize(
    ("pair", "words"),
    [("promt=a", "`prompt`"), ("critical=a.b", "finds nothing"), ("cases=a", "finds no list")],
)
def test_a_map_that_finds_nothing_is_refused(project, pair, words):
    project.write("in.json", [GOOD])
    ran = project.cli("import", "json", "in.json", "--output", "out.yaml", "--map", pair)
    assert ran.code == 2 and words in ran.output


def test_a_refusal_does_not_offer_one_field_for_another(project):
    project.write("in.csv", "id,expected_tool\na,find\n")
    ran = project.cli("import", "csv", "in.csv", "--output", "out.yaml")
    assert ran.code == 2 and "--map prompt=KEY" in ran.output


@pytest.mark.parametrize(
    ("sheet", "no_calls", "footers"),
    [
        ("prompt,expected_tool\nFind A,find\nHi,\nTotal: 2 cases,\nLast updated by Sam,\n", 1, 2),
        ("prompt,expected_tool\nFind A,find\n,\nAsk Sam before editing,\n", 0, 1),
        ("id,prompt,expected_tool\n1,Find A,find\n2,Hi,\n,Ask Sam before editing,\n", 1, 1),
        ("id,prompt,expected_tool\n1,Find A,find\nTotal,1,\n", 0, 1),
        ("prompt,expected_tool\nFind A,find\nTotal of 2 and 3?,\n", 1, 0),
        ("prompt,expected_tool\nFind A,find\n\nTotal,none\n", 1, 0),
        ("prompt,expected_tool\nFind A,find\n\nHi,\nThanks,\n", 2, 0),
        ('prompt,expected_tool\n"Find\nA",find\nHi,\n', 1, 0),
    ],
)
def test_a_footer_is_not_a_case_that_expects_no_call(project, sheet, no_calls, footers):
    dataset, output = imported(project, "csv", sheet, "in.csv")
    assert [case["expect"] for case in dataset["cases"]] == [FIND, *[NONE] * no_calls]
    assert (f"Skipped {footers} entr" in output) == ("like a footer" in output) == bool(footers)


def reply(*names, words=None):
    calls = [{"type": "function", "function": {"name": name, "arguments": "{}"}} for name in names]
    return {"role": "assistant", "content": words, "tool_calls": calls}


def test_a_suggested_map_reaches_a_reply_with_or_without_a_call(project):
    offered = [{"name": "find", "parameters": {"type": "object"}}]
    records = [
        {"input_messages": [{"role": "user", "content": "Q"}], "input_tools": offered, "gold": each}
        for each in (reply("find"), reply(words="Which one?"))
    ]
    project.write("in.json", records)
    refused = project.cli("import", "json", "in.json", "--output", "no.yaml")
    flags = shlex.split(re.search("probably with (.*)", refused.output)[1])
    dataset = mapped(project, records, *flags)
    assert [case["expect"] for case in dataset["cases"]] == [FIND, NONE]
    assert dataset["tools"] == offered


def mapped(project, records, *flags):
    project.write("in.json", records)
    ran = project.cli("import", "json", "in.json", "--output", "out.yaml", *flags)
    assert ran.code == 0, ran.output
    return yaml12.load((project.folder / "out.yaml").read_text(), 0)[0]


@pytest.mark.parametrize(
    ("written", "path"),
    [
        ([["find"], ["refund", "find"]], "plan"),
        ([{"calls": ["find"]}, {"calls": ["refund", "find"]}], "plan.*.calls"),
        ([reply("find"), {"role": "tool", "content": "ok"}, reply("refund", "find")], "plan"),
    ],
)
def test_calls_in_rounds_become_steps(project, written, path):
    dataset = mapped(project, [{"prompt": "Q", "plan": written}], "--map", f"expected_tool={path}")
    steps = [{"expect": FIND}, {"expect": {"calls": [REFUND, FIND]}}]
    assert dataset["cases"][0]["steps"] == steps


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"expected_tools": ["find", "refund"]}, "any order will pass"),
        (
            {"expected_call": {"name": "find", "args": {"id": {"$pattern": "A"}}}},
            "`$pattern` is not",
        ),
        ({"expected_tool": "find", "expected_params": {"id": 1}}, "expected_args=expected_params"),
    ],
)
def test_what_may_have_meant_more_is_named(project, fields, words):
    assert words in imported(project, "json", [{"prompt": "Q"} | fields])[1]


def test_a_suggested_map_finds_records_that_lie_deep_and_takes_no_id_for_a_tool(project):
    rows = [{"ref": f"T{n}", "said": {"text": "Find A"}, "gold": {"fn": "find"}} for n in (1, 2)]
    suite = {"data": {"scenarios": rows}}
    project.write("in.json", suite)
    refused = project.cli("import", "json", "in.json", "--output", "no.yaml")
    flags = shlex.split(re.search("probably with (.*)", refused.output)[1])
    assert [case["expect"] for case in mapped(project, suite, *flags)["cases"]] == [FIND, FIND]
