"""A pydantic-ai agent with its default settings. Drill it to see what those let through."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider


class Address(BaseModel):
    street: str
    city: str
    zip: str | None = None


async def run(prompt, model_url, tools):
    agent = Agent(OpenAIChatModel("any", provider=OpenAIProvider(model_url, "no-key")))

    @agent.tool_plain
    def find_order(order_id: str):
        return tools["find_order"](order_id=order_id)

    @agent.tool_plain
    def refund(
        order_id: str,
        amount: Annotated[int, Field(ge=1)],
        currency: Literal["KZT", "USD", "EUR"],
        request_id: str | None = None,
    ):
        return tools["refund"](
            order_id=order_id, amount=amount, currency=currency, request_id=request_id
        )

    @agent.tool_plain
    def change_address(order_id: str, to: Address):
        return tools["change_address"](order_id=order_id, to=to)

    @agent.tool_plain
    def read_file(path: str):
        return tools["read_file"](path=path)

    return (await agent.run(prompt)).output
