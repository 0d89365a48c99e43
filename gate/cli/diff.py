from typing import TYPE_CHECKING, Any

import click

from gate.cli.flags import ReportingCommand, flags
from gate.cli.output import show_outcome
from gate.commands.options import Options

if TYPE_CHECKING:
    from gate.commands.base_branch import BaseBranch
    from gate.commands.outcome import Outcome


@click.command("diff", cls=ReportingCommand)
@click.argument("tool-files", nargs=-1, metavar="[OLD NEW]")
@flags("config", "baseline", "target", "out")
def command(**given: Any) -> int:
    """Find breaking changes to the tools, with no model and no key.

    It compares today's tools with the baseline's, or two files of tools.
    """
    options = Options.from_flags(given)
    return show_outcome(work(options), options)


def work(options: Options, base: "BaseBranch | None" = None) -> "Outcome":
    from gate.commands.diff import diff
    from gate.commands.outcome import reported

    return reported("diff", options, lambda: diff(options, base))
