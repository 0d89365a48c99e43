"""Put a trial's messages and calls into the form in which results store them."""

from gate.core.chat import Call, Message
from gate.core.jsontext import clip
from gate.core.trials import MadeCall, TranscriptEntry

MAX_STORED_TEXT = 4000
MAX_STORED_ARGUMENTS = 32_000


def stored_text(text: str) -> str:
    return clip(text, MAX_STORED_TEXT)


def stored_call(call: Call, step_number: int) -> MadeCall:
    return MadeCall(call.name, clip(call.arguments, MAX_STORED_ARGUMENTS), step_number)


def stored_messages(messages: list[Message], calls: list[MadeCall]) -> list[TranscriptEntry]:
    """Turn `messages` into their stored form. `calls` are all of their calls, in order."""
    unplaced = iter(calls)
    return [
        TranscriptEntry(
            role="tool error" if message.is_error else message.role,
            text=stored_text(message.text),
            calls=[next(unplaced) for _ in message.calls],
        )
        for message in messages
    ]
