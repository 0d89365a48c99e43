"""Write the files that follow from the code. A test fails when one is stale."""

import json
import re
from pathlib import Path

from gate.cli.action import cli_inputs
from gate.github.inputs import OWN
from gate.github.step import OUTPUTS

ROOT = Path(__file__).parent.parent
HEAD = """\
# Written by `make generated`.
name: toolcall-gate
description: Fail the build when an LLM's tool calling gets worse, and say exactly how.
branding: {icon: check-circle, color: green}
runs: {using: docker, image: Dockerfile}
"""


def inputs() -> dict[str, str]:
    return {name: each.help for name, each in OWN.items()} | {
        name: getattr(parameter, "help", None) or "For report: the results.json files, or globs."
        for name, parameter in cli_inputs().items()
    }


def action() -> str:
    lines = []
    for section, entries in (("inputs", inputs()), ("outputs", OUTPUTS)):
        lines.append(f"{section}:")
        for name, text in entries.items():
            lines += [f"  {name}:", f"    description: {json.dumps(text)}"]
            lines += ["    default: ${{ github.token }}"] * (name == "github-token")
    return HEAD + "\n".join(lines) + "\n"


def action_page() -> str:
    page = (ROOT / "docs/action.md").read_text("utf-8")
    for title, entries in (("Input", inputs()), ("Output", OUTPUTS)):
        rows = "".join(f"| `{name}` | {text} |\n" for name, text in entries.items())
        page = re.sub(rf"(\| {title} \| Meaning \|\n\|---\|---\|\n)(\|.*\n)*", rf"\1{rows}", page)
    return page


def generated() -> dict[str, str]:
    return {"action.yml": action(), "docs/action.md": action_page()}


if __name__ == "__main__":
    for name, content in generated().items():
        (ROOT / name).write_text(content, "utf-8")
