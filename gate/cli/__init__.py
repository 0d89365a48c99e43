"""The command line. A command imports what it needs only when it runs, so `--help` is quick."""

import atexit
import gc
import signal
import sys
from collections.abc import Sequence

import click

from gate import __version__
from gate.cli import (
    accept,
    baseline,
    demo,
    diff,
    drill,
    generate,
    history,
    import_,
    init,
    mock,
    probe,
    rename,
    report,
    run,
    validate,
)
from gate.cli.output import report_crash, show_problems
from gate.cli.streams import protect_streams
from gate.core.errors import InvalidInput, NoAnswer, Problem

COMMANDS_BY_JOB = {
    "Get started": (demo.command, init.command),
    "Gate a change": (run.command, baseline.command, accept.command, diff.command),
    "Write and maintain cases": (
        import_.command,
        generate.command,
        validate.command,
        rename.command,
    ),
    "Read results": (report.command, history.command),
    "Test an endpoint or an agent": (probe.command, drill.command, mock.command),
}


class _GroupedByJob(click.Group):
    """Lists its commands under a heading for each job."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))  # so that all the groups line up
        for job, commands in COMMANDS_BY_JOB.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(f"{each.name:{width}}", each.get_short_help_str(200)) for each in commands]
                )


@click.group(
    cls=_GroupedByJob,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="toolcall-gate")
def cli() -> None:
    """A CI gate for LLM tool calling.

    Exit codes: 0 pass, 1 a rule is broken, 2 invalid input, 3 inconclusive.
    """


for _commands in COMMANDS_BY_JOB.values():
    for _command in _commands:
        cli.add_command(_command)


def invoke(arguments: Sequence[str] | None = None) -> int:
    try:
        return int(cli.main(arguments, "toolcall-gate", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return 2
    except InvalidInput as error:
        show_problems(error.problems)
        return 2
    except NoAnswer as error:
        show_problems([Problem(str(error))])
        return 3
    except (click.Abort, KeyboardInterrupt) as stop:
        if isinstance(stop.__cause__, EOFError):  # click takes any of these for the user's Ctrl-D
            report_crash()
        return 3
    except Exception:
        # Python's own exit code for a crash is 1, which would read as a regression.
        report_crash()
        return 3


def prepare_process() -> None:
    stops = [signal.SIGINT, signal.SIGTERM]
    # Under nohup, SIGHUP is ignored and must stay so.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        stops.append(signal.SIGHUP)

    def interrupt(*_: object) -> None:
        # A runner sends a second signal, which must not cut the writing of reports short.
        for number in stops:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in stops:
        signal.signal(number, interrupt)
    # A run makes many objects that live to its end, so frequent collections would find nothing.
    # Each one also stalls every request, so a run of a few hundred cases should need none.
    gc.set_threshold(300_000, 20, 20)
    atexit.register(gc.freeze)
    # Each thread that waits for the GIL wakes this often, which is costly with hundreds of them.
    sys.setswitchinterval(0.025)
    protect_streams()


def main() -> None:
    prepare_process()
    sys.exit(invoke())
