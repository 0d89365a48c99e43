"""The variables that point an application's SDKs at the listener, and keep real keys from it."""

import os
from collections.abc import Collection

from gate.core.chat import Json
from gate.core.errors import InvalidInput, Problem
from gate.core.jsontext import dumps
from gate.core.programs import App
from gate.protocols.endpoint import Endpoint
from gate.protocols.vendors import VENDORS

DUMMY_KEY = "toolcall-gate-dummy-key"
_WITH_VERSION = (
    *("OPENAI_BASE_URL", "OPENAI_API_BASE", "OPENROUTER_BASE_URL", "OPENROUTER_API_BASE"),
    *("DEEPSEEK_BASE_URL", "DEEPSEEK_API_BASE", "MISTRAL_BASE_URL", "MISTRAL_API_BASE"),
)
_BARE = (
    *("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE", "AZURE_OPENAI_ENDPOINT"),
    *("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"),
    *("GROQ_BASE_URL", "GROQ_API_BASE"),
)
_OTHER_KEYS = ("GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "AZURE_API_KEY")
# botocore refuses a bearer token over plain HTTP.
_UNSET = ("AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_AUTH_TOKEN", "AZURE_OPENAI_AD_TOKEN")
# Tracers would log the test traffic, and some of them to the provider itself.
_QUIET = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGFUSE_TRACING_ENABLED": "false",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "PYTHONUNBUFFERED": "1",
}
_SHORTEST_KEY = 8  # a shorter one is a placeholder, which any variable might hold by chance


def model_url(address: str) -> str:
    return f"{address}/v1"


def variables_for(address: str, endpoint: Endpoint, keys: Collection[str]) -> dict[str, str | None]:
    """Say what to change in the gate's own environment. None removes a variable."""
    variables: dict[str, str | None] = dict(_QUIET)
    variables |= {name: DUMMY_KEY for name, value in os.environ.items() if holds_key(value, keys)}
    named = [endpoint.key_variable, *(vendor.key_variable for vendor in VENDORS.values())]
    variables |= dict.fromkeys(filter(None, (*named, *_OTHER_KEYS)), DUMMY_KEY)
    variables |= dict.fromkeys(_UNSET)
    variables |= dict.fromkeys(_WITH_VERSION, model_url(address))
    variables |= dict.fromkeys(_BARE, address)
    variables |= _for_aws(endpoint)
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    direct = ",".join(filter(None, (direct, "127.0.0.1", "localhost")))
    return variables | {"no_proxy": direct, "NO_PROXY": direct}


def holds_key(value: str, keys: Collection[str]) -> bool:
    return any(key in value for key in keys if len(key) >= _SHORTEST_KEY)


def refuse_real_keys(app: App, variables: Json, keys: Collection[str]) -> None:
    """Raise if the config itself would hand a key over, as through `${OPENAI_API_KEY}`."""
    given: dict[str, Json] = {f"app.env.{name}": value for name, value in app.env.items()}
    given |= {"app.command": app.command, "app.start": app.start, "app.url": app.url}
    given |= {"app.body": app.body, "vars": variables}
    for place, value in given.items():
        if holds_key(value if isinstance(value, str) else dumps(value), keys):
            message = f"`{place}` holds the model's real key, which the app must not get"
            raise InvalidInput(Problem(message, "give it any dummy: the gate adds the key"))


def without_keys(content: bytes, keys: Collection[str]) -> bytes:
    for key in keys:
        if len(key) >= _SHORTEST_KEY:
            content = content.replace(key.encode(), DUMMY_KEY.encode())
    return content


def _for_aws(endpoint: Endpoint) -> dict[str, str | None]:
    """An application keeps its own AWS login, unless that is also the key to the model."""
    has_login = os.environ.get("AWS_ACCESS_KEY_ID") or os.environ.get("AWS_PROFILE")
    if has_login and endpoint.protocol != "bedrock":
        return {}
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
    return {
        **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), DUMMY_KEY),
        **dict.fromkeys(("AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE")),
        **dict.fromkeys(("AWS_REGION", "AWS_DEFAULT_REGION"), region),
        "AWS_EC2_METADATA_DISABLED": "true",
    }
