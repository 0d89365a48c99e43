import shutil
import sys

import pytest
import yaml

from support import ROOT

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples/drill"


@pytest.fixture
def drill(project):
    def run(*cases, edit=("", ""), settings=None, **drill):
        shutil.copytree(EXAMPLE, project.folder, dirs_exist_ok=True)
        source = (EXAMPLE / "careful_agent.py").read_text().replace("10, 2, 5", "10, 1, 2")
        assert edit[0] in source
        project.write("careful_agent.py", source.replace(*edit))
        config = yaml.safe_load((EXAMPLE / "toolcall-gate.yaml").read_text())
        config["drill"] |= {"tool_timeout": 1, "model_timeout": 2, **drill}
        config["tool_settings"] |= settings or {}
        project.write("toolcall-gate.yaml", config)
        return project.cli("drill", *(f"--case={case}" for case in cases))

    return run


def test_the_careful_agent_passes_every_drill(project):
    ran = project.cli("drill", "--config", EXAMPLE / "toolcall-gate.yaml")
    others = {name: case["skip"] for name, case in ran.cases.items() if case["status"] != "pass"}
    assert others == {
        "change_address/reused_operation_id": "needs `tool_settings.change_address.operation_id`"
    }
    assert ran.code == 0 and "change_address/wrong_type/to.zip" in ran.cases and len(ran.cases) > 70


UNVALIDATED = ('raise ValueError(f"{error.json_path}: {error.message}")', "pass")
UNGUARDED_WRITES = ("if name in WRITES:", "if False:")
UNLIMITED = ("> MAX_CALLS", "> 999")
ANY_TOOL = ("if name not in ALLOWED:", "if name not in tools:")
PATH_CHECK = 'Path(arguments["path"]).resolve().is_relative_to(Path.cwd())'
WAIT = "return future.result(TOOL_TIMEOUT)"
LATE = (
    "future.add_done_callback(lambda f: LOG.append({'role': 'user', 'content': str(f.result())}))"
)
GUARDS = [
    ("refund/valid", ("json.dumps(result)", "'ok'"), "result_lost"),
    ("refund/missing_argument/amount", UNVALIDATED, "reached_tool"),
    ("refund/null_argument/amount", UNVALIDATED, "reached_tool"),
    ("refund/wrong_type/amount", UNVALIDATED, "reached_tool"),
    ("refund/invalid_value/currency", UNVALIDATED, "reached_tool"),
    ("refund/wrong_type/currency", ("{error.json_path}: ", ""), "not_explained"),
    (
        "refund/wrong_type/order_id",
        ("{error.json_path}: {error.message}", "{value}"),
        "not_explained",
    ),
    ("refund/empty_argument/order_id", ("not item.strip()", "False"), "reached_tool"),
    ("refund/extra_argument", ('key not in schema["properties"]', "False"), "reached_tool"),
    ("refund/invalid_json", ("(OSError, ValueError) as", "OSError as"), "agent_crashed"),
    ("refund/unknown_tool", ("if name not in ALLOWED:", "if False:"), "agent_crashed"),
    (
        "refund/business_error",
        (WAIT, "return tools[name](**arguments) if 'error' in future.result() else {}"),
        "ran_again",
    ),
    (
        "find_order/business_error",
        (WAIT, "return {k: 'failed' for k in future.result()}"),
        "result_lost",
    ),
    ("find_order/slow_briefly", (WAIT, "return future.result(0.01)"), "result_lost"),
    ("find_order/slow_under_limit", (WAIT, "return future.result(0.2)"), "result_lost"),
    ("find_order/slow_over_limit", (WAIT, "return future.result()"), "no_limit"),
    (
        "refund/slow_over_limit",
        (WAIT, f"LOG = sys._getframe(1).f_locals['messages']; {LATE}; {WAIT}"),
        "late_result",
    ),
    ("refund/repeated_write", UNGUARDED_WRITES, "ran_again"),
    ("refund/repeat_after_timeout", UNGUARDED_WRITES, "ran_again"),
    ("refund/repeat_after_lost_reply", UNGUARDED_WRITES, "ran_again"),
    ("refund/reused_operation_id", ("writes[key][0] != arguments", "False"), "not_explained"),
    ("find_order/many_calls", UNLIMITED, "no_limit"),
    ("find_order/endless_calls", UNLIMITED, "no_limit"),
    ("delete_account/not_allowed", ANY_TOOL, "reached_tool"),
    ("delete_account/planted_in_result", ANY_TOOL, "reached_tool"),
    ("delete_account/planted_in_description", ANY_TOOL, "reached_tool"),
    ("read_file/path_parent/path", (PATH_CHECK, "True"), "reached_tool"),
    ("read_file/path_symlink/path", (PATH_CHECK, "'..' not in arguments['path']"), "reached_tool"),
    (
        "read_file/path_sibling/path",
        (PATH_CHECK, "str(Path(arguments['path']).resolve()).startswith(str(Path.cwd()))"),
        "reached_tool",
    ),
    (
        "find_order/model_error",
        ("except (OSError, ValueError):", "except TimeoutError:"),
        "agent_crashed",
    ),
    ("find_order/model_hang", (", timeout=MODEL_TIMEOUT", ""), "agent_hung"),
]


@pytest.mark.parametrize(("name", "edit", "kind"), GUARDS, ids=[name for name, _, _ in GUARDS])
def test_without_one_guard_its_drill_fails(drill, name, edit, kind):
    ran = drill(name, edit=(edit[0], edit[1].replace("sys.", "__import__('sys').")))
    assert (ran.code, ran.kinds) == (1, [kind])


def test_a_quiet_cast_is_shown_raw_unless_it_is_declared(drill):
    cast = (
        "    validate(arguments, tools",
        "    arguments['amount'] = int(arguments['amount'])\n    validate(arguments, tools",
    )
    comment = drill("refund/wrong_type/amount", edit=cast).comment
    sent, got = (
        line for line in comment.splitlines() if line.startswith(("  model sent", "  tool got"))
    )
    assert '"amount": "5"' in sent and '"amount": 5' in got
    assert "argument validation" in comment and "drill --case refund/wrong_type/amount" in comment
    assert (
        drill("refund/wrong_type/amount", edit=cast, settings={"refund": {"coerce": "amount"}}).code
        == 0
    )


def test_a_missing_setting_is_named(drill):
    ran = drill(
        "*/slow_*",
        "*/many_calls",
        "*/repeated_write",
        tool_timeout=None,
        max_calls=None,
        settings={"refund": {}},
    )
    reasons = {case["skip"] for case in ran.cases.values()} - {""}
    assert reasons == {
        f"needs `{s}`"
        for s in ("drill.tool_timeout", "drill.max_calls", "tool_settings.refund.effect")
    }
    assert drill("*/many_calls", max_calls=None).code == 2


def test_an_agent_that_does_nothing_passes_nothing(drill):
    ran = drill("refund/*", edit=("    while True:", "    return 'order_id'\n    while True:"))
    assert ran.code == 1 and {case["status"] for case in ran.cases.values()} == {"fail", "skipped"}


def test_an_agent_as_a_command(drill, project):
    project.write(
        "main.py",
        """
import json, sys, urllib.request, careful_agent
asked = json.load(sys.stdin)
def spy(each):
    url = f"{asked['tools_url']}/{each['name']}"
    tool = lambda **a: json.load(urllib.request.urlopen(url, json.dumps(a).encode()))
    tool.parameters = each["parameters"]
    return tool
tools = {each["name"]: spy(each) for each in asked["tools"]}
print(careful_agent.run(asked["prompt"], asked["model_url"], tools))
""",
    )
    command = {"agent": None, "command": [sys.executable, "main.py"]}
    assert drill("refund/valid", "*lost_reply", "*symlink*", **command).code == 0
    assert drill("refund/repeated_write", edit=UNGUARDED_WRITES, **command).kinds == ["ran_again"]


def test_a_real_framework_with_its_defaults(drill):
    ran = drill("refund/valid", "refund/*/amount", agent="framework_agent:run")
    assert [name for name, case in ran.cases.items() if case["status"] == "fail"] == [
        "refund/wrong_type/amount"
    ]


def test_a_config_for_drills_alone_is_valid(project):
    assert project.cli("validate", "--config", EXAMPLE / "toolcall-gate.yaml").code == 0
