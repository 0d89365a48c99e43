"""One traced call to a model, checked for whatever the tracer left out or cut."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from gate.core import jsontext
from gate.core.chat import Json, JsonObject, Message
from gate.importing.logs.messages import logged_messages
from gate.importing.logs.whole_replies import require_agreement
from gate.suite.tables.records import Unusable

NOT_CAPTURED = "the messages of a model call were not captured"
KEPT_BY_PROVIDER = "the provider kept the earlier messages, so the trace does not have them"
CUT = "the tracer cut or dropped a part of a model call"

_HIDDEN = re.compile(
    r"__REDACTED__|[\[<]redacted[\]>]|\[Scrubbed due to|<fully masked"
    r"|[\[<(]truncated\b|\.\.\. ?truncated\b",
    re.IGNORECASE,
)
_CUT_SHORT = re.compile("length|max_?tokens|filter|safety|error|incomplete|abort|cancel")
_CALLED = re.compile("tool.?(call|use)|function.?call")


@dataclass(frozen=True, slots=True)
class Exchange:
    """`request` is spelt as a chat log spells it. `reply` is a message or a whole response."""

    request: JsonObject
    reply: Json
    finish_reason: str = ""
    losses: list[str] = field(default_factory=list)
    # Whatever else the trace says of the reply. It is not read, but it must not contradict it.
    aside: JsonObject = field(default_factory=dict)

    def entry(self) -> JsonObject:
        return self.request | {"response": self.reply}

    def messages(self) -> list[Message]:
        """Return the whole conversation, or raise `Unusable` if the trace has only a part."""
        reason = self.finish_reason.lower()
        if _CUT_SHORT.search(reason):
            raise Unusable(f"a reply was not finished: its finish reason is `{reason}`")
        if not self.reply:
            raise Unusable(NOT_CAPTURED)
        if _HIDDEN.search(jsontext.dumps(self.request.get("tools"))):
            raise Unusable("the tracer redacted or cut the tools of a model call")
        messages = logged_messages(self.entry())
        for message in messages:
            _require_whole(message)
        if messages[-1].role != "assistant":
            raise Unusable(NOT_CAPTURED)
        if _CALLED.search(reason) and not messages[-1].calls:
            raise Unusable("a reply ended in a call, but the call was not captured")
        reasons = [{"finish_reason": each} for each in reason.split()]
        require_agreement(self.aside | {"reasons": reasons}, has_calls=bool(messages[-1].calls))
        if not any(message.role == "user" for message in messages):
            raise Unusable("the user's message is not in the trace")
        return messages


def _require_whole(message: Message) -> None:
    texts = [message.text, *(call.name + call.arguments for call in message.calls)]
    if any(_HIDDEN.search(text) for text in texts):
        raise Unusable("the tracer redacted or cut the text of a model call")
    is_empty = not (message.text.strip() or message.calls or message.unread)
    if is_empty and message.role in ("user", "assistant"):
        raise Unusable(NOT_CAPTURED)
    if message.answers and message.answers.kind == "unknown":
        raise Unusable("a tool's result answers a call that is not in the trace")


def parsed(value: Json) -> Json:
    """Open the JSON that a tracer stored as text, once or twice. Other text stays as it is."""
    while isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        if _HIDDEN.match(value):
            raise Unusable("the tracer redacted or cut the text of a model call")
        try:
            value = jsontext.loads(value)
        except ValueError:
            raise Unusable(CUT) from None
    return value


def parsed_if_json(value: Json) -> Json:
    with suppress(Unusable):
        return parsed(value)
    return value


def logged_exchange(inputs: Json, outputs: Json, settings: JsonObject) -> Exchange:
    """Read a call whose input and output were stored as the application's client had them."""
    inputs, outputs = parsed(inputs), parsed(outputs)
    if not inputs or not outputs:
        raise Unusable(NOT_CAPTURED)
    if isinstance(inputs, str) or isinstance(outputs, str):
        raise Unusable("a model call was stored as bare text, which does not show its calls")
    request = _logged_request(inputs)
    reply, reason = _logged_reply(outputs)
    sources = [request, settings]
    if reply.get("object") == "response":  # it repeats the settings of its request
        sources.append(reply)
        if "messages" in request and _are_items(request["messages"]):
            request["input"] = request.pop("messages")
            request.setdefault("instructions", reply.get("instructions"))
    if any(source.get("previous_response_id") for source in sources):
        raise Unusable(KEPT_BY_PROVIDER)
    offered = (source.get("tools") or source.get("functions") for source in sources)
    request["tools"] = parsed(next(filter(None, offered), None))
    request.pop("model", None)
    request = forced_choice(settings.get("tool_choice")) | request
    return Exchange(request, reply, reason, aside={"output": outputs})


def forced_choice(choice: Json) -> JsonObject:
    """Keep a `tool_choice` that may be the reason for the reply, so that the user hears of it."""
    return {} if choice in (None, "auto", {"type": "auto"}) else {"tool_choice": choice}


def _are_items(messages: list[JsonObject]) -> bool:
    """Tell the items of the Responses protocol from chat messages."""
    return all("role" in item or "type" in item for item in messages) and not any(
        item.get("role") in ("system", "tool") or "lc" in item for item in messages
    )


def _logged_request(inputs: Json) -> JsonObject:
    request = {"messages": inputs} if isinstance(inputs, list) else dict(inputs)
    messages = request.get("messages")
    if messages and isinstance(messages[0], list):
        request["messages"] = only(messages)  # LangChain sends a batch
    if not any(request.get(key) for key in ("messages", "input", "contents")):
        raise Unusable(NOT_CAPTURED)
    return request


def _logged_reply(outputs: Json) -> tuple[JsonObject, str]:
    if isinstance(outputs, list):
        if all("role" not in item for item in outputs) or outputs[0].get("type") == "message":
            return {"output": outputs}, ""
        outputs = only(outputs)
    if "generations" in outputs:
        generation = only(outputs["generations"])
        if isinstance(generation, list):
            generation = only(generation)
        details = generation.get("generation_info") or {}
        return generation["message"], str(details.get("finish_reason") or "")
    if "messages" in outputs:
        outputs = only(outputs["messages"])
    return outputs, str(outputs.get("finish_reason") or "")


def only(items: list[Json]) -> Json:
    if not items:
        raise Unusable(NOT_CAPTURED)
    if len(items) > 1:
        raise Unusable("a model call has several prompts or replies, and a case takes one")
    return items[0]
