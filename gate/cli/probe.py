from typing import TYPE_CHECKING, Any

import click

from gate.cli.flags import ENDPOINT, ReportingCommand, flags
from gate.cli.output import show_outcome
from gate.commands.options import Options

if TYPE_CHECKING:
    from gate.commands.outcome import Outcome


@click.command("probe", cls=ReportingCommand)
@flags(*ENDPOINT, "case", "concurrency", "out", "history")
def command(**given: Any) -> int:
    """Check an endpoint's wire contract, in at most 12 requests. Needs no dataset."""
    options = Options.from_flags(given)
    return show_outcome(work(options), options)


def work(options: Options) -> "Outcome":
    from gate.commands.outcome import reported
    from gate.commands.probe import probe

    return reported("probe", options, lambda: probe(options))
