from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from gate.cli.flags import SHARED, SPENDING, ReportingCommand, flags
from gate.cli.output import ProgressBar, show_outcome
from gate.pipeline.options import Options

if TYPE_CHECKING:
    from gate.pipeline.run import Outcome


@click.command("run", cls=ReportingCommand)
@flags(*SHARED, *SPENDING, "blame", "failed", "shard")
def command(**given: Any) -> int:
    """Run the cases against the baseline, and exit with the verdict."""
    options = Options(**given)
    return show_outcome(work(options), options)


def work(options: Options) -> "Outcome":
    from gate.pipeline import run as pipeline
    from gate.pipeline import stored_runs

    if options.failed:
        options = replace(options, only=stored_runs.last_failures(options))
    if options.dry_run:
        return stored_runs.dry_run(options)
    reads = [options.out_dir / "results.json"] * options.failed
    return pipeline.reported("run", options, lambda: pipeline.run(options, ProgressBar()), reads)
