"""Start an application with a greeting and no cases, to see what it asks of its model."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from gate.core.chat import JsonObject, Request
from gate.core.errors import InvalidInput, Problem
from gate.core.programs import App
from gate.protocols.endpoint import Endpoint
from gate.schema.syntax import BadSchema
from gate.suite.config.programs import OWN_SLOTS, slots_of
from gate.suite.config.spec import ToolSettings
from gate.suite.model import Toolbox
from gate.suite.tools.reading import offer
from gate.targets.app import diagnosis
from gate.targets.app.environment import refuse_real_keys
from gate.targets.app.inputs import Opening, new_session
from gate.targets.app.running import Look, RunningApp
from gate.targets.app.volatile import patterns_for
from gate.targets.pacing import Budget


@dataclass(frozen=True, slots=True)
class FirstLook:
    start: Callable[[App], RunningApp]
    app: App
    seen: Look

    @property
    def opening(self) -> Opening:
        return self.seen.visit.opening

    @property
    def request(self) -> Request:
        """Give the request under test. The problem that this may raise is not yet masked."""
        if self.seen.request is None:
            raise InvalidInput(diagnosis.not_proved(self.seen))
        return self.seen.request

    def tools(self, settings: Mapping[str, ToolSettings] | None = None) -> Toolbox:
        tools = {}
        for tool in self.request.tools:
            try:
                tools[tool.name] = offer(tool, (settings or {}).get(tool.name), tool.name)
            except BadSchema as bad:
                message = f"the schema of `{tool.name}` is not valid: {bad}"
                raise InvalidInput(Problem(message, "mend it in the app's source")) from None
        return tools

    def volatile_patterns(self) -> list[str]:
        """Start it once more, and give patterns for the text that will not stay the same."""
        # A warm process would repeat whatever it computed on import, such as the time.
        with closing(self.start(self.app)) as running:
            second = running.look(replace(self.opening, session=new_session())).request
        return patterns_for(self.request, second, ()) if second else []


def first_look(
    endpoint: Endpoint, variables: JsonObject, budget: Budget | None = None
) -> FirstLook:
    """Greet the endpoint's application. With no `budget`, no request reaches a model."""
    assert endpoint.app
    keys = {endpoint.key, *(endpoint.aws.secrets if endpoint.aws else ())}
    keys |= {value.split(" ")[-1] for value in endpoint.headers.values()}
    refuse_real_keys(endpoint.app, variables, [endpoint.key])
    if unknown := sorted(slots_of(endpoint.app) - OWN_SLOTS - variables.keys()):
        message = f"the app uses {{{{{unknown[0]}}}}}, which has no value"
        advice = "the gate fills {{prompt}}, {{history}}, {{session}}, {{model_url}} and `vars`"
        raise InvalidInput(Problem(message, advice))
    with closing(RunningApp(endpoint.app, endpoint, keys, budget)) as running:
        seen = running.greet(Opening("", (), variables))
    start = partial(
        RunningApp, endpoint=endpoint, keys=keys, budget=budget, vendors=running.vendors
    )
    return FirstLook(start, endpoint.app, seen)
