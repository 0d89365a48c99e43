"""What an application's request suggests about its provider and its hand-offs."""

import re

from gate.core.chat import Tool
from gate.protocols.vendors import PROTOCOLS

# Many vendors speak OpenAI's protocols, so there only the model's name can tell them apart.
_BY_MODEL = {
    r"(gpt-(?!oss)|chatgpt-|o\d|codex-|ft:).*": "openai",
    r"[\w.-]+/.+": "openrouter",
    r".+:.+": "ollama",
    r"claude-.*": "anthropic",
    r"gemini-.*": "gemini",
    r"deepseek-.*": "deepseek",
    r"(mistral|ministral|magistral|codestral|devstral)-.*": "mistral",
}
_HAND_OFF_NAME = re.compile(r"(?i)(transfer|hand_?off)_?(back_?)?to")


def provider_of(protocol: str, model: str) -> str | None:
    if not protocol.startswith("openai"):
        return PROTOCOLS[protocol]
    return next((name for known, name in _BY_MODEL.items() if re.fullmatch(known, model)), None)


def is_named_like_a_hand_off(tool: Tool) -> bool:
    return tool.is_function and bool(_HAND_OFF_NAME.match(tool.name))
