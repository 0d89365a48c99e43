"""Say why an application cannot be tested as it is, from what its starts have shown."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import urlsplit

from gate.core.chat import Request
from gate.core.errors import Problem
from gate.core.programs import Ending, EndingKind
from gate.targets.app.closing import follows_a_closing
from gate.targets.app.inputs import Opening
from gate.targets.app.running import Look
from gate.targets.client import RawExchange

_REFUSED = (400, 404, 405, 422)
_MISSED = (
    "the gate sets OPENAI_BASE_URL and the like, so an address that is hard-coded, or "
    "loaded from .env with override, misses it. Make the app read its address from a "
    'variable, and set that under `app.env`, as in `LLM_URL: "{{model_url}}"`. If it '
    "answers that prompt by itself, set `app.first_prompt` to another harmless one"
)


def with_output(message: str, ending: Ending) -> str:
    output = " ⏎ ".join((ending.output or ending.words).splitlines()[-4:])
    return f"{message}. Its output ends: {output}" if output else message


def not_proved(name: str, look: Look) -> Problem:
    """Explain a greeting that led to no request under test."""
    request, advice = "no request", str(look.visit.outage or _MISSED)
    if look.visit.was_heard:
        request = "no request that offers tools"
        advice = (
            "if only some prompts get tools, set `app.first_prompt` to a harmless one that does. "
            "An agent with an address of its own, or with its tools described in the prompt, "
            "would run them for real: point it at `{{model_url}}`, or see docs/agents.md"
        )
    if look.ending.kind is not EndingKind.ANSWERED:
        advice = f"mend what its output shows. Otherwise, {advice}"
    message = (
        f"{request} from the app of `{name}` reached the gate, so no case was run: "
        f'given "{look.visit.opening.prompt}", it {look.ending.reason or "ended"}'
    )
    return Problem(with_output(message, look.ending), advice)


def carried_over(name: str) -> Problem:
    message = f"the app of `{name}` carries the conversation of an earlier case over"
    advice = "give each conversation its own {{session}}, or start the app with `command`"
    return Problem(message, advice)


def remembers(first: Request, again: Request, openings: Iterable[Opening]) -> bool:
    """Say whether the second request for the greeting holds more prompts than the first did."""
    grown = (each.mentions_in(again) > each.mentions_in(first) for each in openings if each.prompt)
    return follows_a_closing(again) or any(grown)


def ignores_prompts(greeting: Look, looks: Iterable[Look]) -> bool:
    """Say whether every case made the application ask just what the greeting did."""
    own = ("", greeting.visit.opening.prompt)
    others = [look for look in looks if look.visit.opening.prompt not in own]
    return bool(others) and all(_asks_the_same(greeting, look) for look in others)


def _words_of(text: str) -> set[str]:
    """Leave out whatever has a digit, as a time or an id does."""
    return {word for word in text.split() if not re.search(r"\d", word)}


def _asks_the_same(first: Look, seen: Look) -> bool:
    if not first.request or not seen.request or seen.visit.opening.prompt in seen.request.system:
        return False
    if _words_of(seen.request.system) != _words_of(first.request.system):
        return False  # it may have put the prompt there, reworded
    forwarded = [[exchange.request for exchange in each.spent] for each in (first, seen)]
    return first.request.messages == seen.request.messages and forwarded[0] == forwarded[1]


def refused_requests(name: str, exchanges: Iterable[RawExchange]) -> Iterator[Problem]:
    """An application may carry on without its embeddings, and so send what production does not."""
    refused = {urlsplit(e.url).path: e.status for e in exchanges if e.status in _REFUSED}
    for path, status in sorted(refused.items())[:1]:
        message = f"the request of `{name}` to {path} got HTTP {status} at the target's address"
        advice = "if another service should answer it, give the app that address under `app.env`"
        yield Problem(message, advice)
