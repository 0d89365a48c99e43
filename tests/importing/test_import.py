import json
import os
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.suite.formats import yaml12
from gate.suite.formats.writing import to_yaml
from gate.testing import call, calls
from support import FIND, INTEGER, TEXT, finds, tool


def imported(project, kind, content, name="in.json"):
    project.setup(dataset="out.yaml").write(name, content)
    ran = project.cli("import", kind, name, "--output", "out.yaml")
    assert ran.code == 0, ran.output
    return yaml12.load((project.folder / "out.yaml").read_text(), 0)[0], ran.output


def used(name, arguments):
    return {
        "id": "1",
        "type": "function",
        "function": {"name": name, "arguments": json.dumps(arguments)},
    }


@pytest.mark.parametrize(
    "log",
    [
        {
            "messages": [
                {"role": "system", "content": "S"},
                {"role": "user", "content": "Find {{A}}"},
                {"role": "assistant", "tool_calls": [used("find", {"id": "no"})]},
                {"role": "tool", "tool_call_id": "1", "content": '{"n": 1}'},
                {"role": "assistant", "content": "Done"},
            ],
            "tools": [FIND],
            "seed": 1,
        },
        {
            "request": {
                "system": [{"type": "text", "text": "S"}],
                "tools": [FIND],
                "seed": 1,
                "messages": [
                    {"role": "user", "content": "Find {{A}}"},
                    {
                        "role": "assistant",
                        "content": [
                            {"type": "tool_use", "id": "1", "name": "find", "input": {"id": "no"}}
                        ],
                    },
                    {
                        "role": "user",
                        "content": [
                            {"type": "tool_result", "tool_use_id": "1", "content": '{"n": 1}'}
                        ],
                    },
                ],
            },
            "response": {"role": "assistant", "content": [{"type": "text", "text": "Done"}]},
        },
    ],
)
def test_a_logged_conversation_becomes_a_case_that_its_own_replay_passes(project, log):
    dataset, output = imported(
        project, "chat", json.dumps(log) + "\n" + '{"nonsense": 1}', "in.jsonl"
    )
    steps = [{"expect": finds("no") | {"result": {"n": 1}}}, {"expect": {"no_call": True}}]
    assert (dataset["system"], dataset["cases"][0]["steps"]) == ("S", steps)
    assert (
        "not carried over: `seed`" in output and "skipped an entry: it has no 'messages'" in output
    )
    ran = project.run(script=lambda r: "Done" if r.results else call("find", {"id": "no"}))
    assert (
        ran.target["metrics"]["accuracy"] == 1 and project.model.requests[0].prompt == "Find {{A}}"
    )
    assert (
        "already exists" in project.cli("import", "chat", "in.jsonl", "--output", "out.yaml").output
    )


def test_personal_data_gets_the_same_stand_in_in_prompt_and_call(project):
    arguments = {"mail": "ada@corp.example", "phone": "4155550132", "card": 4111111111111111}
    prompt = "I am Ada@corp.example, (415) 555-0132, card 4111 1111 1111 1111, not bob@corp.example"
    messages = [
        {"role": "user", "content": prompt},
        {"role": "assistant", "tool_calls": [used("t", arguments)]},
    ]
    tools = [tool("t", {"mail": TEXT | {"format": "email"}, "phone": TEXT, "card": INTEGER})]
    (case,) = imported(project, "chat", {"messages": messages, "tools": tools})[0]["cases"]
    masked = case["expect"]["arguments"]
    assert all(masked[key] != arguments[key] for key in arguments) and "corp" not in str(case)
    assert (
        len(set(re.findall(r"\w+@example.com", case["prompt"]))) == 2
        and masked["mail"] in case["prompt"]
    )
    assert re.sub(r"\D", "", case["prompt"])[1:-1] == f"{masked['phone']}{masked['card']}"


def test_promptfoo(project):
    project.write("t.json", [{"type": "function", "function": FIND}])
    project.write(
        "p.json",
        '[{"role": "system", "content": "S"}, {"role": "user", "content": {{ q | dump }}}]',
    )
    project.write("more.csv", "q,__expected\nBye,icontains: bye\n")
    code = "output[0].function.name === 'find'"
    code += " && JSON.parse(output[0].function.arguments).id === '{{q}}'"
    matching = {
        "type": "trajectory:tool-args-match",
        "value": {"name": "find", "args": {"id": "C"}},
    }
    tests = [
        {
            "vars": {"q": ["A", "B"]},
            "assert": [{"type": "javascript", "value": code}, {"type": "cost"}],
        },
        {"vars": {"q": "C"}, "assert": [{"type": "tool-call-f1", "value": ["find"]}, matching]},
        {"vars": {"q": "D"}, "assert": [{"type": "python", "value": "1"}]},
        "file://more.csv",
    ]
    providers = [{"id": "openai:m", "config": {"tools": "file://t.json"}}]
    config = {"prompts": ["file://p.json"], "providers": providers, "tests": tests}
    dataset, output = imported(project, "promptfoo", config, "promptfooconfig.yaml")
    assert [case["expect"] for case in dataset["cases"]] == [
        *map(finds, "ABC"),
        {"text": {"regex": ["(?i)bye"]}},
    ]
    assert (dataset["system"], dataset["tools"]) == ("S", [FIND])
    assert all(words in output for words in ("`cost`", "`python`", "skipped an entry", "providers"))


@pytest.mark.parametrize(
    ("check", "ways"),
    [
        ({"type": "not-contains", "value": "refund"}, [{"tool": "find"}]),
        (
            {"type": "javascript", "value": "output[0].function.name !== 'refund'"},
            [{"tool": "find"}],
        ),
        ({"type": "python", "value": "no_refund(output)"}, []),
    ],
)
def test_a_negative_assertion_never_comes_to_accept_its_tool(project, check, ways):
    valid = {"type": "is-valid-openai-tools-call"}
    tests = [{"assert": [valid]}, {"assert": [valid, check]}]
    providers = [{"config": {"tools": [FIND, tool("refund", {})]}}]
    dataset, _ = imported(
        project, "promptfoo", {"prompts": "Q", "providers": providers, "tests": tests}
    )
    assert [case["expect"] for case in dataset["cases"][1:]] == ways


USE = {"name": "find", "args": {"id": "A"}}
SAID = {"parts": [{"text": "Find A"}]}
OLD = {"query": "Find A", "expected_tool_use": [{"tool_name": "find", "tool_input": {"id": "A"}}]}
EVENTS = {"invocationEvents": [{"content": {"parts": [{"functionCall": USE}]}}]}


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        (
            "adk",
            {
                "eval_cases": [
                    {
                        "conversation": [
                            {"user_content": SAID, "intermediate_data": {"tool_uses": [USE]}}
                        ]
                    }
                ]
            },
        ),
        (
            "adk",
            {"evalCases": [{"conversation": [{"userContent": SAID, "intermediateData": EVENTS}]}]},
        ),
        ("adk", [OLD]),
        ("adk", [{"name": "n", "data": [OLD]}]),
        (
            "deepeval",
            [
                {
                    "input": "Find A",
                    "expected_tools": [{"name": "find", "inputParameters": {"id": "A"}}],
                }
            ],
        ),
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
def test_one_call_in_each_format(project, kind, content):
    (case,) = imported(project, kind, content, "in.csv" if kind == "csv" else "in.json")[0]["cases"]
    assert (case["prompt"], case["expect"]) == ("Find A", finds("A"))
    assert project.cli("validate").code == 0


@pytest.mark.parametrize("kind", ["chat", "promptfoo", "adk", "deepeval", "bfcl", "json"])
@pytest.mark.parametrize("content", ["[1, [], {}]", '{"prompts": 1, "tests": [[]]}', '"x"'])
def test_the_wrong_format_writes_nothing(project, kind, content):
    project.write("in.json", content)
    assert project.cli("import", kind, "in.json", "--output", "out.yaml").code == 2
    assert not (project.folder / "out.yaml").exists()


def test_bfcl_drops_what_its_own_schema_rules_out(project):
    parameters = {
        "type": "dict",
        "properties": {"n": {"type": "float"}, "s": TEXT},
        "required": ["n"],
    }
    asked = {
        "question": [[{"role": "user", "content": "Q"}]],
        "function": [{"name": "a.b", "parameters": parameters}],
    }
    truths = {"x": [{"a.b": {"n": [1, None], "s": ["", "Hi"]}}] * 2, "y": [{"a.b": {"n": ["one"]}}]}
    lines = [asked | {"id": n} for n in truths] + [
        {"id": n, "ground_truth": t} for n, t in truths.items()
    ]
    dataset, output = imported(project, "bfcl", "\n".join(map(json.dumps, lines)))
    each = {"tool": "a_b", "arguments": {"n": 1, "s": {"$optional": {"$like": "Hi"}}}}
    assert [case["expect"] for case in dataset["cases"]] == [
        {"calls": [each, each], "parallel": True}
    ]
    assert "`n` = null" in output and "rules out every accepted value" in output


def first_accepted(value):
    if isinstance(value, dict):
        chosen = {key: [v for v in values if v not in ("", None)] for key, values in value.items()}
        return {key: first_accepted(values[0]) for key, values in chosen.items() if values}
    return list(map(first_accepted, value)) if isinstance(value, list) else value


@pytest.mark.skipif("BFCL_DIR" not in os.environ, reason="set BFCL_DIR to BFCL v4's data folder")
def test_bfcls_own_answers_pass_and_spoiled_ones_do_not(project):
    folder, answers = Path(os.environ["BFCL_DIR"]), {}
    names = [
        f"BFCL_v4_{n}.json" for n in ("simple_python", "multiple", "parallel", "parallel_multiple")
    ]
    files = [path for name in names for path in (folder / name, folder / "possible_answer" / name)]
    for line in (line for path in files[1::2] for line in path.read_text().splitlines()):
        entry = json.loads(line)
        answers[entry["id"]] = [
            (n.replace(".", "_"), first_accepted(a))
            for c in entry["ground_truth"]
            for n, a in c.items()
        ]
    assert project.cli("import", "bfcl", *files, "--output", "out.yaml").code == 0
    cases = [
        c | {"prompt": c["id"]}
        for c in yaml12.load((project.folder / "out.yaml").read_text(), 0)[0]["cases"]
    ]

    def passes(spoil):
        def script(request):
            (name, arguments), *rest = answers[request.prompt]
            return calls(*(call(*each) for each in [*spoil(name, arguments), *rest]))

        ran = project.setup(cases, script, temperatures=[0]).run()
        return sum(case["status"] == "pass" for case in ran.cases.values())

    right = passes(lambda *made: [made])
    print(f"{right} of {len(answers)} pass; {len(cases)} were imported")
    assert right / len(answers) >= 0.985
    assert passes(lambda name, a: [(name, a | {next(iter(a)): "spoilt"})]) == 0
    assert passes(lambda name, a: [(name + "x", a)]) == passes(lambda *_: []) == 0
    assert passes(lambda *made: [made, made]) == 0


TRICKY = st.sampled_from(
    ["no", "1e3", "0o7", "02134", "null", "", " a", "a\n b\n", "a\x85b", ".5", "-"]
)
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text()
    | TRICKY,
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.text().filter(lambda key: key != "<<") | TRICKY, inner)
    ),
    max_leaves=8,
)


@given(JSON)
def test_written_yaml_loads_back_the_same(value):
    assert json.dumps(yaml12.load(to_yaml({"v": value}, "dataset", ["a\nb"]), 0)[0]) == json.dumps(
        {"v": value}
    )
