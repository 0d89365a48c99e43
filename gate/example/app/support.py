"""A shop's support assistant, on the standard library alone. Its tools only pretend to work."""

import inspect
import json
import os
from collections.abc import Callable
from typing import Any
from urllib.request import Request, urlopen

SYSTEM = """You are the support assistant of an online shop.
Answer in a friendly tone.
Never guess a missing detail: ask for it."""

Tool = Callable[..., str]
TOOLS: dict[str, Tool] = {}


def tool(function: Tool) -> Tool:
    """Offer a function to the model, with its docstring as the description."""
    TOOLS[function.__name__] = function
    return function


@tool
def find_order(order_id: str) -> str:
    """Look up an order: its items, its total and whether it is paid."""
    return f"Order {order_id} holds one lamp, and is paid."


@tool
def track_parcel(order_id: str) -> str:
    """Find where a parcel is and when it will arrive."""
    return f"The parcel for order {order_id} arrives tomorrow."


@tool
def refund(order_id: str, amount: int) -> str:
    """Refund money for an order.

    Use it only when the customer asks for money back.
    Give the amount in cents.
    The money goes back to the card that paid.
    """
    return f"Refunded {amount} for order {order_id}."


def describe(function: Tool) -> dict[str, Any]:
    """Build a tool's definition from its signature and docstring."""
    types = {str: "string", int: "integer"}
    properties = {
        name: {"type": types[parameter.annotation]}
        for name, parameter in inspect.signature(function).parameters.items()
    }
    definition = {
        "name": function.__name__,
        "description": inspect.getdoc(function),
        "parameters": {"type": "object", "properties": properties, "required": list(properties)},
    }
    return {"type": "function", "function": definition}


def ask_model(messages: list[dict[str, Any]]) -> Any:
    """Send the conversation to the model, and return its reply."""
    body = {
        "model": os.environ.get("LLM_MODEL", "scripted"),
        "messages": messages,
        "tools": [describe(function) for function in TOOLS.values()],
    }
    headers = {
        "Content-Type": "application/json",
        "Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY', 'none')}",
    }
    address = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    with urlopen(Request(address, json.dumps(body).encode(), headers), timeout=120) as response:
        return json.load(response)["choices"][0]["message"]


def answer(prompt: str) -> str:
    """Answer a customer, running the tools that the model asks for."""
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": prompt}]
    for _ in range(5):
        reply = ask_model(messages)
        if not reply.get("tool_calls"):
            return str(reply["content"])
        messages.append(reply)
        for call in reply["tool_calls"]:
            function = TOOLS[call["function"]["name"]]
            result = function(**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise RuntimeError("the model was still calling tools after five replies")
