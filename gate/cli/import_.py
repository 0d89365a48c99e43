from pathlib import Path

import click

from gate.cli.output import say, show_problems
from gate.importing.formats import FORMATS

*_OTHERS, _LAST = FORMATS
_HELP = f"""Convert logs or another tool's tests to cases.

FORMAT is {", ".join(_OTHERS)} or {_LAST}.
"""


def _mapping(
    context: click.Context, option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for pair in pairs:
        name, _, path = (part.strip() for part in pair.partition("="))
        if not name or not path:
            raise click.BadParameter(f"write `{pair}` as FIELD=PATH, as in prompt=input.question")
        if name in mapping:
            raise click.BadParameter(f"`{name}` is given twice; keep one")
        mapping[name] = path
    return mapping


@click.command("import", help=_HELP)
@click.argument("kind", metavar="FORMAT", type=click.Choice(list(FORMATS)))
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--output", metavar="FILE", required=True, help="The YAML file to write.")
@click.option("--trace", metavar="ID", help="Import only the trace with this id.")
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(min=1),
    help="Keep at most N cases from logs, spread over the tools.",
)
@click.option(
    "--map",
    "mapping",
    metavar="FIELD=PATH",
    multiple=True,
    callback=_mapping,
    help="Say where a field is, as in prompt=input.question. May be repeated.",
)
def command(
    kind: str,
    files: tuple[str, ...],
    output: str,
    trace: str | None,
    limit: int | None,
    mapping: dict[str, str],
) -> int:
    from gate.core.figures import counted
    from gate.importing.convert import convert
    from gate.importing.gathering import Asked

    imported = convert(kind, files, Path(output), Asked(trace, limit, mapping))
    show_problems(imported.notices, "warning")
    sentences = [f"Wrote {counted(imported.written, 'case')} to {output}."]
    if imported.skipped:
        noun = "entry" if imported.skipped == 1 else "entries"
        sentences.append(f"Skipped {imported.skipped:,} {noun}.")
    if imported.duplicates:
        sentences.append(f"Dropped {counted(imported.duplicates, 'near-duplicate')}.")
    if imported.left_out:
        sentences.append(f"Left out {imported.left_out:,} over the limit.")
    say(" ".join(sentences), "yellow" if imported.skipped else "green")
    return 0
