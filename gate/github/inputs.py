"""The Action's inputs. Those that are not its own are the CLI's options."""

import os
import re
from dataclasses import dataclass

import click

from gate.core.errors import InvalidInput, Problem

COMMANDS = ("run", "baseline", "probe", "report", "drill", "diff")
# On the host, a variable such as INPUT_DIR is the user's own.
HOST_PREFIX = "TOOLCALL_GATE_INPUT_"


@dataclass(frozen=True, slots=True)
class Input:
    help: str
    choices: tuple[str, ...] = ()  # the first is the default


_SWITCH = ("false", "true")
OWN = {
    "command": Input(f"One of {', '.join(COMMANDS)}. Default: run.", COMMANDS),
    "api-key": Input("The model's key, from a secret."),
    "github-token": Input("For the comment and the base branch's baseline. Default: the job's."),
    "working-directory": Input("Where to run. Default: the repository's root."),
    "comment": Input(
        "always, on-failure or never. Default: always.", ("always", "on-failure", "never")
    ),
    "comment-key": Input("Gives this step its own comment and issue, as a matrix needs."),
    "baseline-ref": Input(
        "Judge by the baseline and rules of the base branch (base), or by the pull request's own "
        "(head). Default: base, unless it has the label toolcall-baseline.",
        ("base", "head"),
    ),
    "issue-on-failure": Input("true keeps an issue open while a scheduled run fails.", _SWITCH),
    "allow-pull-request-target": Input(
        "true accepts that a pull request's config can send your key anywhere.", _SWITCH
    ),
}


def input_name(parameter: click.Parameter) -> str:
    return parameter.opts[0].removeprefix("--").replace("_", "-")


class Inputs:
    def __init__(self) -> None:
        prefix = HOST_PREFIX if os.environ.get("TOOLCALL_GATE_ON_HOST") else "INPUT_"
        # Taken out of the environment, where a config's ${...} or an agent could read the token.
        names = sorted(name for name in os.environ if name.startswith(prefix))
        values = (
            (name.removeprefix(prefix).lower().replace("_", "-"), os.environ.pop(name))
            for name in names
        )
        self._given = {name: value.strip() for name, value in values if value.strip()}

    def __getitem__(self, name: str) -> str:
        value = self._given.get(name, "")
        choices = _choices(name)
        if not choices:
            return value
        return value.lower() if value.lower() in choices else choices[0]

    @property
    def key(self) -> str:
        """Names this step's comment and issue. Steps that test different things get their own."""
        if self["comment-key"]:
            return self["comment-key"][:200]
        parts = [self["working-directory"], self["config"], self["target"]]
        if self["command"] not in ("run", "report"):
            parts.insert(0, self["command"])
        key = ":".join(part for part in parts if part)
        return key[:200] if key else "default"

    def arguments(self, command: click.Command, known: set[str]) -> list[str]:
        """Build the command line for these inputs. `known` names every command's options."""
        parameters = {input_name(parameter): parameter for parameter in command.params}
        options, positional, problems = [], [], []
        for name, value in self._given.items():
            parameter = parameters.get(name)
            is_switch = getattr(parameter, "is_flag", False)
            choices = _choices(name, is_switch=is_switch)
            if choices and value.lower() not in choices:
                message = f"the input `{name}` cannot be `{value}`"
                problems.append(Problem(message, f"write one of {', '.join(choices)}"))
            elif isinstance(parameter, click.Argument):
                positional += _items(value)
            elif is_switch:
                if value.lower() == "true":
                    options.append(f"--{name}")
            elif parameter:
                items = _items(value) if parameter.multiple else [value]
                options += [f"--{name}={item}" for item in items]
            elif name in known and value.lower() != "false":
                message = f"`command: {command.name}` does not take the input `{name}`"
                problems.append(Problem(message, "remove it"))
        if problems:
            raise InvalidInput(*problems)
        return [*options, "--", *positional]


def _choices(name: str, *, is_switch: bool = False) -> tuple[str, ...]:
    """Return the values that an input may have, or nothing if it may have any."""
    if name in OWN:
        return OWN[name].choices
    return _SWITCH if is_switch else ()


def _items(value: str) -> list[str]:
    return [item.strip() for item in re.split("[\n,]", value) if item.strip()]
