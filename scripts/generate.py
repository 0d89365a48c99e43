"""Write the files that follow from the code. A test fails when one is stale."""

import json
import re
from pathlib import Path

from pydantic.json_schema import models_json_schema

from gate.authoring.init.workflows import Repository, workflow
from gate.cli.action import cli_inputs
from gate.core.chat import JsonObject
from gate.github.inputs import HOST_PREFIX, OWN
from gate.github.step import OUTPUTS
from gate.protocols.vendors import AGENT_PROTOCOLS, PROTOCOLS, VENDORS
from gate.suite.config import spec
from gate.suite.config.endpoints import NOT_TEXT
from gate.suite.formats.writing import SCHEMAS

ROOT = Path(__file__).parent.parent
HEAD = """\
# Written by `make generated`.
name: {name}
description: Fail the build when an LLM's tool calling gets worse, and say exactly how.
branding: {{icon: check-circle, color: green}}
"""


_ARGUMENTS = {
    "results": "For report: the results.json files, or globs.",
    "tool-files": "For diff: the old and the new file of tools. Default: use the baseline.",
}


def inputs() -> dict[str, str]:
    return {name: each.help for name, each in OWN.items()} | {
        name: getattr(parameter, "help", None) or _ARGUMENTS[name]
        for name, parameter in cli_inputs().items()
    }


def interface(*, is_composite: bool) -> str:
    """Declare the inputs and outputs, which both Actions share."""
    lines = ["inputs:"]
    for name, text in inputs().items():
        lines += [f"  {name}:", f"    description: {json.dumps(text)}"]
        if name == "github-token":
            lines.append("    default: ${{ github.token }}")
    lines.append("outputs:")
    for name, text in OUTPUTS.items():
        lines += [f"  {name}:", f"    description: {json.dumps(text)}"]
        if is_composite:
            either = f"steps.unix.outputs.{name} || steps.windows.outputs.{name}"
            lines.append("    value: ${{ " + either + " }}")
    return "\n".join(lines) + "\n"


def action() -> str:
    runs = "runs: {using: docker, image: Dockerfile}\n"
    return HEAD.format(name="toolcall-gate") + runs + interface(is_composite=False)


def host_action() -> str:
    """A composite Action's steps get no input unless it is handed to them as a variable."""
    variables = ""
    for name in inputs():
        variable = HOST_PREFIX + name.upper().replace("-", "_")
        variables += f"        {variable}: ${{{{ inputs.{name} }}}}\n"
    steps = (ROOT / "scripts/host-steps.yml").read_text("utf-8")
    runs = steps.replace("        # INPUTS\n", variables)
    return HEAD.format(name="toolcall-gate on the host") + interface(is_composite=True) + runs


def action_page() -> str:
    page = (ROOT / "docs/action.md").read_text("utf-8")
    for title, entries in (("Input", inputs()), ("Output", OUTPUTS)):
        rows = "".join(f"| `{name}` | {text} |\n" for name, text in entries.items())
        page = re.sub(rf"(\| {title} \| Meaning \|\n\|---\|---\|\n)(\|.*\n)*", rf"\1{rows}", page)
    return page


def definitions_used(root: JsonObject, known: JsonObject) -> JsonObject:
    """Return the definitions that `root` refers to, directly or through one another."""
    used: JsonObject = {}
    while True:
        text = json.dumps([root, used])
        reached = {key: value for key, value in known.items() if f'/{key}"' in text}
        if len(reached) == len(used):
            return used
        used = reached


def json_schema(name: str) -> str:
    """Build the JSON Schema of a config or a dataset.

    The specs leave cases, targets and the judge untyped, since the loader checks those one by
    one. Their schemas are filled in here.
    """
    models = (spec.ConfigSpec, spec.DatasetSpec, spec.CaseSpec, spec.CapabilityTestSpec)
    models += (spec.TargetSpec, spec.EndpointSpec)
    known = models_json_schema([(model, "validation") for model in models])[1]["$defs"]

    def ref(model: str) -> dict[str, str]:
        return {"$ref": f"#/$defs/{model}Spec"}

    cases = {"type": "array", "items": ref("Case")}
    for endpoint in (known["TargetSpec"]["properties"], known["EndpointSpec"]["properties"]):
        endpoint["protocol"] = {"enum": [*PROTOCOLS, *AGENT_PROTOCOLS]}
        endpoint["provider"] = {"enum": list(VENDORS)}
        for key in ("protocol", "provider", *NOT_TEXT):
            endpoint[key] = {"anyOf": [endpoint[key], {"type": "string", "pattern": r"\$\{"}]}
    targets = {"type": "object", "additionalProperties": ref("Target")}
    known["ConfigSpec"]["properties"] |= {
        "targets": targets,
        "cases": cases,
        "judge": ref("Endpoint"),
    }
    tests = {"type": "array", "items": ref("CapabilityTest")}
    known["DatasetSpec"]["properties"] |= {"cases": cases, "tests": tests}
    known["DatasetSpec"]["oneOf"] = [
        {"required": [key]} for key in (*known["DatasetSpec"].pop("required"), "tests")
    ]
    root = ref("Config") if name == "config" else {"anyOf": [cases, ref("Dataset")]}
    used = definitions_used(root, known)
    head = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$id": f"{SCHEMAS}/{name}.schema.json",
    }
    return json.dumps(head | root | {"$defs": used}, indent=1) + "\n"


def generated() -> dict[str, str]:
    schemas = {f"schema/{name}.schema.json": json_schema(name) for name in ("config", "dataset")}
    actions = {"action.yml": action(), "host/action.yml": host_action()}
    sample = workflow(Repository(ROOT, ""), "OPENAI_API_KEY", [], branch="main")
    actions["sample-workflows/pull-request.yml"] = f"# What `toolcall-gate init` writes.\n{sample}"
    return {**actions, "docs/action.md": action_page(), **schemas}


if __name__ == "__main__":
    for name, content in generated().items():
        (ROOT / name).write_text(content, "utf-8")
