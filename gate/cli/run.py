from typing import Any

import click

from gate.cli.flags import SHARED, ReportingCommand, flags
from gate.cli.output import ProgressBar, show_outcome
from gate.options import Options


@click.command("run", cls=ReportingCommand)
@flags(*SHARED)
def command(**given: Any) -> int:
    """Run the cases, compare with the baseline, and exit with the verdict."""
    from gate import pipeline

    options = Options(**given)
    outcome = pipeline.reported("run", options, lambda: pipeline.run(options, ProgressBar()))
    return show_outcome(outcome, options)
