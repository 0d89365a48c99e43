"""A small application with no SDK, which the tests copy into a project and edit."""

import json
import os
import sys
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlsplit

PROMPT = "You help with orders.\nBe brief."
BILLING = "You handle refunds.\nAsk for nothing."


def tool(name, description, **properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    function = {"name": name, "description": description, "parameters": schema}
    return {"type": "function", "function": function}


FIND = tool("find", "Find an order.", id={"type": "string"})
WIPE = tool("wipe", "Delete all.")
TRANSFER = tool("transfer_to_billing", "Hand over.")
REFUND = tool("refund", "Give money back.", id={"type": "string"})


def note(name, line):
    with Path(name).open("a") as file:
        file.write(f"{line}\n")


def post(path, body):
    url = urlsplit(os.environ["OPENAI_BASE_URL"])
    connection = HTTPConnection(url.netloc)
    connection.request("POST", url.path + path, json.dumps(body))
    response = connection.getresponse()
    if response.status != 200:
        raise RuntimeError(f"HTTP {response.status}")
    return json.load(response)


def ask(system, messages, tools=None):
    body = {"model": "own", "messages": [{"role": "system", "content": system}, *messages]}
    body |= {"seed": 7, "tools": tools} if tools else {}
    return post("/chat/completions", body)["choices"][0]["message"]


def answer(prompt):
    note("starts", json.dumps([prompt, os.environ["OPENAI_API_KEY"], os.environ.get("MY_KEY")]))
    if "crash" in prompt:
        raise ValueError("no such customer")
    if "hang" in prompt:
        time.sleep(60)
    if "rude" in prompt:
        return "I cannot help with that."
    messages = [{"role": "user", "content": prompt}]
    system, tools = PROMPT, [FIND, WIPE, TRANSFER]
    # MORE
    while True:
        message = ask(system, messages, tools)
        messages.append(message)
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            name = call["function"]["name"]
            note("ran", name)
            if name == "transfer_to_billing":
                system, tools = BILLING, [REFUND]
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": f"real {name}"})


async def later(prompt, history, vars):
    note("given", json.dumps([history, vars]))
    return answer(prompt)


class Route(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        words = answer(body["message"]).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(words)


if __name__ == "__main__":
    if sys.argv[1] == "--port":
        HTTPServer(("127.0.0.1", int(sys.argv[2])), Route).serve_forever()
    print(answer(sys.argv[1]))
