"""Read the tools from an application's first request, or say why it made none."""

from gate.core.chat import Request
from gate.core.errors import InvalidInput, Problem
from gate.core.programs import EndingKind
from gate.schema.syntax import BadSchema
from gate.suite.model import Toolbox
from gate.suite.tools.reading import offer
from gate.targets.app.first_look import FirstLook
from gate.targets.app.running import Look


def request_of(look: FirstLook) -> Request:
    """Give the request under test. The problem that it may raise is not yet masked."""
    seen = look.seen
    if seen.request:
        return seen.request
    if seen.visit.unreadable:
        message = f"the gate cannot read the app's request ({seen.visit.unreadable})"
        raise InvalidInput(Problem(message, "gate it as an agent: see docs/agents.md"))
    if seen.visit.was_heard:
        message = "the app asked its model, but offered no tool"
        advice = (
            "if it first needs a real answer, as for a guardrail or an embedding, name its "
            "provider or base URL and set the key, so that such requests are sent on"
        )
    else:
        message = "no request from the app reached the gate"
        advice = (
            "the gate sets OPENAI_BASE_URL and the like, so a hard-coded address misses it. Make "
            "the app read its address from a variable, and set that to {{model_url}}, with "
            "--app-env for `init` or else under `app.env`"
        )
        if seen.ending.kind is not EndingKind.ANSWERED:
            advice = f"see its output first. If it failed to reach its model: {advice}"
    if may_need_another_greeting(seen):
        advice += ". If it gives a greeting no tools, set `app.first_prompt` to a harmless prompt "
        advice += "that gets them"
    message += f': given "{look.opening.prompt}", it {seen.ending.reason or "ended"}'
    if seen.visit.outage:
        message += f" ({seen.visit.outage})"
    if lines := (seen.ending.output or seen.ending.words).splitlines():
        telling = [line.strip() for line in lines if line.strip(" ^~")]
        message += f". Its output ends: {' ⏎ '.join(telling[-4:])}"
    raise InvalidInput(Problem(message, advice))


def may_need_another_greeting(seen: Look) -> bool:
    has_answered = seen.ending.kind is EndingKind.ANSWERED
    return (seen.visit.was_heard or has_answered) and not seen.visit.unreadable


def tools_of(request: Request) -> Toolbox:
    tools = {}
    for tool in request.tools:
        try:
            tools[tool.name] = offer(tool, None, tool.name)
        except BadSchema as bad:
            message = f"the schema of `{tool.name}` is not valid: {bad}"
            raise InvalidInput(Problem(message, "mend it in the app's source")) from None
    return tools
