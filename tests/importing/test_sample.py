from collections import Counter
from itertools import product

import pytest

from gate.importing import sample
from gate.suite.tools import spellings
from importing_support import imported

WORDS = ["".join(letters) for letters in product("abcd", repeat=3)]


def turn(prompt, tool=None):
    reply = {"role": "assistant", "content": "Hello"}
    if tool:
        reply = {"role": "assistant", "function_call": {"name": tool, "arguments": "{}"}}
    return [{"role": "user", "content": prompt}, reply]


def test_near_duplicates_and_the_beginnings_of_a_conversation_are_dropped(project):
    logs = [
        turn("Where is order 17?", "track"),
        turn("where is  order 2300", "track"),
        turn("Where is order 17?", "cancel"),
        turn("Hi"),
        turn("Hi") + turn("Refund it", "refund"),
        turn("Hi"),
    ]
    dataset, output = imported(project, "chat", logs)
    assert [len(case.get("steps", [case])) for case in dataset["cases"]] == [1, 1, 2]
    assert "Wrote 3 cases to out.yaml. Dropped 3 near-duplicates." in output


def test_a_limit_keeps_the_rare_tools(project):
    logs = [turn("First", "early"), *(turn(word, "common") for word in WORDS), turn("Last", "late")]
    project.setup().write("in.json", logs)
    ran = project.cli("import", "chat", "in.json", "--limit", "4", "--output", "out.yaml")
    written = (project.folder / "out.yaml").read_text()
    kept = Counter({tool: written.count(f"tool: {tool}") for tool in ("early", "common", "late")})
    assert kept == {"early": 1, "common": 2, "late": 1}
    assert "Left out 62 over the limit." in ran.output


def test_a_case_that_would_not_load_takes_no_place_under_the_limit(project):
    tools = [{"name": "find", "parameters": {"type": "object"}}]
    names = [*"abcdefgh", *["find"] * 4]
    logs = [{"messages": turn(*pair), "tools": tools} for pair in zip(WORDS, names, strict=False)]
    project.setup().write("in.json", logs)
    ran = project.cli("import", "chat", "in.json", "--limit", "3", "--output", "out.yaml")
    assert "Wrote 3 cases to out.yaml. Skipped 8 entries. Left out 1 over" in ran.output


@pytest.mark.parametrize("bound", [("MOST_CASES", 3), ("_MOST_CHARACTERS", 150)])
def test_a_log_too_large_to_keep_is_sampled_with_a_warning(project, monkeypatch, bound):
    monkeypatch.setattr(sample, *bound)
    dataset, output = imported(project, "chat", [turn(word, "find") for word in WORDS])
    assert len(dataset["cases"]) == 3 and "a sample was taken" in output


WARNINGS = ("under half", "none of the cases expects a call", "unfilled placeholder")


@pytest.mark.parametrize(
    ("logs", "warned"),
    [
        ([turn('Find {"id": 1}', "find"), {}], []),
        ([turn("Find", "find"), {}, {}], ["under half"]),
        ([turn("Hi")], ["none of the cases expects a call"]),
        ([turn("Find {order_id}", "find")], ["unfilled placeholder"]),
        ([turn("Run ```py\n{code}\n```", "find")], ["unfilled placeholder"]),
        ([turn(r'Fix \begin{enumerate}, x_{i}, ${HOME}, f"{x}" and `a = {b}`', "find")], []),
        ([turn("Find {{ order }}", "find")], ["unfilled placeholder"]),
    ],
)
def test_a_doubtful_import_is_warned_of(project, logs, warned):
    _, output = imported(project, "chat", logs)
    assert [warning for warning in WARNINGS if warning in output] == warned


@pytest.mark.parametrize("flag", [("--trace", "1"), ("--map", "prompt=question")])
def test_a_flag_that_the_format_does_not_take_is_refused(project, flag):
    project.setup().write("in.json", [turn("Find", "find")])
    ran = project.cli("import", "chat", "in.json", *flag, "--output", "out.yaml")
    assert ran.code == 2 and f"does not take {flag[0]}" in ran.output


def test_the_tools_that_a_log_repeats_are_not_read_for_each_record(project, monkeypatch):
    read = []
    monkeypatch.setattr(spellings, "as_json_schema", lambda schema: read.append(1) or schema)
    tools = [{"name": "find", "parameters": {"type": "object", "title": "repeated"}}]
    logs = [{"messages": turn(word, "find"), "tools": tools} for word in WORDS[:10]]
    assert len(imported(project, "chat", logs)[0]["cases"]) == 10 and len(read) == 2
