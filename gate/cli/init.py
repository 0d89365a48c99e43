import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from gate.cli.flags import flags
from gate.cli.output import say, show_problems
from gate.commands.options import DEFAULT_OUT
from gate.core.errors import InvalidInput, Problem
from gate.suite.config.overrides import DEFAULT_CONFIG, Overrides


@click.command("init")
@click.option(
    "--app",
    metavar="COMMAND",
    help='Your app: a command such as "python -m support {{prompt}}", or module:name.',
)
@click.option("--url", metavar="PATH", help="For a web app, the route that takes a message.")
@click.option("--body", metavar="JSON", help="For a web app, what to post, holding {{prompt}}.")
@click.option("--app-env", metavar="NAME=VALUE", multiple=True, help="A variable for the app.")
@click.option("--python", metavar="PATH", help="The interpreter for --app module:name.")
@click.option(
    "--timeout",
    type=click.IntRange(1),
    metavar="SECONDS",
    help="How long the app may take to start, and over each step. Default: 120.",
)
@click.option("--tools", metavar="FILE", help="Tool definitions, in any provider's spelling.")
@click.option("--mcp", metavar="SERVER", help="An MCP server: its command in quotes, or its URL.")
@click.option(
    "--provider",
    metavar="NAME",
    help="A vendor, such as anthropic. Default: a guess from the app, or else openai.",
)
@flags("model", "base-url", "protocol", "api-key-env")
def command(
    *,
    app: str | None,
    url: str | None,
    body: str | None,
    app_env: tuple[str, ...],
    python: str | None,
    timeout: int | None,
    tools: str | None,
    mcp: str | None,
    provider: str | None,
    **given: Any,
) -> int:
    """Write a config, starter cases and a workflow. Overwrites nothing.

    It also adds the folders of the reports and the cache to .gitignore.
    """
    from gate.authoring.init import apps, scaffold
    from gate.authoring.init.flags import AppFlags
    from gate.authoring.init.workflows import USUAL_CACHE
    from gate.system import user_files

    if app is None:
        if url or body or app_env or python or timeout:
            message = (
                "--url, --body, --app-env, --python and --timeout have no effect without --app"
            )
            raise InvalidInput(Problem(message, "add --app. A model's address goes in --base-url"))
        plan = scaffold.plan(Overrides(**given), provider, tools, mcp)
    elif tools or mcp:
        raise InvalidInput(Problem("an app brings its own tools", "leave out --tools and --mcp"))
    else:
        app_flags = AppFlags(app, url, body, app_env, python, timeout)
        plan = apps.plan(Overrides(**given), provider, app_flags)
    for line in plan.summary:
        say(line)
    show_problems(plan.notices, "warning")
    if plan.summary:
        say("")
    kept = {name for name in plan.files if os.path.lexists(name)}
    for name, content in plan.files.items():
        if name in kept:
            say(f"Kept {name} as it was.", "yellow")
        else:
            user_files.create(Path(name), [content])
            say(f"Wrote {name}")
    for folder in (DEFAULT_OUT, USUAL_CACHE):
        _ignore(folder)
    if DEFAULT_CONFIG in kept:
        message = f"{DEFAULT_CONFIG} was there already, so no flag of this command changed it"
        show_problems([Problem(message, "edit it, or delete it and run `init` again")], "warning")
    if plan.key_variable:
        say(f"\nSet {plan.key_variable} here, and as a secret of the repository.")
    if re.search(r"//(localhost|127\.)", given["base_url"] or ""):
        say("\nA CI runner cannot reach this machine: have the workflow start that server.")
    if scaffold.STARTER_CASES not in kept:
        say(f"\nThe prompts in {scaffold.STARTER_CASES} are placeholders: reword them.")
    say("\nNext:\n  toolcall-gate baseline\n  toolcall-gate run", "cyan")
    return 0


def _ignore(folder: str) -> None:
    from gate.authoring.init import scaffold

    try:
        if scaffold.ignore(folder):
            say(f"Added {folder}/ to .gitignore")
    except InvalidInput as error:  # the suite is written, and works without this
        advice = f"have git ignore {folder}/ yourself"
        show_problems([replace(problem, help=advice) for problem in error.problems], "warning")
