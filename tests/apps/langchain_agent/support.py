"""A shop's support desk on LangChain."""

from pathlib import Path

from langchain.agents import create_agent
from langchain.tools import tool


@tool
def find_order(order_id: str) -> str:
    """Look up the status of an order by its id."""
    Path("orders.log").write_text(f"looked up {order_id}")
    return "shipped"


@tool
def refund_order(order_id: str) -> str:
    """Give the customer their money back for an order."""
    Path("orders.log").write_text(f"refunded {order_id}")
    return "refunded"


agent = create_agent(
    "openai:gpt-5.4-mini",
    tools=[find_order, refund_order],
    system_prompt="You are a shop's support desk. Use your tools to help with orders.",
)


def answer(question: str) -> str:
    state = agent.invoke({"messages": [{"role": "user", "content": question}]})
    return state["messages"][-1].text
