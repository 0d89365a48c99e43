from functools import partial
from pathlib import Path

import click

from gate.cli.output import ProgressBar, say, show_outcome
from gate.pipeline.options import DEFAULT_OUT


@click.command("demo")
@click.option("--out", metavar="DIR", default=DEFAULT_OUT, help="Where the reports go.")
def command(out: str) -> int:
    """See a green run, then a regression caught. Needs no key."""
    from gate.pipeline import demo
    from gate.pipeline.outcome import reported
    from gate.pipeline.record import record_baseline
    from gate.pipeline.run import run

    say("The replies in this demo are synthetic: a script on this machine plays the model.", "cyan")
    codes = []
    with demo.staged(Path(out).absolute()) as options:
        acts = (
            ("Record a baseline for the example support assistant", record_baseline),
            ("Run again with nothing changed", run),
            (f"Make a careless edit ({demo.EDIT}), and run again", run),
        )
        for number, (title, act) in enumerate(acts, 1):
            say(f"\n{number}. {title}", "cyan")
            if number == len(acts):
                demo.make_careless_edit()
            outcome = reported("run", options, partial(act, options, ProgressBar()))
            codes.append(show_outcome(outcome, options))
    if codes != [0, 0, 1]:
        say(f"The demo went wrong: its exit codes were {codes}, not [0, 0, 1].", "red", err=True)
        return 3
    say(f"\nThe gate caught it, with exit code 1. A reviewer would see {out}/comment.md.", "cyan")
    say(f"The example's files, to copy from, are in {out}/example.", "cyan")
    return 0
