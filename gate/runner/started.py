"""Start a suite's applications for as long as a command needs them."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import Protocol

from gate.core.results import TargetResult, Trial
from gate.runner.session import Session
from gate.runner.targets.model import Ledger
from gate.runner.trials import Ask, Dialogue, OpenDialogue, PlainDialogue
from gate.storage.cache import Cache
from gate.suite.model import Case, Suite


class StartedApp(Protocol):
    def dialogue(self, case: Case, trial: Trial, ask: Ask, ledger: Ledger) -> Dialogue: ...

    def describe(self, result: TargetResult) -> None:
        """Write what it has shown so far, such as its prompts and tools, into its results."""


Apps = Mapping[str, StartedApp]  # by target


@contextmanager
def started_apps(
    suite: Suite,
    session: Session,
    cache: Cache | None = None,
    *,
    sends: bool = True,
    is_thorough: bool = False,
) -> Iterator[tuple[Suite, Apps]]:
    """Give the suite with its applications' tools filled in, and the applications themselves.

    Unless it `sends`, no request reaches a model, and so no key is needed. If it `is_thorough`, a
    warm application is started once more, to find text that changes from start to start.
    """
    if not any(target.endpoint.app for target in suite.targets):
        yield suite, {}
        return
    from gate.runner.apps.observing import observed_apps  # other runs never need it

    with observed_apps(suite, session, cache, sends=sends, is_thorough=is_thorough) as observed:
        yield observed


@contextmanager
def with_servers(apps: Apps, suite: Suite, cache: Cache | None) -> Iterator[Apps]:
    """Add the targets that run tools on an MCP server, which hold their own dialogues too."""
    joined = dict(apps)
    with ExitStack() as stack:
        for target in suite.targets:
            if target.endpoint.run_tools:
                from gate.runner.servers.dialogue import ServedTarget  # it needs the MCP SDK

                joined[target.name] = stack.enter_context(closing(ServedTarget(target, cache)))
        yield joined


def dialogue_for(target: str, apps: Apps) -> OpenDialogue:
    return apps[target].dialogue if target in apps else PlainDialogue
