from pathlib import Path

import click

from gate.cli.output import say, show_problems

FORMATS = ("chat", "promptfoo", "adk", "deepeval", "bfcl", "json", "csv")


@click.command("import")
@click.argument("kind", metavar="FORMAT", type=click.Choice(FORMATS))
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--output", metavar="FILE", required=True, help="The YAML file to write.")
def command(kind: str, files: tuple[str, ...], output: str) -> int:
    """Convert logs or another tool's tests to cases.

    FORMAT is chat, promptfoo, adk, deepeval, bfcl, json or csv.
    """
    from gate.core.figures import counted
    from gate.importing.convert import convert

    number, notices = convert(kind, files, Path(output))
    show_problems(notices, "warning")
    say(f"Wrote {counted(number, 'case')} to {output}.", "green")
    return 0
