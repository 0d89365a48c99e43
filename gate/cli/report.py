from typing import TYPE_CHECKING, Any

import click

from gate.cli.flags import flags
from gate.cli.output import show_outcome
from gate.pipeline.options import Options

if TYPE_CHECKING:
    from gate.pipeline.run import Outcome


@click.command("report")
@click.argument("results", nargs=-1, required=True)
@flags("config", "baseline", "max-drop", "min-accuracy", "out")
def command(**given: Any) -> int:
    """Merge shards, or render one run again, and decide again. Offline."""
    options = Options(**given)
    return show_outcome(work(options), options)


def work(options: Options) -> "Outcome":
    from gate.pipeline import run as pipeline
    from gate.pipeline import stored_runs

    reads = stored_runs.result_files(options)
    return pipeline.reported("run", options, lambda: stored_runs.report(options, reads), reads)
