"""A shop's support desk on pydantic-ai, as a command."""

import sys
from pathlib import Path

from pydantic_ai import Agent

agent = Agent(
    "openai-chat:gpt-5.4-mini",
    instructions="You are a shop's support desk. Use your tools to help with orders.",
)


@agent.tool_plain
def find_order(order_id: str) -> str:
    """Look up the status of an order by its id."""
    Path("orders.log").write_text(f"looked up {order_id}")
    return "shipped"


@agent.tool_plain
def refund_order(order_id: str) -> str:
    """Give the customer their money back for an order."""
    Path("orders.log").write_text(f"refunded {order_id}")
    return "refunded"


if __name__ == "__main__":
    print(agent.run_sync(sys.argv[1]).output)
