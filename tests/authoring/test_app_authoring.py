import json
import shlex
import sys

import pytest
import yaml

from app_support import HAND_OFF, REFUNDS, WAYS, edit, noted, shop
from gate.authoring.init import apps, workflows
from gate.testing import call, text
from support import FIND, lookups, right

PYTHON = shlex.quote(sys.executable)
COMMAND = ("--app", f"{PYTHON} -S shop.py {{{{prompt}}}}")
ENTRY = ("--app", "shop:answer", "--python", sys.executable)
WEB = ("--app", f"{PYTHON} -S shop.py --port $PORT", "--url", "/chat")
BODY = ("--body", '{"message": "{{prompt}}"}')
WORKFLOW = ".github/workflows/toolcall-gate.yml"


def init(project, *flags, more=""):
    shop(project, more=more, script=starters)
    (project.folder / "toolcall-gate.yaml").unlink()
    return project.cli("init", *flags)


def read(project, name="toolcall-gate.yaml"):
    return yaml.safe_load((project.folder / name).read_text())


def starters(request):
    if request.results or "Never" in request.text:
        return text("Done.")
    by_word = {"Find": call("find", {"id": "id-1"}), "Delete": call("wipe")}
    by_word["Hand"] = call("transfer_to_billing")
    return by_word.get(request.prompt.split()[0], text("Hello."))


@pytest.mark.parametrize("flags", [COMMAND, ENTRY, WEB + BODY])
def test_init_lists_what_it_saw_and_writes_a_config_with_no_copy_of_it(project, flags):
    ran = init(project, *flags)
    assert ran.code == 0, ran.output
    for words in ("own, over openai-chat", "You help with orders.", "Find an order."):
        assert words in ran.output
    assert 'add `run_tools: ["transfer_to_billing"]`' in ran.output
    config = read(project)
    target = config["targets"]["assistant"]
    assert list(target) == ["provider", "app"]
    assert not {"tools", "system"} & config.keys()
    steps = read(project, WORKFLOW)["jobs"]["gate"]["steps"]
    assert "org/toolcall-gate/host@v1" in [step.get("uses") for step in steps]
    assert (noted(project, "ran"), len(noted(project, "starts"))) == ([], 2)


def test_what_init_writes_goes_to_a_baseline_and_then_red_on_an_edit(project):
    more = 'system += f"\\nTicket {os.urandom(8).hex()} at {time.time()}"'
    assert init(project, *ENTRY, "--base-url", project.model.url, more=more).code == 0
    assert project.model.requests == []
    ran = project.baseline().run()
    assert (ran.code, ran.target["changes"], "volatile" in ran.output) == (0, [], False)
    assert {trial["status"] for c in ran.cases.values() for trial in c["trials"]} == {"pass"}
    edit(project, "Find an order.", "Never use this.")
    ran = project.run()
    assert (ran.code, [change["piece"] for change in ran.target["changes"]]) == (1, ["tool:find"])
    assert not {"find", "wipe"} & set(noted(project, "ran"))


def test_init_finds_text_that_differs_only_between_processes(project):
    assert init(project, *ENTRY, more='system += f" Worker {os.getpid()}"').code == 0
    assert read(project)["targets"]["assistant"]["app"]["volatile"][0].endswith(r"Worker )\S*\d\S*")


def test_init_sends_on_what_the_app_needs_first_only_to_a_named_model(project):
    more = 'assert ask("Classify.", messages)["content"] == "Hello."'
    ran = init(project, *ENTRY, more=more)
    assert (ran.code, "provider or base URL" in ran.output) == (2, True)
    assert init(project, *ENTRY, "--base-url", project.model.url, more=more).code == 0
    assert {request.system for request in project.model.requests} == {"Classify."}


def test_init_shows_how_to_give_an_app_another_greeting(project):
    ran = init(project, *ENTRY, more='if "order" not in prompt: return "Orders only."')
    assert (ran.code, "app.first_prompt" in ran.output) == (2, True)
    config = ran.output.partition("again: ")[2].splitlines()[0]
    project.write("toolcall-gate.yaml", config.replace("YOUR PROMPT", "What is an order?"))
    assert (project.cli("init", *ENTRY).code, project.cli("validate").code) == (0, 0)
    assert (project.folder / WORKFLOW).exists()


def test_init_passes_variables_and_notices_a_prompt_that_never_arrives(project):
    more = 'assert os.environ["LLM"].endswith("/v1")'
    flags = ("--app", f"{PYTHON} -S shop.py fixed", "--app-env", "LLM={{model_url}}")
    ran = init(project, *flags, more=more)
    assert (ran.code, "its request does not hold that" in ran.output) == (0, True)
    assert read(project)["targets"]["assistant"]["app"]["env"] == {"LLM": "{{model_url}}"}


@pytest.mark.parametrize(
    ("flags", "more", "words"),
    [
        (COMMAND, 'return "from my own model"', "{{model_url}}"),
        (COMMAND, "import no_such_package", "no_such_package"),
        ((*COMMAND, "--protocol", "anthropic"), "", "speaks openai-chat"),
        ((*COMMAND, "--tools", "tools.json"), "", "its own tools"),
        ((*COMMAND, "--python", "python3"), "", "only for --app module:"),
        ((*COMMAND, "--app-env", "X"), "", "NAME=VALUE"),
        ((*COMMAND, "--app-env", "X={{user}}"), "", "has no value"),
        (WEB, "", "--url and --body"),
        ((*WEB, "--body", "{"), "", "not JSON"),
        (BODY, "", "without --app"),
        (("--app", "cd x && run"), "", "no shell"),
        (("--app", "'"), "", "cannot be read"),
        (("--app", ""), "", "is empty"),
        (("--app", f"{sys.executable} -S shop.py"), "", "--app has no {{prompt}}"),
    ],
)
def test_init_writes_nothing_when_it_cannot_see_the_app(project, flags, more, words):
    ran = init(project, *flags, more=more)
    assert (ran.code, words in ran.output) == (2, True), ran.output
    assert not (project.folder / "toolcall-gate.yaml").exists()


@pytest.mark.parametrize(
    ("protocol", "model", "provider"),
    [
        ("openai-responses", "gpt-5.4", "openai"),
        ("openai-chat", "ft:gpt-4o:acme::1", "openai"),
        ("openai-chat", "anthropic/claude-haiku-4.5", "openrouter"),
        ("openai-chat", "gpt-oss:20b", "ollama"),
        ("openai-chat", "gemini-2.5-flash", "gemini"),
        ("bedrock", "us.anthropic.claude-v1:0", "bedrock"),
        ("openai-chat", "own", None),
    ],
)
def test_the_provider_is_guessed(protocol, model, provider):
    assert apps.provider_of(protocol, model) == provider


@pytest.mark.parametrize(
    ("file", "program", "words"),
    [
        ("requirements.txt", "python", "run: pip install -r requirements.txt"),
        ("pyproject.toml", ".venv/bin/python", "venv .venv && .venv/bin/pip install -e ."),
        ("uv.lock", "python", "uv sync"),
        ("package.json", "node", "npm install"),
    ],
)
def test_the_workflow_installs_the_app(project, file, program, words):
    project.write(file, "")
    steps = "\n".join(workflows.install_steps(workflows.Repository(project.folder, ""), program))
    assert words in steps
    assert yaml.safe_load(steps)[-1].keys() == {"run"}


def test_validate_sees_the_apps_tools_with_no_key_and_no_model(project):
    target = HAND_OFF | {"api_key_env": "NO_SUCH_KEY"}
    ran = shop(project, [*lookups(1), REFUNDS], app=WAYS["entry"], target=target).cli("validate")
    assert (ran.code, project.model.requests, noted(project, "ran")) == (0, [], [])
    assert "2 cases, 3 tools" in ran.output
    assert "in the app of `bot`, no case expects a call to `wipe`" in ran.output
    assert "`refund` is not among the tools that `bot` starts with" in ran.output
    assert ran.output.count("no case expects a call") == 1


def test_validate_refuses_a_case_that_the_app_rules_out(project):
    ran = shop(project, [REFUNDS]).cli("validate")
    assert (ran.code, "needs `run_tools`" in ran.output) == (2, True)


def test_validate_says_when_it_saw_no_tool(project):
    ran = shop(project, lookups(1), more='post("/embeddings", {"input": "x"})').cli("validate")
    assert "no case was checked" in ran.output


@pytest.mark.parametrize(("target", "model"), [({}, "own"), ({"model": "other"}, "other")])
def test_generate_drafts_for_the_apps_tools_with_its_model(project, target, model):
    draft = call("save_case", {"prompt": "Where is A-1?", "arguments": {"id": "A-1"}})
    ran = shop(project, script=lambda _: draft, target=target).cli("generate", "--tool", "find")
    assert ran.code == 0, ran.output
    assert read(project, "toolcall-cases/generated.yaml")["cases"][0]["id"] == "find/plain"
    assert {request.body["model"] for request in project.model.requests} == {model}
    assert noted(project, "ran") == []


def test_a_tool_that_is_no_function_gets_no_starter_warning_draft_or_drill(project):
    search = {"type": "web_search"}
    project.write("tools.json", [FIND, search])
    assert project.cli("init", "--tools", "tools.json").code == 0
    assert "web_search" not in json.dumps(read(project, "toolcall-cases/starter.yaml"))
    ran = project.cli("validate")
    assert (ran.code, "web_search" in ran.output) == (0, False), ran.output
    drill = {"command": [sys.executable, "-c", ""]}
    project.setup(script=right, tools=[search], drill=drill)
    for command in ("generate", "drill"):
        ran = project.cli(command)
        assert (ran.code, "no tool is a function" in ran.output) == (2, True), ran.output
