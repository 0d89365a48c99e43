from pathlib import Path
from typing import Any

import click

from gate.cli.flags import ENDPOINT, flags
from gate.cli.output import ProgressBar, say, show_problems
from gate.commands.options import Options


@click.command("generate")
@click.option(
    "--output", metavar="FILE", default="toolcall-cases/generated.yaml", show_default=True
)
@click.option("--tool", "tools", metavar="GLOB", multiple=True, help="Only these tools.")
@flags(*ENDPOINT, "concurrency", "max-requests")
def command(output: str, tools: tuple[str, ...], **given: Any) -> int:
    """Draft cases with the configured model, for you to review."""
    from gate.authoring.generate.drafts import generate
    from gate.core.figures import counted

    drafted = generate(Options.from_flags(given), tools, Path(output), ProgressBar("drafts"))
    show_problems(drafted.notices, "warning")
    if not drafted.cases:
        say("No usable draft came, so nothing was written.", "red")
        return 3
    say(f"Wrote {counted(len(drafted.cases), 'draft')} to {output}.", "green")
    say("They are model-labelled: review them, and see that `dataset` names this file.")
    return 3 if drafted.unanswered else 0
