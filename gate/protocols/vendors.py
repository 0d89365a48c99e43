"""What we know of vendors and models, as data."""

import os
import re
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from gate.core.chat import JsonObject


@dataclass(frozen=True, slots=True)
class Vendor:
    base_url: str = ""
    key_variable: str = ""
    protocol: str = "openai-chat"
    openai_path: str = ""  # where it also speaks OpenAI's protocols
    hosts: str = ""  # a pattern, if it has more than one
    key_header: str = ""  # if the key is not a bearer token
    token_limit_field: str = "max_tokens"  # on Chat Completions, where vendors differ
    stream_options: bool = True
    cache_marks: bool = False  # on Chat Completions, it passes `cache_control` on to its models
    cache_breakpoints: bool = False  # its newer models take `prompt_cache_breakpoint`
    wants_reasoning_back: bool = False  # in every assistant turn, even if empty
    separate_results: bool = False  # on Converse, it refuses a result and text in one turn
    encrypted_reasoning: bool = True  # on Responses, it can hand reasoning back when asked
    takes_store: bool = True  # on Responses, it accepts `store: false`
    caches_tools: bool = True  # on Converse, the tool list may hold a cache point
    takes_default_limit: bool = True  # on Converse, the model can write as many tokens as we ask
    call_id: str = r"[A-Za-z0-9_-]{1,40}"
    drops: tuple[str, ...] = ()  # schema keywords that never reach the model

    def address(self, protocol: str) -> str:
        other = self.openai_path if protocol.startswith("openai") else ""
        return self.base_url.replace("REGION", aws_region()) + other

    def owns(self, address: str) -> bool:
        usual = re.escape(self.base_url.split("/")[2]) if self.base_url else "(?!)"
        return bool(re.match(rf"(?i)https?://({self.hosts or usual})(:443)?(/|$)", address))


def aws_region() -> str:
    return os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"


_NEW_LIMIT = "max_completion_tokens"
VENDORS = {
    "openai": Vendor(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        token_limit_field=_NEW_LIMIT,
        cache_breakpoints=True,
    ),
    "azure": Vendor(
        key_variable="AZURE_OPENAI_API_KEY",
        hosts=r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com",
        key_header="api-key",
        token_limit_field=_NEW_LIMIT,
    ),
    "anthropic": Vendor("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "anthropic"),
    "gemini": Vendor(
        "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY", "gemini", "/openai"
    ),
    "bedrock": Vendor(
        "https://bedrock-runtime.REGION.amazonaws.com",
        "AWS_BEARER_TOKEN_BEDROCK",
        "bedrock",
        "/openai/v1",
        hosts=r"bedrock-runtime(-fips)?\.[a-z]{2}(-[a-z]+)+-\d\.amazonaws\.com",
    ),
    "groq": Vendor("https://api.groq.com/openai/v1", "GROQ_API_KEY", token_limit_field=_NEW_LIMIT),
    "mistral": Vendor(
        "https://api.mistral.ai/v1",
        "MISTRAL_API_KEY",
        stream_options=False,
        call_id="[A-Za-z0-9]{9}",
    ),
    "deepseek": Vendor("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    "openrouter": Vendor("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", cache_marks=True),
    "ollama": Vendor(
        "http://127.0.0.1:11434/v1",
        drops=(
            *("$ref", "oneOf", "allOf", "const", "format", "pattern", "default"),
            *("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"),
        ),
    ),
    "vllm": Vendor("http://127.0.0.1:8000/v1"),
    "llamacpp": Vendor("http://127.0.0.1:8080/v1"),
    "litellm": Vendor("http://127.0.0.1:4000/v1"),
}

# Each protocol's own vendor, which a target with no `base_url` uses.
PROTOCOLS = {
    "openai-chat": "openai",
    "openai-responses": "openai",
    "anthropic": "anthropic",
    "gemini": "gemini",
    "bedrock": "bedrock",
}

BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}

AGENT_PROTOCOLS = ("python", "command", "http")

# These answer 200 whatever the temperature, so only a table can tell.
_IGNORE_TEMPERATURE = re.compile(r"gemini-(3\.(5-flash-lite|[678]-flash)|4\b)|deepseek-reasoner")


def takes_breakpoints(model: str, vendor: Vendor) -> bool:
    """From GPT-5.6 on, a prefix that requests share is reused only if it is marked."""
    version = re.match(r"gpt-(\d+)(?:\.(\d+))?\b", model)
    is_new = version is not None and (5, 6) <= (int(version[1]), int(version[2] or 0)) < (35, 0)
    return is_new and vendor.cache_breakpoints


def ignores_temperature(model: str, vendor: Vendor, params: JsonObject) -> bool:
    if _IGNORE_TEMPERATURE.search(model.lower()):
        return True
    # DeepSeek's own service thinks unless told not to, and ignores the temperature when it does.
    thinks = model != "deepseek-chat" and params.get("thinking") != {"type": "disabled"}
    return vendor == VENDORS["deepseek"] and thinks


def azure_address(address: str, model: str, api_version: str | None, protocol: str) -> str:
    """From a resource's bare address: the v1 API, or with `api_version` the older one."""
    url = urlsplit(address)
    path = url.path.rstrip("/")
    if "/openai/" not in path:
        path = path.removesuffix("/openai") + "/openai"
        if not api_version:
            path += "/v1"
        elif protocol == "openai-chat":
            path += f"/deployments/{quote(model, '')}"
    version = f"api-version={quote(api_version)}" if api_version else ""
    query = "&".join(filter(None, (url.query, version)))
    return url._replace(path=path, query=query).geturl()
