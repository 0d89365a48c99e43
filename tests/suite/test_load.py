import pytest

from gate.suite.formats import yaml12
from support import FIND, TEXT, finds, lookups, tool

CASE = "- id: a\n  prompt: p\n  expect: "


@pytest.mark.parametrize(
    ("cases", "line", "words"),
    [
        ("", 0, "no case"),
        (CASE + "{tool: find}\n  mandatroy: true", 4, "did you mean `mandatory`"),
        (CASE + "{tool: fnid}", 3, "did you mean `find`"),
        (CASE + "{tool: find, arguments: {id: 5}}", 3, "in quotes"),
        (CASE + "{tool: find, arguments: {id: {$lt: 5}}}", 3, "$literal"),
        (CASE + "{tool: find, arguments: {id: {$regex: '('}}}", 3, "regular expression"),
        (CASE + "{tool: find, arguments: {idd: x}}", 3, "no such argument"),
        (CASE + "{tool: find, no_call: true}", 3, "keep one"),
        (CASE + "{}", 3, "expects nothing"),
        (CASE + "{tool: find}\n  prompt: q", 4, "appears twice"),
        (f"{CASE}{{tool: find}}\n" * 2, 4, "already at cases.yaml:1"),
        ("- prompt: '{{today}}'\n  expect: {tool: find}", 1, "add it to `vars`"),
        ("- prompt: a\n\texpect: b", 2, "not tabs"),
        ("[" * 101 + "]" * 101, 1, "100 deep"),
    ],
)
def test_a_bad_dataset_names_the_place_and_the_fix(project, cases, line, words):
    ran = project.setup(cases).run()
    assert (ran.code, ran.results["verdict"], project.model.requests) == (2, "invalid", [])
    assert f"cases.yaml{f':{line}' * bool(line)}" in ran.output and words in ran.output


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"max_drop": 5}, "write 5% or 0.05"),
        ({"max_dorp": 0.1}, "did you mean `max_drop`"),
        ({"tools": "tool.json"}, "there is no file tool.json"),
        ({"tools": [tool("find", {"id": {"$ref": "http://127.0.0.1:1/x"}})]}, "none is fetched"),
        ({"tool_settings": {"refnd": {}}}, "did you mean `refund`"),
        ({"target": {"api_key_env": "LLM_KEY"}}, "LLM_KEY is not set"),
        ({"target": {"base_url": None}}, "OPENAI_API_KEY is not set"),
        ({"target": {"model": "${LLM_MODEL}"}}, "LLM_MODEL is not set"),
        ({"target": {"params": {"temperature": 1}}}, "`temperatures`"),
        ({"version": 2}, "write 1"),
    ],
)
def test_a_bad_config_names_the_fix(project, config, words):
    ran = project.setup(**config).run()
    assert ran.code == 2 and words in ran.output and "toolcall-gate.yaml:" in ran.output


def test_all_errors_come_at_once(project):
    cases = [{"prompt": "a", "expect": {"tool": "x"}}, {"promt": "b", "expect": {"tool": "find"}}]
    assert len(project.setup(cases, max_drop=7).run().results["problems"]) == 3


@pytest.mark.parametrize("flags", [["--case", "typo"], ["--max-drop", "5"], ["--nonsense"]])
def test_a_bad_flag_replaces_a_stale_green(project, flags):
    assert project.setup().run().results["verdict"] == "pass"
    ran = project.run(*flags)
    assert (ran.code, ran.results["verdict"]) == (2, "invalid")


def test_flags_suffice_without_a_config(project):
    project.model.play(lambda _: "Hi")
    project.write("c.jsonl", '{"prompt": "", "expect": {"no_call": true}}\n')
    ran = project.run("--dataset", "c.jsonl", "--model", "m", "--base-url", project.model.url)
    assert (ran.code, ran.target["name"], ran.target["metrics"]["accuracy"]) == (0, "default", 1)


def test_another_address_gets_no_key_unless_one_is_named(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "abcdefgh")
    project.setup().run()
    assert "authorization" not in project.model.requests[0].headers


def test_the_case_beats_its_file_which_beats_the_target_and_the_config(project):
    case = {"prompt": "{{a}}{{b}}{{c}}{{d}}", "vars": {"a": 1}, "expect": finds("x")}
    dataset = {"vars": {"a": 2, "b": 2}, "instruction": "More.", "cases": [case]}
    target, everywhere = {"vars": dict.fromkeys("abc", 3)}, dict.fromkeys("abcd", 4)
    project.setup(dataset, target=target, vars=everywhere, system="S{{d}}").run()
    request = project.model.requests[0]
    assert (request.prompt, request.system) == ("1234", "S4\n\nMore.")


SCHEMA = FIND["parameters"]


@pytest.mark.parametrize(
    "tools",
    [
        [{"type": "function", "function": FIND}],
        [{"name": "find", "input_schema": SCHEMA, "cache_control": {}}],
        {"tools": [{"name": "find", "inputSchema": SCHEMA}]},
        [{"functionDeclarations": [tool("find", {"id": {"type": "STRING"}}, ["id"])]}],
    ],
)
def test_tools_load_in_any_spelling(project, tools):
    project.write("tools.json", tools)
    assert project.setup(tools="tools.json").run().code == 0
    sent = project.model.requests[0].body["tools"][0]["function"]["parameters"]
    assert sent["properties"] == {"id": TEXT}


def test_an_id_comes_from_content_and_not_position(project):
    cases = [{key: case[key] for key in ("prompt", "expect")} for case in lookups(3)]
    assert (
        list(project.setup(cases).run().cases) == list(project.setup(cases[::-1]).run().cases)[::-1]
    )


def test_yaml_is_version_1_2():
    written = "[no, '1', 12:30, 02134, +1555, 2027-01-05, 1e3, true]"
    assert yaml12.load(written, 0)[0] == [
        "no",
        "1",
        "12:30",
        "02134",
        "+1555",
        "2027-01-05",
        1e3,
        True,
    ]


def test_validate_needs_no_key_and_sends_nothing(project):
    ran = project.setup(target={"api_key_env": "LLM_KEY"}).cli("validate")
    assert (ran.code, project.model.requests) == (0, [])


def test_a_bad_flag_is_not_blamed_on_the_config(project):
    assert "toolcall-gate.yaml" not in project.setup().run("--base-url", "nonsense").output
