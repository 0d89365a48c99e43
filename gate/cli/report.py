from typing import TYPE_CHECKING, Any

import click

from gate.cli.flags import flags
from gate.cli.output import show_outcome
from gate.commands.options import Options

if TYPE_CHECKING:
    from gate.commands.outcome import Outcome


@click.command("report")
@click.argument("results", nargs=-1, required=True)
@flags("config", "baseline", "max-drop", "min-accuracy", "out", "history")
def command(**given: Any) -> int:
    """Merge shards, or render one run again, and decide again. Offline."""
    options = Options.from_flags(given)
    return show_outcome(work(options), options)


def work(options: Options) -> "Outcome":
    from gate.commands.merge import report, result_files
    from gate.commands.outcome import reported

    reads = result_files(options)
    return reported("run", options, lambda: report(options, reads), reads)
