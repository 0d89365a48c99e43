from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gate.cli.flags import SHARED, SPENDING, flags
from gate.cli.output import ProgressBar, show_outcome
from gate.pipeline.options import Options

if TYPE_CHECKING:
    from gate.pipeline.run import Outcome


@click.command("baseline")
@flags(*SHARED, *SPENDING)
@click.option("--from", "source", metavar="RESULTS", help="Record a finished run's results.json.")
def command(**given: Any) -> int:
    """Run the cases, and record the baseline."""
    options = Options(**given)
    return show_outcome(work(options), options)


def work(options: Options) -> "Outcome":
    from gate.pipeline import run as pipeline
    from gate.pipeline import stored_runs

    if options.dry_run:
        return stored_runs.dry_run(options)
    if options.source:
        return pipeline.record_finished_run(options, Path(options.source))
    progress = ProgressBar()
    return pipeline.reported("run", options, lambda: pipeline.record_baseline(options, progress))
