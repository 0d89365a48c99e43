"""Read pytest's options, and list the cases without sending anything."""

import os
import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pytest

from gate.cli import run as run_command
from gate.commands.options import Options
from gate.core.errors import InvalidInput, Problem
from gate.pytest_suite.plan import ListedCase, Plan
from gate.reports.text import for_log, one_line
from gate.suite.load import build_suite

_INSTEAD = {
    "dry_run": ("--dry-run", "use pytest's --collect-only"),
    "failed": ("--failed", "use pytest's --last-failed"),
    "shard": ("--shard", "run shards with `toolcall-gate run`"),
}


def read_options(config: pytest.Config) -> Options:
    try:
        words = shlex.split(config.getoption("toolcall_gate_flags"))
    except ValueError as error:
        raise InvalidInput(Problem(f"--toolcall-gate-flags: {error}", "mend its quotes")) from None
    given = run_command.command.make_context("run", words, help_option_names=[]).params
    for key, (flag, advice) in _INSTEAD.items():
        if given.get(key):
            raise InvalidInput(Problem(f"{flag} does not work under pytest", advice))
    options = Options.from_flags(given)
    named = config.getoption("toolcall_gate_config")
    if named and options.config:
        raise InvalidInput(Problem("the config is named twice", "remove --config from the flags"))
    return replace(options, config=named or options.config)


def make_plan(options: Options, root: Path, endings_file: Path) -> Plan:
    config = options.read_config()
    name = config.location.document.name
    if not name:
        advice = "run pytest beside toolcall-gate.yaml, or add --toolcall-gate-config=FILE"
        raise InvalidInput(Problem("--toolcall-gate found no config", advice))
    suite = build_suite(config, options.filters, live=False)
    groups = _node_names(target.name for target in suite.targets)
    cases = []
    for target in suite.targets:
        names = _node_names(case.id for case in target.selected)
        for case in target.selected:
            listed = ListedCase(
                target=target.name,
                id=case.id,
                group=groups[target.name],
                name=names[case.id],
                file=os.path.abspath(case.file or name),
                line=case.line,
                skip=for_log(one_line(suite.masker.text(case.skip))),
            )
            cases.append(listed)
    node_id = Path(os.path.relpath(name, root)).as_posix()
    return Plan(os.path.abspath(name), node_id, cases, str(endings_file))


def _node_names(texts: Iterable[str]) -> dict[str, str]:
    """Give each text a name of its own that can be a part of a node id."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    for text in texts:
        name = for_log(one_line(text).replace("::", "__"))
        while name in taken:
            name += "_"
        taken.add(name)
        names[text] = name
    return names
