"""Start an application with a greeting and no cases, to see what it asks of its model."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from gate.core.chat import JsonObject, Request
from gate.core.errors import InvalidInput, Problem
from gate.core.jsontext import dumps
from gate.core.programs import EndingKind
from gate.protocols.endpoint import Endpoint
from gate.protocols.stable import stable_body
from gate.suite.config.programs import OWN_SLOTS, slots_of
from gate.targets.app.environment import refuse_real_keys
from gate.targets.app.inputs import Opening, new_session
from gate.targets.app.observing import HARMLESS_PROMPTS
from gate.targets.app.running import Look, RunningApp
from gate.targets.app.volatile import differing_texts, from_the_clock, suggestion
from gate.targets.pacing import Budget

_MOST_PATTERNS = 5


@dataclass(frozen=True, slots=True)
class FirstLook:
    start: Callable[[], RunningApp]
    opening: Opening
    seen: Look

    def volatile_patterns(self) -> list[str]:
        """Start it once more, and give patterns for the text that will not stay the same."""
        # A warm process would repeat whatever it computed on import, such as the time.
        with closing(self.start()) as running:
            first, second = (
                self.seen.request,
                running.look(replace(self.opening, session=new_session())).request,
            )
        if first is None or second is None:
            return []
        patterns: list[str] = []
        for _ in range(_MOST_PATTERNS):
            bodies = _stable(first, patterns), _stable(second, patterns)
            difference = next(differing_texts(*bodies), None)
            if difference is None:
                break
            pattern, _example = suggestion(*difference)
            if pattern.startswith("(?m)^"):
                break  # it would hide an edit to the first word of any line
            if _stable(first, [*patterns, pattern]) == bodies[0]:
                break  # it is not in a text, so no pattern can hide it
            patterns.append(pattern)
        return patterns + from_the_clock(dumps(_stable(first, patterns)))


def first_look(
    endpoint: Endpoint, variables: JsonObject, budget: Budget | None = None
) -> FirstLook:
    """Greet the endpoint's application. With no `budget`, no request reaches a model."""
    app = endpoint.app
    assert app
    keys = {endpoint.key, *(endpoint.aws.secrets if endpoint.aws else ())}
    keys |= {value.split(" ")[-1] for value in endpoint.headers.values()}
    refuse_real_keys(app, variables, [endpoint.key])
    if unknown := sorted(slots_of(app) - OWN_SLOTS - variables.keys()):
        message = f"the app uses {{{{{unknown[0]}}}}}, which has no value"
        advice = "the gate fills {{prompt}}, {{history}}, {{model_url}} and the config's `vars`"
        raise InvalidInput(Problem(message, advice))
    start = partial(RunningApp, app, endpoint, keys, budget)
    with closing(start()) as running:
        for prompt in [app.first_prompt] if app.first_prompt else HARMLESS_PROMPTS:
            opening = Opening(prompt, (), variables)
            seen = running.look(opening)
            if seen.request or seen.ending.kind is not EndingKind.ANSWERED:
                break
    return FirstLook(start, opening, seen)


def _stable(request: Request, patterns: list[str]) -> JsonObject:
    assert request.native
    body: JsonObject = stable_body(request.native.value, tuple(patterns))
    return body
