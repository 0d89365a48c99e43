"""Say why an application cannot be tested as it is, from what its looks have shown."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import urlsplit

from gate.core.chat import Request
from gate.core.errors import Problem
from gate.core.jsontext import clip
from gate.core.programs import Ending, EndingKind
from gate.targets.app.closing import follows_a_closing
from gate.targets.app.inputs import Opening
from gate.targets.app.running import Look
from gate.targets.client import RawExchange

_REFUSED = (400, 404, 405, 422)
_MISSED = (
    "the gate sets OPENAI_BASE_URL and the like, so a hard-coded address may miss it. Make the app "
    "read its address from a variable, and set that under `app.env` or with --app-env, as in "
    '`LLM_URL: "{{model_url}}"`'
)
_OTHER_PROMPT = "set `app.first_prompt` to a harmless prompt that gets tools"
# The line in which Python, Node, Go, Java or a build tool says what went wrong.
_ERROR_LINE = re.compile(
    r"(?m)^[^\w\n]{0,8}(?:[\w.$]*(?:Error|Exception)\b[^\n]*:|panic:|error\b).*"
)
_NO_CONNECTION = re.compile(
    r"(?i)ConnectError|APIConnectionError|URLError|fetch failed|ENOTFOUND|EAI_AGAIN|api.?key"
)


def with_output(message: str, ending: Ending, advice: str) -> Problem:
    """Quote the error's own line, which Node prints before its stack and Python after."""
    output = ending.output or ending.words
    lines = [line.strip() for line in output.splitlines() if line.strip(" ^~")]
    errors = [line.strip() for line in _ERROR_LINE.findall(output)]
    if errors and errors[-1] not in ending.reason:
        message += f". Its error: {clip(errors[-1], 400)}"
    elif lines and not errors:
        message += f". Its output ends: {clip(' ⏎ '.join(lines[-4:]), 600)}"
    return Problem(message, advice, output=output)


def not_proved(look: Look, name: str = "") -> Problem:
    """Explain a greeting that led to no request under test."""
    visit, ending = look.visit, look.ending
    app = f"the app of `{name}`" if name else "the app"
    if visit.unreadable:
        return Problem(f"{app} {visit.unreadable}", "docs/apps.md lists the clients that work")
    request = "no request that offers tools" if visit.was_heard else "no request"
    message = (
        f'{request} from {app} reached the gate: given "{visit.opening.prompt}", '
        f"it {ending.reason or 'ended'}"
    )
    return with_output(message, ending, _advice(look))


def _advice(look: Look) -> str:
    visit, ending = look.visit, look.ending
    if visit.outage:
        return str(visit.outage)
    if ending.kind is EndingKind.HUNG and not visit.worker.instance.has_started:
        return "if it needs longer, raise `timeout`. A server must listen on the port in $PORT"
    if re.search(r"answered HTTP 40[13]", ending.reason):
        return "give the app its login under `app.headers`"
    if re.search(r"answered HTTP 4", ending.reason):
        return "check `app.url` and `app.body`. A session that must exist is made in `app.before`"
    if ending.kind is EndingKind.CRASHED and not _NO_CONNECTION.search(ending.output):
        return "mend that error. What the app needs in order to start goes under `app.env`"
    if visit.was_heard:
        return (
            f"if only some prompts get tools, {_OTHER_PROMPT}. An agent with its tools described "
            "in the prompt would run them for real: see docs/agents.md"
        )
    if ending.kind is EndingKind.ANSWERED:
        return f"{_MISSED}. If it answers a greeting by itself, {_OTHER_PROMPT}"
    return _MISSED if ending.kind is EndingKind.CRASHED else f"raise `timeout`. Or else {_MISSED}"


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
