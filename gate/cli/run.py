from typing import TYPE_CHECKING, Any

import click

from gate.cli.flags import SHARED, ReportingCommand, flags
from gate.cli.output import ProgressBar, show_outcome
from gate.options import Options

if TYPE_CHECKING:
    from gate.pipeline import Outcome


@click.command("run", cls=ReportingCommand)
@flags(*SHARED)
def command(**given: Any) -> int:
    """Run the cases, compare with the baseline, and exit with the verdict."""
    options = Options(**given)
    return show_outcome(work(options), options)


def work(options: Options) -> "Outcome":
    from gate import pipeline

    return pipeline.reported("run", options, lambda: pipeline.run(options, ProgressBar()))
