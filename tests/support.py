"""A user's repository in a temporary folder, with a scripted model behind it."""

import io
import json
import sys
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import yaml

from gate.cli import invoke
from gate.testing import call

ROOT = Path(__file__).parent.parent
CLI = [sys.executable, "-m", "gate"]
TEXT, INTEGER = {"type": "string"}, {"type": "integer"}


def obj(properties, required=(), **more):
    return {"type": "object", "properties": properties, "required": list(required), **more}


def tool(name, properties, required=(), **more):
    return {"name": name, "description": name, "parameters": obj(properties, required, **more)}


FIND = tool("find", {"id": TEXT}, ["id"])
REFUND = tool("refund", {"id": TEXT, "amount": INTEGER, "note": TEXT}, ["id", "amount"])


def lookups(number, **more):
    return [
        {"id": f"c{n}", "prompt": f"A-{n}", "expect": finds(f"A-{n}"), **more}
        for n in range(number)
    ]


def finds(order):
    return {"tool": "find", "arguments": {"id": order}}


def right(request):
    return call("find", {"id": request.prompt})


def wrong_on(*numbers, turn=None):
    prompts = {f"A-{n}" for n in numbers}
    return lambda r: (turn or call("find", {"id": "B"})) if r.prompt in prompts else right(r)


def wrong_at_first(times, *numbers, then=right, turn=None):
    seen, wrong = Counter(), wrong_on(*numbers, turn=turn)

    def script(request):
        seen[request.prompt] += 1
        return (wrong if seen[request.prompt] <= times else then)(request)

    return script


def sent(project, *flags, **more):
    project.model.requests.clear()
    return project.run("--concurrency", 1, *flags, **more), len(project.model.requests)


@dataclass
class Ran:
    code: int
    output: str
    out: Path

    def file(self, name):
        return (self.out / name).read_text("utf-8")

    def __post_init__(self):
        if (self.out / "results.json").exists():
            self.results = json.loads(self.file("results.json"))
            self.comment = self.file("comment.md")

    @property
    def target(self):
        return self.results["targets"][0]

    @property
    def cases(self):
        return {case["id"]: case for case in self.target["cases"]}

    @property
    def rules(self):
        return [broken["rule"] for broken in self.results["broken_rules"]]

    @property
    def trial(self):
        return self.target["cases"][0]["trials"][0]

    @property
    def kinds(self):
        return [finding["kind"] for finding in self.trial["findings"]]

    @property
    def everything(self):
        return self.output + "".join(p.read_text("utf-8") for p in self.out.glob("*.*"))


class Project:
    def __init__(self, folder, model):
        self.folder, self.model = folder, model

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            as_json = name.endswith(".json")
            content = json.dumps(content) if as_json else yaml.safe_dump(content, sort_keys=False)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def setup(self, cases=None, script=right, target=None, **config):
        target = {"base_url": self.model.url, "model": "m", "retries": 0, **(target or {})}
        self.write("cases.yaml", lookups(1) if cases is None else cases)
        usual = {"targets": {"bot": target}, "tools": [FIND, REFUND], "dataset": "cases.yaml"}
        usual["confirm"] = 0  # most tests count the three trials that every case gets
        self.write("toolcall-gate.yaml", usual | config)
        self.model.play(script)
        return self

    def cli(self, *arguments, script=None):
        if script is not None:
            self.model.play(script)
        output = io.StringIO()
        with redirect_stdout(output), redirect_stderr(output):
            code = invoke([str(argument) for argument in arguments])
        assert "a bug in toolcall-gate" not in output.getvalue(), output.getvalue()
        out = arguments[arguments.index("--out") + 1] if "--out" in arguments else None
        return Ran(code, output.getvalue(), self.folder / (out or "toolcall-gate-report"))

    def run(self, *arguments, script=None):
        return self.cli("run", *arguments, script=script)

    def baseline(self, *arguments, script=None):
        ran = self.cli("baseline", *arguments, script=script)
        assert ran.code == 0, ran.output
        return self

    def once(self, case, *turns, target=None, **config):
        """One trial of one case."""
        self.setup([{"id": "c", "prompt": "p", **case}], turns, target, temperatures=[0], **config)
        ran = self.run()
        assert ran.code != 2, ran.output
        return ran
