import os
import re
from pathlib import Path
from typing import Any

import click

from gate.cli.flags import flags
from gate.cli.output import say
from gate.suite.overrides import Overrides


@click.command("init")
@click.option("--tools", metavar="FILE", help="Tool definitions, in any provider's spelling.")
@click.option("--mcp", metavar="SERVER", help="An MCP server: its command in quotes, or its URL.")
@click.option("--provider", metavar="NAME", help="A vendor, such as anthropic. Default: openai.")
@flags("model", "base-url", "protocol", "api-key-env")
def command(tools: str | None, mcp: str | None, provider: str | None, **given: Any) -> int:
    """Write a config, starter cases and a workflow. Overwrites nothing."""
    from gate.authoring import scaffold
    from gate.system import disk

    files, variable = scaffold.plan(Overrides(**given), provider, tools, mcp)
    for name, content in files.items():
        if os.path.lexists(name):
            say(f"Kept {name} as it was.", "yellow")
        else:
            disk.write_file(Path(name), [content])
            say(f"Wrote {name}")
    if variable:
        say(f"\nSet {variable} here, and as a secret of the repository.")
    if re.search(r"//(localhost|127\.)", given["base_url"] or ""):
        say("\nA CI runner cannot reach this machine: give the workflow a `base-url` that it can.")
    say("\nNext:\n  toolcall-gate baseline\n  toolcall-gate run", "cyan")
    return 0
