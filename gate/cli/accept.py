import sys
from typing import TYPE_CHECKING, Any

import click

from gate.cli.flags import SHARED, flags
from gate.cli.output import ProgressBar, say, show_problems
from gate.commands.options import Options
from gate.core.figures import counted

if TYPE_CHECKING:
    from gate.authoring.accept.acceptance import Acceptance
    from gate.authoring.accept.drafting import Draft

_COLOURS = {"+": "green", "-": "red"}


@click.command("accept")
@flags(*(name for name in SHARED if name != "out"), "confirm", "cache", "offline", "max-requests")
@click.option("--dry-run", is_flag=True, help="Ask the model and show the diff, but write nothing.")
@click.option("--yes", is_flag=True, help="Write every change without asking.")
def command(yes: bool, **given: Any) -> int:
    """Make what the model does now the expectation."""
    from gate.authoring.accept.acceptance import Acceptance

    options = Options.from_flags(given)
    acceptance = Acceptance(options, ProgressBar())
    acceptance.explore()
    drafts = acceptance.drafts
    asks = not yes and not options.dry_run and sys.stdin.isatty()
    if not asks:
        _show_diff(acceptance, drafts)
    if acceptance.refusals:
        show_problems(acceptance.refusals)
    code = 1 if acceptance.refusals else 0
    if not drafts:
        say("Nothing was accepted." if code else "Every case passes: there is nothing to accept.")
        return code
    if options.dry_run:
        say(f"This would accept {counted(len(drafts), 'case')}. Nothing was written.")
        return code
    if not yes and not asks:
        say("Nothing was written, since there is no terminal to ask on. Add --yes to write this.")
        return 1
    chosen = [draft for draft in drafts if yes or _is_wanted(acceptance, draft)]
    if chosen:
        _write(acceptance, chosen)
    else:
        say("Nothing was accepted.")
    return code if len(chosen) == len(drafts) else 1


def _show_diff(acceptance: "Acceptance", drafts: list["Draft"]) -> None:
    for line in acceptance.diff(drafts):
        say(line, _COLOURS.get(line[:1], ""))


def _is_wanted(acceptance: "Acceptance", draft: "Draft") -> bool:
    say(f"\nCase `{draft.id}`:")
    _show_diff(acceptance, [draft])
    return click.confirm("Accept this?")


def _write(acceptance: "Acceptance", drafts: list["Draft"]) -> None:
    baseline = acceptance.write(drafts)
    if acceptance.notices:
        show_problems(acceptance.notices, "warning")
    accepted = f"Accepted {counted(len(drafts), 'case')}"
    if baseline:
        say(f"{accepted}, and updated {baseline}. Commit the cases and the baseline.", "green")
    else:
        say(f"{accepted}. No baseline is recorded yet: run `toolcall-gate baseline`.", "green")
