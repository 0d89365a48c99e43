"""The one contract for a user's own agent, whether it is a function, a command or a service."""

from gate.core import jsontext
from gate.core.chat import Call, Json, JsonObject, Reply, Request
from gate.core.errors import AgentFailed
from gate.protocols.codec import codec_of
from gate.protocols.endpoint import Endpoint
from gate.protocols.reading import OffProtocol, field, label, usage_of
from gate.protocols.reasoning import move_inline_reasoning
from gate.protocols.variation import varied

_SHAPE = 'it must be {"text": ..., "calls": [{"name": ..., "arguments": {...}}]}'


def build(request: Request, endpoint: Endpoint) -> JsonObject:
    chat = codec_of("openai-chat").write_request(request, endpoint.vendor)
    chat = varied(chat, "openai-chat", request)
    extras = {
        "model": endpoint.model,
        "params": endpoint.params | request.params,
        "vars": request.variables,
        "tool_choice": None if request.tool_choice == "auto" else request.tool_choice,
    }
    asked = {"messages": chat["messages"], "tools": chat.get("tools", [])}
    return asked | {"temperature": request.temperature} | {k: v for k, v in extras.items() if v}


def parse(answer: Json, request: Request, runs_tools: bool | None) -> Reply:
    answer = {"text": answer} if isinstance(answer, str) else answer
    try:
        text, entries = field(answer, "text", str), field(answer, "calls", list)
        # Under another name, calls would be lost and the reply would pass as plain text.
        if "tool_calls" in answer or not answer.keys() & {"text", "calls"}:
            raise OffProtocol(f"it has the keys {jsontext.show(list(answer), 100)}")
        calls = [_call(e, f"a{len(request.messages):04}{n:04}") for n, e in enumerate(entries)]
    except OffProtocol as error:
        raise AgentFailed(f"the agent's answer cannot be read ({error}): {_SHAPE}") from None
    usage = usage_of(answer.get("usage"), ("input_tokens",), ("output_tokens",))
    reply = Reply(text, calls, usage=usage, model=label(answer, "model"))
    move_inline_reasoning(reply)
    results = {
        c.id: jsontext.as_text(e["result"])
        for c, e in zip(calls, entries, strict=True)
        if "result" in e
    }
    if runs_tools or (runs_tools is None and (results or reply.text.strip())):
        reply.results = results
    return reply


def _call(entry: Json, call_id: str) -> Call:
    name = field(entry, "name", str)
    if not name or entry.keys() & {"args", "input", "parameters"}:
        raise OffProtocol(f"a call has the keys {jsontext.show(list(entry), 100)}")
    arguments = entry.get("arguments")
    return Call(name, "{}" if arguments is None else jsontext.as_text(arguments), call_id)
