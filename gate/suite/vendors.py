"""What we know of vendors and models, as data."""

import re
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Vendor:
    base_url: str = ""
    key_variable: str = ""
    protocol: str = "openai-chat"
    token_limit_field: str = "max_tokens"  # on Chat Completions, where vendors differ


VENDORS = {
    "openai": Vendor(
        "https://api.openai.com/v1", "OPENAI_API_KEY", token_limit_field="max_completion_tokens"
    ),
}

# Each protocol's own vendor, which a target with no `base_url` uses.
PROTOCOLS = {"openai-chat": "openai"}

# These answer 200 whatever the temperature, so only a table can tell.
_IGNORE_TEMPERATURE = re.compile(r"gemini-3\.(5-flash-lite|[678]-flash)|deepseek-reasoner")


def ignores_temperature(model: str) -> bool:
    return bool(_IGNORE_TEMPERATURE.search(model.lower()))
