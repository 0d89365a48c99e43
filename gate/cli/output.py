"""Everything that the gate prints goes through here, so that no text can act as a command."""

import sys
import time
import traceback
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from gate.commands.options import Options
from gate.core.errors import Problem

if TYPE_CHECKING:
    from gate.commands.outcome import Outcome


def say(text: str = "", colour: str = "", *, err: bool = False) -> None:
    from gate.reports.text import for_log

    click.secho(for_log(text), fg=colour or None, err=err, reset=bool(colour))


def say_lines(lines: Iterable[tuple[str, str]], *, err: bool = False) -> None:
    for text, colour in lines:
        say(text, colour, err=err)


def show_problems(problems: Iterable[Problem], level: str = "error") -> None:
    from gate.reports.formats.terminal import problem_lines

    say_lines(problem_lines(list(problems), level), err=True)


def show_outcome(outcome: "Outcome", options: Options) -> int:
    """Print a run's report, and give its exit code."""
    from gate.core.judgement import EXIT_CODES
    from gate.reports.formats import terminal
    from gate.reports.report import summarise
    from gate.reports.text import one_line

    if outcome.plan:
        say(outcome.plan)
        return 0
    results = outcome.results
    if options.verbose:
        _show_conversations(outcome)
    report = summarise(results, has_verdict=False) if outcome.recorded else outcome.report
    say_lines(terminal.render(report, verdict=not outcome.recorded), err=bool(results.problems))
    if outcome.recorded:
        if results.cautions:
            say(f"\nRecorded the baseline in {outcome.recorded}. Read this before you commit it:")
            say_lines((f"WARNING  {one_line(each)}", "red") for each in results.cautions)
        else:
            say(f"\nRecorded the baseline in {outcome.recorded}. Commit it.", "green")
        return 0
    if results.targets:
        say(f"Reports: {options.out_dir}")
    return EXIT_CODES[results.verdict]


def _show_conversations(outcome: "Outcome") -> None:
    from gate.commands.verbose import VerboseOutcome
    from gate.reports.formats import conversations

    if isinstance(outcome, VerboseOutcome):  # a run that never started has none
        say_lines(conversations.render(outcome.results, outcome.openings, outcome.whole_trace))


def report_crash() -> None:
    say(traceback.format_exc(), err=True)
    say("This is a bug in toolcall-gate, and says nothing of your change.", "red", err=True)


class ProgressBar:
    """A bar on a terminal; elsewhere a plain line now and then."""

    def __init__(self, noun: str = "trials") -> None:
        self._noun = noun
        self._on_terminal = sys.stderr.isatty()
        self._last_line = time.monotonic()

    def __call__(self, done: int, total: int) -> None:
        if self._on_terminal and total:
            bar = "█" * (30 * done // total)
            text = "" if done == total else f"{bar:░<30} {done}/{total} {self._noun}"
            click.echo(f"\r\x1b[K{text}", nl=False, err=True)
        elif 0 < done < total and time.monotonic() - self._last_line >= 10:
            self._last_line = time.monotonic()
            say(f"{done} of {total} {self._noun} done", err=True)
