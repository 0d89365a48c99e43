from typing import TYPE_CHECKING, Any

import click

from gate.cli.flags import ReportingCommand, flags
from gate.cli.output import ProgressBar, show_outcome
from gate.commands.options import Options

if TYPE_CHECKING:
    from gate.commands.outcome import Outcome


@click.command("drill", cls=ReportingCommand)
@flags("config", "case", "concurrency", "out")
def command(**given: Any) -> int:
    """Play a misbehaving model against your own agent. Needs no key."""
    options = Options.from_flags(given)
    return show_outcome(work(options), options)


def work(options: Options) -> "Outcome":
    from gate.commands.outcome import reported
    from gate.drills.running import run_drills

    return reported("drill", options, lambda: run_drills(options, ProgressBar("drills")))
