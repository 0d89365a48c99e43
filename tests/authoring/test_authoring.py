import json
import socket
import subprocess
import sys

import jsonschema
import pytest

from gate.schema.flaws import schema_flaws
from gate.schema.samples import sample
from gate.schema.shapes import compile_schema
from gate.suite.formats import yaml12
from gate.testing import call, http_error
from support import FIND, INTEGER, REFUND, ROOT, TEXT, finds, lookups, obj, tool

SERVER = [sys.executable, str(ROOT / "tests/mcp_server.py")]
SERVED = [
    {"name": t["name"], "inputSchema": t["parameters"], "annotations": {"readOnlyHint": t is FIND}}
    for t in (FIND, REFUND)
]


def read(path):
    return yaml12.load(path.read_text(), 0)[0]


def fits(path, name):
    jsonschema.validate(read(path), json.loads((ROOT / f"schema/{name}.schema.json").read_text()))


def test_init_leads_to_a_green_run_and_overwrites_nothing(project):
    project.write("mine.json", [FIND])
    ran = project.cli(
        "init", "--tools", "mine.json", "--base-url", project.model.url, "--model", "m"
    )
    assert ran.output.endswith("toolcall-gate baseline\n  toolcall-gate run\n")
    project.model.play(
        lambda r: "Hi" if "Hello" in r.prompt else call("find", {"id": r.prompt.split('"')[1]})
    )
    assert project.baseline().run().target["metrics"]["accuracy"] == 1
    config = project.folder / "toolcall-gate.yaml"
    before = config.read_text()
    assert "yaml-language-server" in before and read(config)["confirm"] == "auto"
    assert read(config)["max_regressions"] == 0
    assert read(config)["max_drop"] == {"accuracy": "5%", "tool_selection": "5%"}
    assert "Kept toolcall-gate.yaml" in project.cli("init").output and config.read_text() == before


def test_init_with_no_flag_is_valid_and_fits_the_published_schemas(project):
    assert "OPENAI_API_KEY" in project.cli("init").output and project.cli("validate").code == 0
    assert (
        "secrets.OPENAI_API_KEY"
        in (project.folder / ".github/workflows/toolcall-gate.yml").read_text()
    )
    for folder in (project.folder, ROOT / "gate/example"):
        fits(folder / "toolcall-gate.yaml", "config")
    for path in (
        *project.folder.glob("*cases/*"),
        *ROOT.glob("gate/example/cases/*"),
        *ROOT.glob("gate/suite/cases/builtin/*"),
    ):
        fits(path, "dataset")
    with pytest.raises(jsonschema.ValidationError):
        fits(project.write("bad.yaml", {"targets": {"a": {"modle": "m"}}}), "config")


def test_an_mcp_server_gives_its_tools_page_by_page_and_a_changed_one_is_what_runs(project):
    project.write("served.json", SERVED)
    flags = ("--base-url", project.model.url, "--model", "m")
    assert project.cli("init", "--mcp", " ".join(SERVER), *flags).code == 0
    assert "tool_settings" not in read(project.folder / "toolcall-gate.yaml")
    project.write("served.json", [SERVED[0] | {"description": "Changed"}, SERVED[1]])
    project.run(script=lambda _: "Hi")
    assert "Changed" in project.model.requests[0].text


def test_an_mcp_server_over_http_and_its_outage(project):
    project.write("served.json", SERVED)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        project.setup(tools={"mcp": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"})
        server = subprocess.Popen([*SERVER, str(listener.fileno())], pass_fds=[listener.fileno()])
    try:
        assert project.run().code == 0 and project.model.requests[0].tools == ("find", "refund")
    finally:
        server.kill()
        server.wait()
    assert project.run().code == 3
    ran = project.setup(tools={"mcp": [sys.executable, "-c", "exit('no database')"]}).run()
    assert ran.code == 2 and "no database" in ran.output


BOOK = tool(
    "book",
    {"date": TEXT | {"format": "date"}, "seats": INTEGER, "slot": {"enum": ["am", "pm"]}},
    ["date"],
)


def test_generate_keeps_only_drafts_that_fit_and_marks_them(project):
    def drafter(request):
        slot = {"slot": "am"} if "slot is" in request.prompt else {}
        seats = {"seats": "two"} if "writes seats" in request.prompt else {}
        return call(
            "save_case",
            {"prompt": request.prompt, "arguments": {"date": "2027-01-05"} | slot | seats},
        )

    project.setup(script=drafter, tools=[BOOK, FIND], dataset="g.yaml")
    ran = project.cli("generate", "--tool", "book", "--output", "g.yaml")
    cases = {
        case["id"].removeprefix("book/"): case for case in read(project.folder / "g.yaml")["cases"]
    }
    assert list(cases) == [
        "plain",
        "omitted-options",
        "missing-date",
        "odd-date",
        "slot-am",
        "not-find",
        "no-tool",
    ]
    assert (
        "`book/odd-seats`: it does not fit the schema" in ran.output
        and "`book/slot-pm`" in ran.output
    )
    assert cases["omitted-options"]["expect"]["arguments"]["slot"] == {"$absent": True}
    assert cases["missing-date"]["expect"] == {"no_call": True}
    assert "model-labelled" in (project.folder / "g.yaml").read_text()
    assert "7 drafts await review" in project.cli("validate").output
    assert project.cli("generate", script=lambda _: http_error(401)).code == 3


def test_generated_cases_load_beside_the_starters(project):
    project.cli("init", "--base-url", project.model.url, "--model", "m")
    draft = lambda r: call("save_case", {"prompt": r.prompt, "arguments": {"order_id": "A"}})  # noqa: E731
    assert project.cli("generate", script=draft).code == project.cli("validate").code == 0


@pytest.mark.parametrize(
    ("setup", "words"),
    [
        ({}, "no case expects a call to `refund`"),
        ({}, "no case is mandatory"),
        ({}, "no case expects no call"),
        ({"cases": lookups(19)}, "until there are 20 cases"),
        ({"cases": [{"prompt": "", "expect": {"tool": "find"}}]}, "no case checks `id`"),
        (
            {"cases": [*lookups(1), {"prompt": "a-0 ", "expect": finds("B")}]},
            "asks the same as `c0`",
        ),
        ({"tools": [FIND, tool("Find_", {}) | {"description": "x"}]}, "nearly the same name"),
        ({"tools": [FIND, REFUND | {"description": "Find."}]}, "nearly the same description"),
        ({"tools": [FIND | {"description": ""}]}, "has no description"),
        ({"tools": [FIND, tool("a.b", {})]}, "a name with such characters"),
        ({"tools": [FIND | {"strict": True}]}, "additionalProperties: false"),
        ({"tools": [FIND, BOOK], "target": {"provider": "ollama"}}, "drops `format`"),
    ],
)
def test_validate_says_where_a_suite_is_weak(project, setup, words):
    ran = project.setup(**setup).cli("validate")
    (warning,) = (each for each in ran.output.split("warning:") if words in each)
    assert ran.code == 0 and ".yaml:" in warning


def test_the_example_draws_no_warning(project):
    ran = project.cli("validate", "--config", ROOT / "gate/example/toolcall-gate.yaml")
    assert ran.output == "Valid. support-bot: 30 cases, 5 tools, no baseline.\n"


@pytest.mark.parametrize(
    "schema",
    [
        TEXT | {"pattern": r"^[A-Z]{2}-\d{4}$"},
        TEXT | {"format": "uuid"},
        TEXT | {"minLength": 30},
        INTEGER | {"exclusiveMinimum": 100, "multipleOf": 7},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        {"type": "array", "items": obj({"next": {"$ref": "#"}}), "minItems": 2},
        {"anyOf": [{"type": "null"}, {"enum": ["a"]}]},
    ],
)
def test_a_sample_fits_its_schema(schema):
    shape = compile_schema(obj({"v": schema}, ["v"]))
    assert sample(shape)["v"] is not None and schema_flaws(sample(shape), shape) == []
