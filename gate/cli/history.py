import click

from gate.cli.flags import flags
from gate.cli.output import say, show_problems
from gate.commands.options import Options


@click.command("history")
@click.argument("files", nargs=-1, required=True)
@flags("out")
def command(files: tuple[str, ...], out: str | None) -> int:
    """Show the trend in files from `run --history`, or in results. Offline."""
    from gate.commands.history import read_histories
    from gate.reports.formats import history_page, history_text
    from gate.system.disk import write_file
    from gate.verdict.trends import trends_of

    history = read_histories(files)
    if history.notices:
        show_problems(history.notices, "warning")
    trends = trends_of(history.runs)
    say("\n".join(history_text.terminal_lines(history.runs, trends)))
    page = Options(out=out).out_dir / "history.html"
    write_file(page, [history_page.render(history.runs, trends)], 0o600)
    say(f"\nPlots: {page}")
    return 0
