from typing import TYPE_CHECKING, Any

import click

from gate.cli.flags import SHARED, SPENDING, ReportingCommand, flags
from gate.cli.output import ProgressBar, show_outcome
from gate.commands.options import Options

if TYPE_CHECKING:
    from gate.commands.base_branch import BaseBranch
    from gate.commands.outcome import Outcome


_VERBOSE = click.Option(
    ["-v", "--verbose"], count=True, help="Print each conversation. -vv adds the raw requests."
)


class RunCommand(ReportingCommand):
    """It takes -v too. That is kept out of `params`, from which the Action's inputs are made."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        params = super().get_params(ctx)
        return [*params[: len(self.params)], _VERBOSE, *params[len(self.params) :]]


@click.command("run", cls=RunCommand)
@flags(*SHARED, *SPENDING, "blame", "failed", "shard", "history")
def command(**given: Any) -> int:
    """Run the cases against the baseline, and exit with the verdict."""
    options = Options.from_flags(given)
    return show_outcome(work(options), options)


def work(options: Options, base: "BaseBranch | None" = None) -> "Outcome":
    from gate.commands.outcome import reported
    from gate.commands.run import only_last_failures, run

    reads = []
    if options.failed:
        options = only_last_failures(options)
        reads.append(options.out_dir / "results.json")
    if options.dry_run:
        from gate.commands.dry_run import dry_run

        return dry_run(options)
    return reported("run", options, lambda: run(options, ProgressBar(), base), reads)
