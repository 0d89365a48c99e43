"""Find the calls in a forwarded reply, which the application would run with no one grading them."""

import re
from urllib.parse import urlsplit

from gate.core.chat import Reply, Request
from gate.core.errors import NoAnswer, Problem
from gate.core.jsontext import show
from gate.core.response import Response

# Inside a JSON string the quotes are escaped, so mere talk of calls does not match.
_CALL = re.compile(
    rb'"(tool_calls|function_call|functionCall|toolUse)"\s*:\s*[\[{]\s*["{]'
    rb'|"type"\s*:\s*"(tool_use|function_call)"'
)
_ADVICE = "only a request that lists its tools can be tested"


def refuse_unforced_calls(reply: Reply, request: Request) -> None:
    """A server may ignore a forced choice, or hold tools of its own, as in a stored prompt."""
    for call in (*reply.calls, *reply.stray_calls):
        if call.hosted or call.name == request.forced_tool:
            continue
        called = f"the model called {show(call.name)}, which was kept from the app"
        if request.forced_tool:
            raise NoAnswer(f"the app forced the tool {show(request.forced_tool)} and {called}")
        raise NoAnswer(f"the app offered no tool and {called}: {_ADVICE}")


def refuse_unread_calls(response: Response, path: str) -> None:
    """The same for a protocol that the gate does not speak, such as that of OpenAI's assistants."""
    if _CALL.search(response.content):
        answer = f"the answer to {show(urlsplit(path).path)}"
        raise NoAnswer(f"{answer} holds a tool call, which was kept from the app: {_ADVICE}")


def forces_unnamed(name: str) -> Problem:
    message = f"the app forces a call to {show(name)}, and would run it, so it got no reply"
    advice = f"if it only shapes an answer, or may really run, add {show(name)} to `run_tools`"
    return Problem(message, advice)
