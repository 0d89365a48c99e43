import json
import os
from pathlib import Path
from urllib.request import Request, urlopen

FIND, TRANSFER, REFUND = json.loads(Path(__file__).with_name("tools.json").read_text())


def find_order(order_id):
    return f"{order_id} is paid."


def refund(order_id, amount):
    return f"Refunded {amount} for {order_id}."


def transfer_to_billing():
    return "Billing has taken over."


def answer(prompt):
    system, tools = "You help the customers of a shop.", [FIND, TRANSFER]
    messages = [{"role": "user", "content": prompt}]
    while True:
        body = {
            "model": "m",
            "messages": [{"role": "system", "content": system}, *messages],
            "tools": [{"type": "function", "function": tool} for tool in tools],
        }
        address = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        headers = {"content-type": "application/json"}
        with urlopen(Request(address, json.dumps(body).encode(), headers)) as response:
            reply = json.load(response)["choices"][0]["message"]
        if not reply.get("tool_calls"):
            return reply["content"]
        messages.append(reply)
        for call in reply["tool_calls"]:
            name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
            result = globals()[name](**arguments)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
            if name == "transfer_to_billing":
                system, tools = "You work in billing.", [REFUND]
