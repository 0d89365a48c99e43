import time
from contextlib import suppress

import click

from gate.cli.output import say
from gate.core.errors import InvalidInput, Problem


@click.command("mock")
@click.argument("script")
@click.option("--port", type=click.IntRange(0, 65_535), default=0, help="Default: any free one.")
def command(script: str, port: int) -> int:
    """Serve a scripted model on loopback, until it is stopped.

    The first line printed is its base address. It exits 1 if the script ran out.
    """
    from gate.testing import ScriptedModel
    from gate.testing.script import read_script

    model = ScriptedModel(read_script(script), port=port)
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
