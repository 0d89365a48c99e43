"""A shop's support desk on the OpenAI Agents SDK, which hands refunds to a second agent."""

from pathlib import Path

from agents import Agent, Runner, function_tool


@function_tool
def find_order(order_id: str) -> str:
    """Look up the status of an order by its id."""
    Path("orders.log").write_text(f"looked up {order_id}")
    return "shipped"


@function_tool
def refund_order(order_id: str) -> str:
    """Give the customer their money back for an order."""
    Path("orders.log").write_text(f"refunded {order_id}")
    return "refunded"


billing = Agent(
    name="billing",
    handoff_description="Handles refunds.",
    instructions="You handle refunds for a shop. Refund an order when the customer asks.",
    model="gpt-5.4-mini",
    tools=[refund_order],
)
desk = Agent(
    name="desk",
    instructions="You are a shop's support desk. Look orders up, and pass refunds to billing.",
    model="gpt-5.4-mini",
    tools=[find_order],
    handoffs=[billing],
)


async def answer(question: str) -> str:
    return (await Runner.run(desk, question)).final_output
