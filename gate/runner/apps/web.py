"""Read a web application's answer, which may report a failure under HTTP 200."""

from contextlib import suppress
from dataclasses import replace

from gate.core import jsontext
from gate.core.app import Ending, EndingKind
from gate.core.chat import Json
from gate.protocols import sse
from gate.protocols.failures import ErrorInBody
from gate.protocols.reading import OffProtocol

# The events of the Vercel AI SDK's stream that carry text or only frame it.
_TEXT_EVENTS = (
    *("start", "start-step", "text-start", "text-delta", "text-end", "finish-step", "finish"),
    sse.DONE["type"],
)


def read_web_answer(ending: Ending) -> Ending:
    """A stream has sent its status before it can fail, so the error is one of its events."""
    try:
        events = list(sse.events(ending.words.encode()))
    except ErrorInBody as error:
        reason = f"answered with an error: {jsontext.show(error.payload, 200)}"
        return Ending(EndingKind.CRASHED, reason=reason, output=ending.output)
    except OffProtocol:
        return ending  # its events are plain text
    with suppress(ValueError):
        if _is_blank(jsontext.loads(ending.words)):
            return replace(ending, words="")
    if events and all(event.get("type") in _TEXT_EVENTS for event in events):
        words = "".join(str(event.get("delta", "")) for event in events)
        return replace(ending, words=words.strip())
    return ending


def _is_blank(value: Json) -> bool:
    """An answer such as `{"reply": ""}` has no words, and so passes no guardrail's case."""
    if isinstance(value, dict | list):
        return all(map(_is_blank, value.values() if isinstance(value, dict) else value))
    return value is None or (isinstance(value, str) and not value.strip())
