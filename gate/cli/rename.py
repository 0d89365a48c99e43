from typing import Any

import click

from gate.cli.flags import flags
from gate.cli.output import say, show_problems
from gate.commands.options import Options

_DIFF_COLOURS = {"+": "green", "-": "red"}


@click.command("rename")
@click.argument("old")
@click.argument("new")
@flags("config", "dataset", "baseline")
@click.option("--dry-run", is_flag=True, help="Show the changes, and write nothing.")
def command(old: str, new: str, **given: Any) -> int:
    """Rename a tool or TOOL.ARGUMENT in the cases, the config and the baseline.

    TOOL may be a glob there, as in 'browser_*.ref'. No model is asked.
    The tool's own definition is yours to rename, before or after.
    An app is started, to see whether that is still to do.
    """
    from gate.authoring.rename.plan import plan_rename
    from gate.system import user_files
    from gate.system.files import display

    options = Options.from_flags(given)
    baseline, job = options.read_config().baseline_path(), f"rename {old}"
    if not options.dry_run:
        user_files.mend(baseline, job)
    plan = plan_rename(options.read_config(), old, new)
    for rewrite in plan.rewrites:
        for line in plan.masker.text(rewrite.diff).splitlines():
            say(line, _DIFF_COLOURS.get(line[:1], ""))
    rewrites = [*plan.rewrites, plan.baseline] if plan.baseline else plan.rewrites
    files = ", ".join(display(rewrite.path) for rewrite in rewrites)
    change = f"`{plan.renaming.old_in_full}` to `{plan.renaming.new_in_full}`"
    if not rewrites:
        say(f"No file was changed to rename {change}.")
    elif options.dry_run:
        say(f"This would rename {change} in {files}. Nothing was written.")
    else:
        user_files.write_all(rewrites, baseline, job)
        say(f"Renamed {change} in {files}.", "green")
    show_problems([*plan.left_alone, *plan.still_to_do], "warning")
    return 0
