"""Read and write a generateContent request. Google also takes its keys in snake case."""

import re
from urllib.parse import quote, unquote, urlsplit

from gate.core import jsontext
from gate.core.chat import Json, JsonObject, Message, Native, NativeTool, Reply, Request, Tool
from gate.protocols import blocks, tools
from gate.protocols.endpoint import Endpoint
from gate.protocols.gemini.replies import PROTOCOL, either_case, read_turn, snake_case
from gate.protocols.parts import as_message, linked, result_of
from gate.protocols.reading import field, number_in, required
from gate.protocols.vendors import Vendor

# "skip_thought_signature_validator" in base64: Google's stand-in, for history that others wrote.
_NO_SIGNATURE = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="
_MODES = {"auto": "AUTO", "none": "NONE"}
_SCHEMA_KEYS = ("parametersJsonSchema", "parameters_json_schema", "parameters")


def path(base_url: str, model: str, stream: bool) -> str:
    version = "" if re.search(r"/v\d", urlsplit(base_url).path) else "/v1beta"
    name = model if "/" in model else f"models/{model}"
    method = "streamGenerateContent?alt=sse" if stream else "generateContent"
    return f"{version}/{quote(name)}:{method}"


def auth(endpoint: Endpoint) -> dict[str, str]:
    return {"x-goog-api-key": endpoint.key}


def write_request(request: Request, vendor: Vendor) -> JsonObject:
    original = request.native.value if request.native else {}
    body: JsonObject = {
        "contents": blocks.turns(request, PROTOCOL, _write_message, "model", "parts")
    }
    if system := blocks.whole_system(request):
        body["systemInstruction"] = {"parts": [{"text": system}]}
    if offered := tools.carried(request.tools, PROTOCOL):
        body["tools"] = _write_tools(offered, _schema_key(original))
    if any(tool.is_function for tool in offered):
        calling: JsonObject = {"mode": _MODES.get(request.tool_choice, "ANY")}
        if request.forced_tool:
            calling["allowedFunctionNames"] = [request.forced_tool]
        body["toolConfig"] = {"functionCallingConfig": calling}
    settings = {"temperature": request.temperature, "maxOutputTokens": request.max_tokens}
    body["generationConfig"] = {key: v for key, v in settings.items() if v is not None}
    # One setting in both spellings is an error, so follow the request that was decoded.
    return {snake_case(key) if snake_case(key) in original else key: v for key, v in body.items()}


def _schema_key(original: JsonObject) -> str:
    for entry in field(original, "tools", list):
        for declaration in either_case(entry, "functionDeclarations", list):
            return next((key for key in _SCHEMA_KEYS if key in declaration), _SCHEMA_KEYS[0])
    return _SCHEMA_KEYS[0]


def _write_tools(offered: list[Tool], schema_key: str) -> list[JsonObject]:
    declarations, others = [], []
    for tool in offered:
        function = {"name": tool.name, "description": tool.description, schema_key: tool.parameters}
        entry = tools.with_native_keys(function, tool, PROTOCOL)
        if tool.is_function:
            declarations.append(entry)
        else:
            others.append(entry)
    return [{"functionDeclarations": declarations}, *others] if declarations else others


def _write_message(message: Message) -> list[Json]:
    if call := message.answers:
        outcome = "error" if message.is_error else "output"
        result = {"name": call.name, "response": {outcome: message.text}}
        return [{"functionResponse": result | {"id": call.id} if call.id else result}]
    content: list[Json] = [
        {"functionCall": {"id": c.id, "name": c.name, "args": blocks.as_object(c)}}
        for c in message.calls
    ]
    if content:
        content[0]["thoughtSignature"] = _NO_SIGNATURE
    if message.text or not content:
        content.insert(0, {"text": blocks.not_blank(message.text)})
    return content


def add_for_sending(body: JsonObject, endpoint: Endpoint) -> JsonObject:
    return body  # Gemini caches a repeated prefix by itself


def read_request(body: JsonObject, path: str) -> Request:
    settings = either_case(body, "generationConfig", dict)
    system = body.get("systemInstruction") or body.get("system_instruction")
    model = re.search(r"models/([^:?]+):", unquote(path))
    return Request(
        system=blocks.system_text(system.get("parts") if isinstance(system, dict) else system),
        messages=tuple(read_messages(required(body, "contents", list))),
        tools=tuple(read_tools(field(body, "tools", list))),
        tool_choice=_read_tool_choice(either_case(body, "toolConfig", dict)),
        temperature=number_in(settings, "temperature"),
        stream=":stream" in path,
        model=model[1] if model else "",
        max_tokens=number_in(settings, "maxOutputTokens", "max_output_tokens"),
    )


def _read_tool_choice(config: JsonObject) -> str:
    calling = either_case(config, "functionCallingConfig", dict)
    mode = field(calling, "mode", str).upper()
    names = either_case(calling, "allowedFunctionNames", list)
    if mode == "ANY":
        return str(names[0]) if len(names) == 1 else "required"
    return "none" if mode == "NONE" else "auto"


def read_tools(entries: list[Json]) -> list[Tool]:
    found = []
    for entry in entries:
        for declaration in either_case(entry, "functionDeclarations", list):
            required(declaration, "name", str)
            schema = next((declaration[key] for key in _SCHEMA_KEYS if key in declaration), None)
            native = NativeTool(PROTOCOL, tools.other_keys(declaration, *_SCHEMA_KEYS))
            found.append(tools.function_tool(declaration, schema, native))
        for key, value in entry.items():
            if snake_case(key) != "function_declarations" and value is not None:
                found.append(tools.other_tool(PROTOCOL, snake_case(key), {key: value}, {}))
    return found


def read_messages(entries: list[Json]) -> list[Message]:
    messages = []
    for entry in entries:
        content = required(entry, "parts", list)
        if entry.get("role") == "model":
            turn = Reply()
            read_turn(content, turn)
            messages.append(as_message(turn, Native(PROTOCOL, content)))
        else:
            messages += blocks.user_messages(content, PROTOCOL, _read_result)
    return linked(messages)


def _read_result(part: Json) -> Message | None:
    result = either_case(part, "functionResponse", dict)
    if not result:
        return None
    response = field(result, "response", dict)
    text = jsontext.as_text(response.get("output", response.get("error", response)))
    call = result_of(field(result, "id", str), field(result, "name", str))
    return Message("tool", text, answers=call, is_error="error" in response)
