from pathlib import Path
from typing import Any

import click

from gate.cli.flags import SHARED, flags
from gate.cli.output import ProgressBar, show_outcome
from gate.options import Options


@click.command("baseline")
@flags(*SHARED)
@click.option("--from", "source", metavar="RESULTS", help="Record a finished run's results.json.")
def command(source: str | None, **given: Any) -> int:
    """Run the cases, and record the baseline."""
    from gate import pipeline

    options = Options(**given)
    if source:
        return show_outcome(pipeline.record_finished_run(options, Path(source)), options)
    progress = ProgressBar()
    outcome = pipeline.reported("run", options, lambda: pipeline.record_baseline(options, progress))
    return show_outcome(outcome, options)
