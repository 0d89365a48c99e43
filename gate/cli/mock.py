import time
from contextlib import suppress

import click

from gate.cli.output import say
from gate.core.errors import InvalidInput, Problem


@click.command("mock")
@click.argument("script", required=False)
@click.option("--demo", is_flag=True, help="Serve the demo's model, in place of a SCRIPT.")
@click.option("--port", type=click.IntRange(0, 65_535), default=0, help="Default: any free one.")
def command(script: str | None, demo: bool, port: int) -> int:
    """Serve a scripted model on loopback, until it is stopped.

    The first line printed is its base address. It exits 1 if the script ran out.
    """
    from gate.commands.demo import reply_to
    from gate.testing import ScriptedModel
    from gate.testing.script import read_script

    if script is None and not demo:
        raise InvalidInput(Problem("there is no script to play", "give a SCRIPT file, or --demo"))
    if script is not None and demo:
        raise InvalidInput(Problem("--demo brings its own script", "leave out SCRIPT or --demo"))
    model = ScriptedModel(reply_to if script is None else read_script(script), port=port)
    try:
        url = model.url
    except OSError as error:
        raise InvalidInput(
            Problem(f"cannot listen: {error.strerror}", "choose another --port")
        ) from None
    with suppress(KeyboardInterrupt):
        say(url)
        while True:
            time.sleep(3600)
    try:
        model.close()
    except AssertionError as error:
        say(f"error: {error}", "red", err=True)
        return 1
    return 0
