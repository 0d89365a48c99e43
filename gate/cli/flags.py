"""The options that commands share. The Action's inputs are made from these."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

from gate.commands.options import DEFAULT_OUT, Options
from gate.core.errors import InvalidInput, Problem
from gate.suite.config.overrides import DEFAULT_BASELINE, DEFAULT_CONCURRENCY, DEFAULT_CONFIG

F = TypeVar("F", bound=Callable[..., Any])

_FLAGS: dict[str, dict[str, Any]] = {
    "config": {"metavar": "FILE", "help": f"The config. Default: {DEFAULT_CONFIG}."},
    "dataset": {"metavar": "GLOB", "multiple": True, "help": "Files of cases."},
    "baseline": {"metavar": "FILE", "help": f"The baseline. Default: {DEFAULT_BASELINE}."},
    "max-drop": {"metavar": "SHARE", "help": "The fall in accuracy that passes. Default: 5%."},
    "min-accuracy": {"metavar": "SHARE", "help": "The lowest accuracy that passes."},
    "model": {"metavar": "NAME", "help": "The model to ask."},
    "base-url": {"metavar": "URL", "help": "The endpoint's address."},
    "protocol": {"metavar": "NAME", "help": "The endpoint's protocol. Default: openai-chat."},
    "api-key-env": {"metavar": "NAME", "help": "The variable that holds the key."},
    "target": {"metavar": "NAME", "multiple": True, "help": "Only these targets."},
    "case": {"metavar": "GLOB", "multiple": True, "help": "Only the cases with these ids."},
    "tag": {"metavar": "TAG", "multiple": True, "help": "Only the cases with any of these tags."},
    "capability": {"metavar": "NAME", "multiple": True, "help": "Only these capabilities."},
    "concurrency": {
        "metavar": "N",
        "type": click.IntRange(1, 1024),
        "help": f"Requests at once. Default: {DEFAULT_CONCURRENCY}.",
    },
    "out": {"metavar": "DIR", "help": f"Where the reports go. Default: {DEFAULT_OUT}."},
}
SHARED = tuple(_FLAGS)


def _shard(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    parts = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise click.BadParameter("write it as 1/4, counting from 1")
    return int(parts[1]), int(parts[2])


def _confirm(_: click.Context, __: click.Parameter, text: str | None) -> int | str | None:
    if text is None or text == "auto":
        return text
    if not re.fullmatch(r"[0-9]{1,3}", text) or int(text) > 100:
        raise click.BadParameter("write auto, or a number from 0 to 100")
    return int(text)


_FLAGS |= {
    "confirm": {
        "metavar": "auto|N",
        "callback": _confirm,
        "help": "Fresh trials in doubt: as many as it takes, or at most N a case. Default: auto.",
    },
    "cache": {
        "metavar": "DIR",
        "help": "Keep replies here, and replay them. Default: the config's.",
    },
    "fresh": {"is_flag": True, "help": "Ask anew, and refill the cache."},
    "offline": {"is_flag": True, "help": "Only replay. Needs no key; a miss is unanswered."},
    "max-requests": {"metavar": "N", "type": click.IntRange(1), "help": "Stop after this many."},
    "dry-run": {"is_flag": True, "help": "Count the requests, and send none."},
    "blame": {"is_flag": True, "help": "On a regression, find the edit that caused it."},
    "failed": {"is_flag": True, "help": "Only the cases that failed in the last run."},
    "history": {"metavar": "FILE", "help": "Append a line about this run to this file."},
    "shard": {"metavar": "I/N", "callback": _shard, "help": "Only this part of the cases."},
}
SPENDING = ("confirm", "cache", "fresh", "offline", "max-requests", "dry-run")
ENDPOINT = ("config", "model", "base-url", "protocol", "api-key-env", "target")


def flags(*names: str) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for name in reversed(names):
            function = click.option(f"--{name}", **_FLAGS[name])(function)
        return function

    return decorate


class ReportingCommand(click.Command):
    """A command that replaces the last run's reports even when a flag is mistyped."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = [part for word in args for part in word.split("=", 1)]
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            problem = Problem(error.format_message(), f"see `toolcall-gate {self.name} --help`")

        from gate.commands.outcome import refused

        out = words[words.index("--out") + 1] if "--out" in words[:-1] else None
        refused(str(self.name), Options(out=out), problem)
        raise InvalidInput(problem)
