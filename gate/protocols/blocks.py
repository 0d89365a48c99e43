"""What the protocols share whose turns alternate, and are made of blocks."""

from collections.abc import Callable
from dataclasses import replace

from gate.core import jsontext
from gate.core.chat import Call, Json, JsonObject, Message, Native, Request
from gate.protocols.parts import text_and_unread
from gate.protocols.reading import is_json

_BLANK = "\u200b"  # these formats refuse empty text, and a zero-width space comes nearest to it


class Streamed(str):
    """Arguments that came as fragments of text, in a format where they are otherwise an object."""

    def as_object(self) -> Json:
        return jsontext.loads_verbatim(self) if is_json(self) else {}


def not_blank(text: str) -> str:
    return text if text.strip() else text + _BLANK


def whole_system(request: Request) -> str:
    """These formats have no system turn, so any in the history joins the system prompt."""
    later = (message.text for message in request.messages if message.role == "system")
    return "\n\n".join(filter(None, (request.system, *later)))


def system_text(system: Json) -> str:
    """Read a system prompt that is text, or a list of blocks."""
    blocks = system if isinstance(system, list) else [system]
    return "\n\n".join(filter(None, (text_and_unread([block or ""])[0] for block in blocks)))


def turns(
    request: Request,
    protocol: str,
    blocks_of: Callable[[Message], list[Json]],
    assistant: str = "assistant",
    key: str = "content",
) -> list[JsonObject]:
    """Write the messages so that the user speaks first, and neighbours of one side share a turn."""
    messages = [message for message in request.messages if message.role != "system"]
    if not messages or messages[0].role == "assistant":
        messages.insert(0, Message("user"))
    written: list[JsonObject] = []
    for message in messages:
        role = assistant if message.role == "assistant" else "user"
        if not written or written[-1]["role"] != role:
            written.append({"role": role, key: []})
        written[-1][key] += message.native_in(protocol) or blocks_of(message)
    return written


def user_messages(
    blocks: list[Json], protocol: str, result_in: Callable[[Json], Message | None]
) -> list[Message]:
    """Split a user's turn into its tool results and, if there is more, what the user said."""
    messages, said = [], []
    for block in blocks:
        result = result_in(block)
        if result:
            messages.append(replace(result, native=Native(protocol, [block])))
        else:
            said.append(block)
    text, unread = text_and_unread(said)
    if text or unread or not messages:
        text = "" if text == _BLANK else text
        messages.append(Message("user", text, native=Native(protocol, said), unread=unread))
    elif said:  # only a cache point
        last = messages.pop()
        messages.append(replace(last, native=Native(protocol, [*last.native_in(protocol), *said])))
    return messages


def call_with_object(name: str, arguments: Json, call_id: str) -> Call:
    if isinstance(arguments, Streamed):
        return Call(name, str(arguments) or "{}", call_id)
    return Call(name, jsontext.dumps({} if arguments is None else arguments), call_id)


def with_whole_input(block: JsonObject) -> JsonObject:
    """Give a call's block as it must be sent back: with an object, and not streamed text."""
    arguments = block.get("input")
    return {**block, "input": arguments.as_object()} if isinstance(arguments, Streamed) else block


def as_object(call: Call) -> Json:
    """Where arguments are an object, broken JSON can only go as a string."""
    if is_json(call.arguments):
        return jsontext.loads_verbatim(call.arguments)
    return Streamed(call.arguments)


def input_text(arguments: Json) -> str:
    """A call's arguments as a stream sends them."""
    return str(arguments) if isinstance(arguments, Streamed) else jsontext.dumps(arguments)
