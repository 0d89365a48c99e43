from pathlib import Path

import click

from gate.cli.output import say, show_problems
from gate.importing.formats import FORMATS

*_OTHERS, _LAST = FORMATS
_HELP = f"""Convert logs or another tool's tests to cases.

FORMAT is {", ".join(_OTHERS)} or {_LAST}.
"""


@click.command("import", help=_HELP)
@click.argument("kind", metavar="FORMAT", type=click.Choice(list(FORMATS)))
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--output", metavar="FILE", required=True, help="The YAML file to write.")
def command(kind: str, files: tuple[str, ...], output: str) -> int:
    from gate.core.figures import counted
    from gate.importing.convert import convert

    number, notices = convert(kind, files, Path(output))
    show_problems(notices, "warning")
    say(f"Wrote {counted(number, 'case')} to {output}.", "green")
    return 0
