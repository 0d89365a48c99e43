from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from gate.cli.output import ProgressBar, say, show_outcome
from gate.commands.options import DEFAULT_OUT, Options


@click.command("demo")
@click.option("--out", metavar="DIR", default=DEFAULT_OUT, help="Where the reports go.")
def command(out: str) -> int:
    """See a regression caught and traced to its line. Needs no key."""
    from gate.commands import demo
    from gate.commands.outcome import Outcome, reported
    from gate.commands.record import record_baseline
    from gate.commands.run import run

    say("The replies in this demo are synthetic: a script on this machine plays the model.", "cyan")
    with demo.staged(Path(out).absolute()) as options:

        def play(act: Callable[[Options, ProgressBar], Outcome]) -> int:
            outcome = reported("run", options, partial(act, options, ProgressBar()))
            return show_outcome(outcome, options)

        say(f"\n1. Start the example app, {demo.APP_FILE}, and record a baseline", "cyan")
        codes = [play(record_baseline)]
        say("\n2. Run again with nothing changed", "cyan")
        codes.append(play(run))

        def edit(*edits: tuple[str, str]) -> None:
            demo.edit_app(edits)
            for old, new in edits:
                say(f"  - {old}", "red")
                say(f"  + {new}", "green")

        say("\n3. Break the app's loop, with no change to its prompt or tools", "cyan")
        edit(demo.LOOP_EDIT)
        codes.append(play(run))
        say(f"\n4. Undo that, and reword {len(demo.EDITS)} lines, one carelessly", "cyan")
        edit(*demo.EDITS)
        say("\n5. Run again: confirm the drop on fresh trials, and find the guilty line", "cyan")
        codes.append(play(run))
    if codes != [0, 0, 1, 1]:
        say(f"The demo went wrong: its exit codes were {codes}, not [0, 0, 1, 1].", "red", err=True)
        return 3
    say(f"\nThe gate caught both, with exit code 1. A reviewer would see {out}/comment.md.", "cyan")
    say(f"The app, its config and its cases are in {out}/example/app.", "cyan")
    return 0
