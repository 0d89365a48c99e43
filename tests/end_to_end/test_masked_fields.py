"""A listed field's value reaches no report and no terminal, however it is written."""

import json
import random
import re

import pytest

from gate.privacy.masking import Masker
from gate.testing import call, calls, text
from support import INTEGER, TEXT, tool

SHIP = tool("ship", {"id": TEXT, "street": TEXT | {"maxLength": 500}, "age": INTEGER})
GLUE = [" ", ", ", '"', '" ', "\n", "\\", "'", " é ", "}", "</b> ", "\t", " 😀 ", "-", ": "]
# Every word of a value holds one of these, and nothing else in a report does.
TRACES = re.compile(r"zq|龘|u9f98")


def private_value(rng):
    words = [
        rng.choice(["zq", "Özq", "龘龘"]) + "".join(rng.choices("abcdefgh123", k=5))
        for _ in range(rng.choice([1, 2, 5, 60, 700]))
    ]
    return "".join(word + rng.choice(GLUE) for word in words[:-1]) + words[-1]


def turn_with(value, rng):
    held = rng.choice([value, value, [value], {"line": value}])
    raw = json.dumps({"id": "B", "street": held}, ensure_ascii=rng.random() < 0.5)
    whole = f'{{"name": "ship", "arguments": {raw}}}'
    return rng.choice(
        [
            call("ship", raw),
            call("unknown", raw),
            call("ship", raw[: rng.randrange(len(raw))]),
            call("ship", raw[:-1] + ",}"),
            call("ship", json.dumps(raw)),
            call("ship", repr({"street": held})),
            call("ship", {"id": value, "street": value}),
            calls(text(f"Sending it to {value}"), call("ship", raw)),
            text(f"<tool_call>{whole}</tool_call>"),
            text(whole[: rng.randrange(1, len(whole))]),
            text(json.dumps({"name": "ship", "arguments": raw})),
            text(f"ship(id='B', street={held!r})"),
            text(f"<function=ship><parameter=street>\n{value}\n</parameter></function>"),
        ]
    )


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_a_listed_field_never_leaks(project, seed, stream):
    rng = random.Random(seed)
    turns = {f"p{n}": turn_with(private_value(rng), rng) for n in range(25)}
    expect = {"tool": "ship", "arguments": {"id": "A", "street": private_value(rng)[:500]}}
    cases = [{"id": prompt, "prompt": prompt, "expect": expect} for prompt in turns]
    project.setup(
        cases,
        lambda request: turns[request.prompt],
        {"stream": stream},
        tools=[SHIP],
        temperatures=[0],
        mask={"fields": ["street"]},
    )
    ran = project.run()
    assert {case["status"] for case in ran.cases.values()} == {"fail"}
    shown = ran.everything
    assert [shown[max(0, m.start() - 80) : m.end() + 40] for m in TRACES.finditer(shown)][:3] == []


def test_a_short_value_is_masked_in_a_finding(project):
    case = {"expect": {"tool": "ship", "arguments": {"age": 41}}}
    ran = project.once(case, call("ship", {"age": 42}), tools=[SHIP], mask={"fields": ["age"]})
    message = ran.trial["findings"][0]["message"]
    assert re.fullmatch(r"age: expected \[masked:\w+\], got \[masked:\w+\]", message)
    assert not re.search(r"age=4", ran.everything)


def test_an_error_about_a_case_does_not_quote_the_field(project):
    cases = [{"prompt": "p", "expect": {"tool": "ship", "arguments": {"age": "Elm Road"}}}]
    ran = project.setup(cases, tools=[SHIP], mask={"fields": ["age"]}).run()
    assert ran.code == 2 and "ship.age" in ran.output and "Elm" not in ran.everything


def test_a_field_called_name_leaves_tools_and_schemas_readable(project):
    tools = [tool("greet", {"name": TEXT})]
    leaked = text('<tool_call>{"name": "greet", "arguments": {"name": "Lovelace"}}</tool_call>')
    ran = project.once(
        {"expect": {"tool": "greet"}}, leaked, tools=tools, mask={"fields": ["name"]}
    )
    assert "Lovelace" not in ran.everything and "expected: greet" in ran.file("junit.xml")
    assert ran.target["setup"]["tools"]["greet"]["parameters"]["properties"] == {"name": TEXT}


@pytest.mark.parametrize(
    "written",
    [
        '{"street": "Flat "A", Elm Road", "id": "kept"}',
        '{"street": Elm Road, "id": "kept"}',
        '{street: "Elm Road", id: "kept"}',
        '{"STREET": "Elm Road", "id": "kept"}',
        r'{"str\u0065et": "Elm Road", "id": "kept"',
        '{"street": "A", "street": "Elm Road", "id": "kept"}',
        '<parameter name="street">Elm Road</parameter> kept',
        "<arg_key>street</arg_key>\n<arg_value>Elm Road</arg_value> kept",
        "<street>Elm Road</street> kept",
    ],
)
def test_a_field_is_found_in_any_spelling(written):
    masked = Masker(fields=["street"]).text(written)
    assert "Elm" not in masked and "kept" in masked


def test_a_slow_pattern_hides_the_whole_text_and_is_named(project):
    pattern = "(y|yy)+$"
    turn = text("Lovelace " + "y" * 60 + "!")
    ran = project.once({"expect": {"tool": "find"}}, turn, mask={"patterns": [pattern]})
    assert "Lovelace" not in ran.everything
    assert [pattern in notice["message"] for notice in ran.results["notices"]] == [True]
