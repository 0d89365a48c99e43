"""Start a suite's targets for as long as a command needs them."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager

from gate.storage.cache import Cache
from gate.suite.model import Suite
from gate.targets.base import ModelTarget, Target
from gate.targets.session import Session

Targets = Mapping[str, Target]  # by name


@contextmanager
def started_targets(
    suite: Suite,
    session: Session,
    cache: Cache | None = None,
    *,
    sends: bool = True,
    is_thorough: bool = False,
) -> Iterator[tuple[Suite, Targets]]:
    """Give the suite with its applications' tools filled in, and the targets themselves.

    Unless it `sends`, no request reaches a model, and so no key is needed. If it `is_thorough`, a
    warm application is started once more, to find text that changes from start to start.
    """
    targets: dict[str, Target] = {}
    # Each kind is imported only by a run that has one.
    with ExitStack() as stack:
        if any(each.endpoint.app for each in suite.targets):
            from gate.targets.app.observing import observed_apps

            observing = observed_apps(suite, session, cache, sends=sends, is_thorough=is_thorough)
            suite, apps = stack.enter_context(observing)
            targets |= apps
        for each in suite.targets:
            if each.endpoint.is_agent:
                from gate.targets.agent import AgentTarget

                targets[each.name] = AgentTarget()
            elif each.endpoint.run_tools and sends:
                from gate.targets.mcp import ServedTarget

                targets[each.name] = stack.enter_context(closing(ServedTarget(each, cache)))
            targets.setdefault(each.name, ModelTarget())
        yield suite, targets
