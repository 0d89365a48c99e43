"""The files of a new suite."""

import codecs
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from gate.authoring import placeholders
from gate.authoring.init import workflows
from gate.core import jsontext
from gate.core.chat import JsonObject
from gate.core.errors import InvalidInput, Problem
from gate.protocols.endpoint import Endpoint
from gate.protocols.vendors import VENDORS
from gate.schema.matchers.comparing import ABSENT
from gate.schema.samples import sample
from gate.suite.cases.datasets import USUAL_DATASET
from gate.suite.checking import Loading
from gate.suite.config.endpoints import EndpointReader
from gate.suite.config.overrides import DEFAULT_CONFIG, Host, Overrides
from gate.suite.config.spec import TargetSpec
from gate.suite.formats.document import FLAGS
from gate.suite.formats.writing import expectation, literal, to_yaml
from gate.suite.model import OfferedTool, Toolbox
from gate.suite.tools.reading import ToolReader
from gate.suite.variables import escape_slots
from gate.system import disk, user_files
from gate.system.files import Files

_HERE = Path(__file__).parent
_USUAL_MODEL = "gpt-5.4"
STARTER_CASES = "toolcall-cases/starter.yaml"
USUAL_SETTINGS: JsonObject = {
    "dataset": USUAL_DATASET,
    "cache": workflows.USUAL_CACHE,
    "confirm": "auto",
    "max_regressions": 0,
    "max_drop": {"accuracy": "5%", "tool_selection": "5%"},
}


@dataclass(frozen=True, slots=True)
class Plan:
    files: dict[str, str]  # each new file's content, by its path
    key_variable: str
    summary: list[str] = field(default_factory=list)  # what was seen, and what was made of it
    notices: list[Problem] = field(default_factory=list)


def plan(overrides: Overrides, provider: str | None, tools: str | None, mcp: str | None) -> Plan:
    """Plan a suite for tools that are in a file or on an MCP server."""
    if tools and mcp:
        raise InvalidInput(Problem("--tools and --mcp are both given", "keep one"))
    loading, files = Loading(Files()), {}
    target = overrides.for_target()
    if provider:
        target = {"provider": provider} | target
    target = target or {"model": _USUAL_MODEL}
    read = EndpointReader(loading, Host()).read(
        TargetSpec, "assistant", target, FLAGS, live=False, flags={}
    )
    if read and read[1].vendor is VENDORS["openai"]:
        target.setdefault("protocol", "openai-responses")  # its newer models take tools only there
    source = tools or ({"mcp": mcp} if mcp else "tools.json")
    if source == "tools.json" and not tools and not os.path.lexists("tools.json"):
        examples = json.loads((_HERE.parents[1] / "example/tools.json").read_text("utf-8"))[:2]
        files["tools.json"] = json.dumps(examples, indent=2) + "\n"
    toolbox = ToolReader(loading, {}).read(examples if files else [source], FLAGS, {})
    if toolbox == {}:
        loading.error(FLAGS, "no tool was found there", "check --tools or --mcp")
    if loading.problems or not read or not toolbox:
        raise InvalidInput(*loading.problems)
    config: JsonObject = {"targets": {"assistant": target}, "tools": source}
    config |= {"system": "You are a helpful assistant. Use a tool when the request needs one."}
    config |= USUAL_SETTINGS
    advice = ["Replace `system` with `system_file: PATH`, naming the prompt that production reads."]
    files[DEFAULT_CONFIG] = to_yaml(config, "config", advice, flat_leaves=False)
    files[STARTER_CASES] = starter_cases(toolbox)
    key_variable = read[1].key_variable
    repository = workflows.Repository.around_here()
    steps = workflows.server_steps(repository, mcp) if mcp else []
    steps += model_steps(read[1])
    workflow = workflows.workflow(repository, key_variable, steps, has_server=bool(mcp))
    files[repository.workflow_path] = workflow
    return Plan(files, key_variable)


def model_steps(endpoint: Endpoint) -> list[str]:
    """In the container Action, localhost would be the container itself."""
    is_local = re.search(r"//(localhost|127\.)", endpoint.base_url)
    return ["# Start the model's server here, at the address in the config."] if is_local else []


def starter_cases(toolbox: Toolbox) -> str:
    functions = [offered for offered in toolbox.values() if offered.tool.is_function]
    cases = [case for offered in functions if (case := _starter(offered))]
    chat = {"id": "small-talk", "prompt": "Hello! How are you today?", "expect": {"no_call": True}}
    return to_yaml({"cases": [*escape_slots(cases), chat]}, "dataset", placeholders.EXPLANATION)


def _starter(offered: OfferedTool) -> JsonObject | None:
    tool, arguments = offered.tool, sample(offered.shape)
    if arguments is ABSENT:
        return None
    first_sentence = tool.description.strip().split("\n")[0].split(". ")[0].rstrip(".")
    task = first_sentence or tool.name.replace("_", " ")
    details = ", ".join(
        f"{key.replace('_', ' ')} {jsontext.dumps(v)}" for key, v in arguments.items()
    )
    expect = expectation([{"tool": tool.name, "arguments": literal(arguments)}])
    prompt = f"{task}, with {details}." if details else f"{task}."
    return {
        "id": f"{tool.name}/starter",
        "prompt": prompt,
        "metadata": placeholders.mark(prompt),
        "expect": expect,
    }


GITIGNORE = Path(".gitignore")


def ignore(folder: str) -> bool:
    """Add `folder` to .gitignore unless a line names it already, and say whether it was added."""
    if not os.path.lexists(GITIGNORE):
        user_files.create(GITIGNORE, [f"{folder}/\n"])
        return True
    if GITIGNORE.is_symlink():
        raise InvalidInput(Problem(".gitignore is a link, which git does not follow"))
    with disk.explained(GITIGNORE):
        before = GITIGNORE.read_bytes()
        if before.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise InvalidInput(Problem(".gitignore is in UTF-16, which git cannot read"))
        lines = before.removeprefix(codecs.BOM_UTF8).splitlines()
        # A line that starts with `!` counts too: someone chose to commit the reports.
        if any(line.rstrip().strip(b"!*/") == folder.encode() for line in lines):
            return False
        line_end = b"\r\n" if b"\r\n" in before else b"\n"
        addition = f"{folder}/".encode() + line_end
        if before and not before.endswith(b"\n"):
            addition = line_end + addition
    user_files.write_all([user_files.FileChange(GITIGNORE, before, before + addition)], GITIGNORE)
    return True
