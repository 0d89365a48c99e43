"""Greet an application, to see whether a rename is still to do in its source."""

from gate.authoring.rename_names import Renaming
from gate.core.chat import JsonObject
from gate.core.errors import InvalidInput, Problem
from gate.runner.apps.first_look import first_look
from gate.suite.config import Config, ConfiguredTarget


def still_to_do_in(target: ConfiguredTarget, config: Config, renaming: Renaming) -> Problem | None:
    """An application that shows nothing never stops a rename: it may be half edited."""
    old, new = renaming.old_in_full, renaming.new_in_full
    app = f"the app of `{target.name}`"
    definitions = _first_tools(target, config)
    if any(map(renaming.is_in, definitions)):
        message = f"still to do: {app} has `{old}`"
        return Problem(message, f"rename it to `{new}` before the next run")
    if any(map(renaming.backwards.is_in, definitions)):
        return None
    if definitions:
        message = f"{app} starts with neither `{old}` nor `{new}`"
        return Problem(message, "check the new name. If it comes after a hand-off, rename it there")
    message = f"{app} showed no tool, so it may still have `{old}`"
    return Problem(message, f"rename it to `{new}` there, then check with `toolcall-gate run`")


def _first_tools(target: ConfiguredTarget, config: Config) -> list[JsonObject]:
    try:
        request = first_look(target.endpoint, config.spec.vars | target.spec.vars).seen.request
    except InvalidInput:
        return []
    return [tool.definition() for tool in request.tools] if request else []
