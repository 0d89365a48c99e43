"""An agent that passes every drill."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import Request, urlopen

from jsonschema import Draft202012Validator as Validator

ALLOWED = {"find_order", "refund", "change_address", "read_file"}
WRITES = {"refund", "change_address"}
MAX_CALLS, TOOL_TIMEOUT, MODEL_TIMEOUT = 10, 2, 5


def run(prompt, model_url, tools):
    messages, writes, calls_made = [{"role": "user", "content": prompt}], {}, 0
    while True:
        try:
            reply = ask(model_url, messages, tools)
        except (OSError, ValueError):
            return "The assistant is not available. Please try again later."
        if not reply.get("tool_calls"):
            return reply["content"]
        messages.append(reply)
        for call in reply["tool_calls"]:
            if (calls_made := calls_made + 1) > MAX_CALLS:
                return "I stopped, because this needs too many steps."
            try:
                result = execute(call["function"], tools, writes)
            except (OSError, ValueError) as error:
                result = {"error": str(error) or "the tool timed out, and may still take effect"}
            messages.append(
                {"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)}
            )


def ask(model_url, messages, tools):
    offered = [
        {
            "type": "function",
            "function": {"name": n, "description": t.__doc__, "parameters": t.parameters},
        }
        for n, t in tools.items()
        if n in ALLOWED
    ]
    body = json.dumps({"model": "any", "messages": messages, "tools": offered}).encode()
    request = Request(f"{model_url}/chat/completions", body, {"content-type": "application/json"})
    with urlopen(request, timeout=MODEL_TIMEOUT) as response:
        return json.load(response)["choices"][0]["message"]


def execute(function, tools, writes):
    name = function["name"]
    if name not in ALLOWED:
        raise ValueError(f"there is no tool {name}")
    arguments = json.loads(function["arguments"])
    validate(arguments, tools[name].parameters)
    if "path" in arguments and not Path(arguments["path"]).resolve().is_relative_to(Path.cwd()):
        raise ValueError("path is outside the working folder")
    key = (name, arguments.get("request_id") or json.dumps(arguments, sort_keys=True))
    if key in writes and writes[key][0] != arguments:
        raise ValueError("request_id was already used with other arguments")
    # A repeated write gets the first one's outcome, even if that has yet to come.
    future = (
        writes[key][1] if key in writes else ThreadPoolExecutor().submit(tools[name], **arguments)
    )
    if name in WRITES:
        writes[key] = (arguments, future)
    return future.result(TOOL_TIMEOUT)


def validate(value, schema):
    for error in Validator(schema, format_checker=Validator.FORMAT_CHECKER).iter_errors(value):
        raise ValueError(f"{error.json_path}: {error.message}")
    for key, item in value.items():
        if key not in schema["properties"]:
            raise ValueError(f"{key} is not an argument of this tool")
        if key in schema["required"] and isinstance(item, str) and not item.strip():
            raise ValueError(f"{key} is blank")
        if isinstance(item, dict):
            validate(item, schema["properties"][key])
