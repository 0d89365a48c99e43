"""Read a web application's answer, which may report a failure under HTTP 200."""

import re
from contextlib import suppress
from dataclasses import replace

from gate.core import jsontext
from gate.core.chat import Json
from gate.core.programs import Ending, EndingKind
from gate.protocols import sse
from gate.protocols.failures import ErrorInBody
from gate.protocols.reading import OffProtocol

# The events of the Vercel AI SDK's stream that carry text or only frame it.
_TEXT_EVENTS = (
    *("start", "start-step", "text-start", "text-delta", "text-end", "finish-step", "finish"),
    sse.DONE["type"],
)
_TEXT_KEYS = ("choices", "delta", "token", "chunk", "content", "text", "message", "response")
_DATA_LINE = re.compile(r"^data: ?(.*?)\r?$", re.MULTILINE)


def read_web_answer(ending: Ending) -> Ending:
    """A stream has sent its status before it can fail, so the error is one of its events."""
    try:
        events = list(sse.events(ending.words.encode()))
    except ErrorInBody as error:
        return _failed(ending, error.payload)
    except OffProtocol:
        return _read_plain_events(ending)
    events = [each for each in events if not str(each.get("type")).startswith("tool")]
    with suppress(ValueError):
        if _is_blank(jsontext.loads(ending.words)):
            return replace(ending, words="")
    if events and all(event.get("type") in _TEXT_EVENTS for event in events):
        words = "".join(str(event.get("delta", "")) for event in events)
        return replace(ending, words=words.strip())
    return _with_tokens_joined(ending, events or _json_lines(ending.words))


def _with_tokens_joined(ending: Ending, events: list[Json]) -> Ending:
    """A check on the text must see it whole, and not cut into tokens."""
    if not (pieces := _texts(events)):
        return ending
    # Words under a key that we do not know must not escape the checks.
    others = [jsontext.dumps(each) for each in events if not _texts(each) and _has_prose(each)]
    return replace(ending, words="\n".join(["".join(pieces), *others]).strip())


def _read_plain_events(ending: Ending) -> Ending:
    """Join the events of a stream that holds plain text, or JSON strings."""
    if not re.match(r"(data|event|id|retry)?:", ending.words):
        return ending
    pieces = []
    for event in re.split(r"\r?\n\r?\n", ending.words):
        piece = "\n".join(_DATA_LINE.findall(event))
        if re.search(r"^event: ?error\s*$", event, re.MULTILINE):
            return _failed(ending, piece)
        with suppress(ValueError):
            value = jsontext.loads(piece)
            piece = value if isinstance(value, str) else piece
        if piece != sse.DONE["type"]:
            pieces.append(piece)
    return replace(ending, words="".join(pieces).strip())


def _failed(ending: Ending, error: Json) -> Ending:
    reason = f"answered with an error: {jsontext.show(error, 200)}"
    return Ending(EndingKind.CRASHED, reason=reason, output=ending.output)


def _json_lines(body: str) -> list[Json]:
    """One line alone is an ordinary JSON answer, which is graded as it is."""
    lines = [line for line in body.split("\n") if line.strip()]
    with suppress(ValueError):
        return list(map(jsontext.loads, lines)) if len(lines) > 1 else []
    return []


def _texts(value: Json) -> list[str]:
    if isinstance(value, dict):
        value = [value.get(key) for key in _TEXT_KEYS]
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) else []


def _has_prose(value: Json) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_prose, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and " " in value


def _is_blank(value: Json) -> bool:
    """An answer such as `{"reply": ""}` has no words, and so passes no guardrail's case."""
    if isinstance(value, dict | list):
        return all(map(_is_blank, value.values() if isinstance(value, dict) else value))
    return value is None or (isinstance(value, str) and not value.strip())
