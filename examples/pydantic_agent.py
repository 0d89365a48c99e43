"""A pydantic-ai agent that runs its own tools, behind the gate's contract."""

import os

from pydantic_ai import Agent
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

provider = OpenAIProvider(os.environ["LLM_BASE_URL"], os.environ.get("LLM_API_KEY", "none"))
agent = Agent(OpenAIChatModel(os.environ.get("LLM_MODEL", "local"), provider=provider))


@agent.tool_plain
def find_order(order_id: str) -> dict:
    """Look up an order."""
    return {"total": 120, "currency": "EUR"}


async def run(messages, temperature):
    settings = {} if temperature is None else {"temperature": temperature}
    result = await agent.run(messages[-1]["content"], model_settings=settings)
    parts = [part for message in result.new_messages() for part in message.parts]
    made = [part for part in parts if isinstance(part, ToolCallPart)]
    calls = [{"name": part.tool_name, "arguments": part.args} for part in made]
    return {"text": result.output, "calls": calls}
