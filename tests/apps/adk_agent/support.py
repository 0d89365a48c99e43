"""A shop's support desk on Google's Agent Development Kit."""

from pathlib import Path

from google.adk import Agent


def find_order(order_id: str) -> str:
    """Look up the status of an order by its id."""
    Path("orders.log").write_text(f"looked up {order_id}")
    return "shipped"


def refund_order(order_id: str) -> str:
    """Give the customer their money back for an order."""
    Path("orders.log").write_text(f"refunded {order_id}")
    return "refunded"


root_agent = Agent(
    name="desk",
    model="gemini-2.5-flash",
    instruction="You are a shop's support desk. Use your tools to help with orders.",
    tools=[find_order, refund_order],
)
