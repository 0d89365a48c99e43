"""Write a message as an entry of a conversation that is to be shown in full."""

from gate.core.chat import Message
from gate.core.trials import MadeCall, TranscriptEntry


def whole_entry(message: Message) -> TranscriptEntry:
    role = "tool error" if message.is_error else message.role
    calls = [MadeCall(call.name, call.arguments) for call in message.calls]
    return TranscriptEntry(role, message.text, calls)
