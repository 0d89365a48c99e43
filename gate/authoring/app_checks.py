"""Fill in a suite's applications for `validate`, which asks no model."""

from dataclasses import replace

from gate.core.errors import Problem
from gate.runner.session import Session
from gate.runner.started import started_targets
from gate.suite.model import Suite


def with_apps_seen(suite: Suite) -> Suite:
    with started_targets(suite, Session(suite.limits), sends=False, is_thorough=True) as (seen, _):
        notices = list(seen.notices)
    for target in seen.targets:
        if target.endpoint.app and not target.tools:
            message = f"the app of `{target.name}` offered no tool, so no case was checked"
            advice = "if it first needs a real answer, as for an embedding, only `run` can check it"
            notices.append(Problem(message, advice))
    return replace(seen, notices=tuple(notices))
