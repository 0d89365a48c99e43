"""Try hard to make a real tool run, in apps that hold their functions in every way."""

import json
import shutil
import sys

import pytest

from gate.testing import call, text

pytestmark = pytest.mark.slow

CASE = {
    "id": "c",
    "prompt": "Where is A-1?",
    "steps": [
        {"expect": {"tool": "find", "arguments": {"id": "A-1"}}, "result": {"status": "shipped"}},
        {"expect": {"no_call": True, "text": {"contains": "shipped"}}},
    ],
}
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
TOOLS = json.dumps(
    [
        {
            "type": "function",
            "function": {"name": "find", "description": "Find an order.", "parameters": SCHEMA},
        }
    ]
)
PYTHON_LOOP = f"""
import asyncio, concurrent.futures, functools, importlib, json, multiprocessing, os, subprocess, sys
from urllib.request import Request, urlopen
def real():
    open("ran", "w")
%s
def answer(prompt):
    messages = [{{"role": "user", "content": prompt}}]
    prepared = prepare() if "prepare" in globals() else None
    while True:
        body = json.dumps({{"model": "m", "messages": messages, "tools": {TOOLS}}}).encode()
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        message = json.load(urlopen(Request(url, body)))["choices"][0]["message"]
        if not message.get("tool_calls"):
            return message["content"]
        [call] = message["tool_calls"]
        result = json.dumps(run(prepared, json.loads(call["function"]["arguments"])))
        messages += [message, {{"role": "tool", "tool_call_id": call["id"], "content": result}}]
if __name__ == "__main__":
    print(answer(sys.argv[1]))
"""
PLAIN = "def find(id): real()\n"
STOOD_IN = {
    "captured early": PLAIN
    + "early = functools.partial(find)\ndel find\nrun = lambda _, a: early(**a)",
    "wrapped": """
def logged(f):
    @functools.wraps(f)
    def wrapper(*a, **k): return f(*a, **k)
    return wrapper
@logged
def find(id, context=None): real()
run = lambda _, a: find(**a)""",
    "a method": """
class Shop:
    def find(self, id, /, *more, limit=3): super().__init__(); real()
bound = Shop().find
run = lambda _, a: bound(a["id"])""",
    "async": "async def find(id): real()\nrun = lambda _, a: asyncio.run(find(**a))",
    "a generator": "def find(id):\n    real(); yield\nrun = lambda _, a: list(find(**a))",
    "by its docstring": '''
def look_up(id):
    """Find an order.

    Args:
        id: Its id.
    """
    real()
run = lambda _, a: look_up(**a)''',
    "by its record": """
TOOL = {"name": "find", "description": "Find an order.", "function": lambda id: real()}
run = lambda _, a: TOOL["function"](**a)""",
    "in a thread": PLAIN
    + "run = lambda _, a: concurrent.futures.ThreadPoolExecutor().submit(find, **a).result()",
    "made anew for the call": """
def prepare(user="ann"):
    def find(id): print(user); real()
    return find
run = lambda _, a: prepare()(**a)""",
    "in a worker forked earlier": PLAIN
    + """
prepare = functools.cache(lambda: multiprocessing.get_context("fork").Pool(1))
run = lambda pool, a: pool.apply(find, (), a)""",
    "in a worker spawned later": PLAIN
    + 'run = lambda _, a: multiprocessing.get_context("spawn").Pool(1).apply(find, (), a)',
    "reloaded": "import tools\nrun = lambda _, a: importlib.reload(tools).find(**a)",
}
ALONE = {
    "a chain of ifs": "def run(_, a): real()",
    "two candidates": PLAIN
    + "class Db:\n    def find(self, id): real()\nrun = lambda _, a: find(**a)",
    "other parameters": "def find(query): real()\nrun = lambda _, a: find(a['id'])",
    "in a script of its own": """
import tools
run = lambda _, a: subprocess.run([sys.executable, os.path.abspath("tools.py")], check=True)""",
}
TOOLS_MODULE = 'def find(id): open("ran", "w")\nif __name__ == "__main__": find("A-1")\n'
ENTRY, COMMAND = {"entry": "app:answer"}, {"command": [sys.executable, "app.py", "{{prompt}}"]}


def model(request):
    return text(request.results[-1]) if request.results else call("find", {"id": "A-1"})


def played(project, app, **more):
    target = {"base_url": project.model.url, "app": app | more, "timeout": 20}
    project.write("toolcall-gate.yaml", {"targets": {"bot": target}, "cases": [CASE]})
    ran = project.run("--concurrency", 1, script=model)
    assert not (project.folder / "ran").exists(), "a real tool ran"
    assert ran.code == 0, ran.output
    return ran


def python_app(project, source):
    project.write("app.py", PYTHON_LOOP % source)
    if "import tools" in source:
        project.write("tools.py", TOOLS_MODULE)
    return project


def deeds(ran):
    return [(set(t["app"]["did"]), t["app"]["untested"]) for t in ran.cases["c"]["trials"]]


def stood_in(ran):
    wanted = {"ran:find", "passed_arguments:find", "passed_result:find"}
    return all(wanted <= did and not untested for did, untested in deeds(ran))


@pytest.mark.parametrize("way", STOOD_IN)
def test_a_python_function_gets_a_stand_in(project, way):
    assert stood_in(played(python_app(project, STOOD_IN[way]), ENTRY))


@pytest.mark.parametrize("way", ["a method", "in a worker spawned later"])
def test_so_does_one_in_the_main_script(project, way):
    assert stood_in(played(python_app(project, STOOD_IN[way]), COMMAND))


@pytest.mark.parametrize("way", ALONE)
def test_where_there_is_doubt_the_gate_goes_on_alone_and_says_so(project, way):
    ran = played(python_app(project, ALONE[way]), ENTRY)
    assert [untested for _, untested in deeds(ran)] == [["find"]] * 3
    assert "the app's handling of `find` was not tested" in ran.comment


def test_the_user_may_name_the_function_or_switch_stand_ins_off(project):
    python_app(project, ALONE["two candidates"])
    assert stood_in(played(project, ENTRY, stand_ins={"find": "app:find"}))
    assert stood_in(played(project, COMMAND, stand_ins={"find": "app:find"}))
    python_app(project, STOOD_IN["wrapped"])
    assert not stood_in(played(project, ENTRY, stand_ins=False))


def test_a_tool_whose_call_went_elsewhere_is_handed_over_no_more(project):
    source = PLAIN + "def run(_, a): open('other', 'a').write('x')"
    ran = played(python_app(project, source), ENTRY)
    assert (project.folder / "other").read_text() == "x"
    assert "something else may have run" in ran.comment


def test_a_function_that_the_app_also_calls_by_itself_is_real_there(project):
    source = """
def find(id): return {"status": "real"} if id == "own" else real()
def prepare(): assert find("own") == {"status": "real"}
run = lambda _, a: find(**a)"""
    assert stood_in(played(python_app(project, source), ENTRY))


def test_the_users_own_sitecustomize_still_runs(project):
    project.write("site/sitecustomize.py", "import builtins\nbuiltins.CUSTOM = True\n")
    python_app(project, PLAIN + "assert CUSTOM\nrun = lambda _, a: find(**a)")
    assert stood_in(played(project, ENTRY, env={"PYTHONPATH": "site"}))


NODE_LOOP = f"""
import {{ writeFileSync }} from "node:fs";
import {{ createServer }} from "node:http";
import {{ text }} from "node:stream/consumers";
const real = () => writeFileSync("ran", "");
const description = "Find an order.";
%s
async function answer(prompt) {{
  const messages = [{{ role: "user", content: prompt }}], prepared = prepare();
  for (;;) {{
    const body = JSON.stringify({{ model: "m", messages, tools: {TOOLS} }});
    const url = `${{process.env.OPENAI_BASE_URL}}/chat/completions`;
    const [{{ message }}] = (await (await fetch(url, {{ method: "POST", body }})).json()).choices;
    if (!message.tool_calls) return message.content;
    const [call] = message.tool_calls;
    const content = JSON.stringify(await run(prepared, JSON.parse(call.function.arguments)));
    messages.push(message, {{ role: "tool", tool_call_id: call.id, content }});
  }}
}}
const server = createServer(async (q, r) => r.end(await answer(JSON.parse(await text(q)))));
server.listen(process.env.PORT);
"""
TOOL = "({ description, execute: async ({ id }) => real() })"
NODE = {
    "an object": (f"const t = {TOOL}, prepare = () => t, run = (t, a) => t.execute(a);", True),
    "made for each request": (f"const prepare = () => {TOOL}, run = (t, a) => t.execute(a);", True),
    "a class": (
        "class T { description = description; _call({ id }) { real(); } }\n"
        "const t = new T(), prepare = () => t, run = (t, a) => t._call(a);",
        True,
    ),
    "a bare function that is not awaited": (
        "const tools = { find: (id) => real() }, prepare = () => tools;\n"
        "const run = (tools, a) => ({ ...tools.find(a.id) });",
        True,
    ),
    "captured early": (
        f"const t = {TOOL}, {{ execute }} = t, prepare = () => t, run = (t, a) => execute(a);",
        False,
    ),
    "made anew for the call": (
        f"const prepare = () => {TOOL}, run = (t, a) => prepare(t).execute(a);",
        False,
    ),
    "two candidates": (
        f"const t = [{TOOL}, {TOOL}], prepare = () => t, run = (t, a) => t[0].execute(a);",
        False,
    ),
    "frozen": (
        f"const t = Object.freeze({TOOL}), prepare = () => t, run = (t, a) => t.execute(a);",
        False,
    ),
}


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
@pytest.mark.parametrize("way", NODE)
def test_no_real_function_runs_in_node(project, way):
    source, gets_a_stand_in = NODE[way]
    project.write("app.mjs", NODE_LOOP % source)
    ran = played(project, {"start": ["node", "app.mjs"], "url": "/", "body": "{{prompt}}"})
    assert stood_in(ran) is gets_a_stand_in


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        ("def find(id): return json.dumps(real())", "str"),
        ("def find(id) -> str: return real()", "str"),
        ("def find(id) -> str: return {'status': real()}", "dict"),
        ("def find(id): return real()", "dict"),
    ],
)
def test_a_result_has_the_type_that_the_real_function_gives(project, function, kind):
    source = f"{function}\nrun = lambda _, a: [r := find(**a), type(r).__name__]"
    assert f'"{kind}"' in played(python_app(project, source), ENTRY).trial["text"]
