"""What the formats share whose turns alternate, and are made of blocks."""

from collections.abc import Callable

from gate.core import jsontext
from gate.core.chat import Call, Json, JsonObject, Message, Reply, Request
from gate.protocols.common import is_json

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


def turns(
    request: Request, blocks_of: Callable[[Message], list[Json]], assistant: str, key: str
) -> list[JsonObject]:
    """The user speaks first, and neighbours of one side share a turn."""
    messages = [message for message in request.messages if message.role != "system"]
    if not messages or messages[0].role == "assistant":
        messages.insert(0, Message("user"))
    written: list[JsonObject] = []
    for message in messages:
        role = assistant if message.role == "assistant" else "user"
        if not written or written[-1]["role"] != role:
            written.append({"role": role, key: []})
        written[-1][key] += message.native or blocks_of(message)
    return written


def call_with_object(name: str, arguments: Json, call_id: str) -> Call:
    if isinstance(arguments, Streamed):
        return Call(name, str(arguments) or "{}", call_id)
    return Call(name, jsontext.dumps({} if arguments is None else arguments), call_id)


def take_input(block: JsonObject, id_key: str, name: str, reply: Reply) -> JsonObject:
    """Note the call in `block`, and give the block as it must be sent back."""
    arguments = block.get("input")
    reply.calls.append(call_with_object(name, arguments, str(block.get(id_key) or "")))
    return {**block, "input": arguments.as_object()} if isinstance(arguments, Streamed) else block
