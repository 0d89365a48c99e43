from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gate.cli.flags import SHARED, SPENDING, flags
from gate.cli.output import ProgressBar, show_outcome
from gate.commands.options import Options

if TYPE_CHECKING:
    from gate.commands.outcome import Outcome


@click.command("baseline")
@flags(*SHARED, *SPENDING)
@click.option("--from", "source", metavar="RESULTS", help="Record a finished run's results.json.")
@click.option(
    "--tools-only", is_flag=True, help="For baseline: record the tools, and ask no model."
)
def command(**given: Any) -> int:
    """Run the cases, and record the baseline."""
    options = Options.from_flags(given)
    return show_outcome(work(options), options)


def work(options: Options) -> "Outcome":
    from gate.commands.dry_run import dry_run
    from gate.commands.outcome import reported
    from gate.commands.record import record_baseline, record_finished_run, record_tools
    from gate.reports.next_steps import raised_to_cautions

    def warned(outcome: "Outcome") -> "Outcome":
        return replace(outcome, results=raised_to_cautions(outcome.results))

    if options.tools_only:
        return record_tools(options)
    if options.dry_run:
        return dry_run(options, recording=True)
    if options.source:
        return warned(record_finished_run(options, Path(options.source)))
    return reported("run", options, lambda: warned(record_baseline(options, ProgressBar())))
