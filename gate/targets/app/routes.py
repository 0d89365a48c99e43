"""The vendors that an application may ask. Each has an address of its own on the listener."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from gate.core.errors import NoAnswer
from gate.protocols.endpoint import Endpoint
from gate.protocols.vendors import PROTOCOLS, VENDORS, Vendor
from gate.suite.config.endpoints import read_credentials

TARGET = "target"  # the route of `{{model_url}}`, and of the target's own host
BLOCKED = "blocked"  # where a preload names a host that it kept a client from


@dataclass(frozen=True, slots=True)
class Route:
    vendor: Vendor
    addresses: Mapping[str, str] = field(default_factory=dict)  # variables, and how each ends
    other_keys: tuple[str, ...] = ()  # variables besides the vendor's own
    other_logins: tuple[str, ...] = ()  # those for which a dummy will not do
    why_not: str = ""  # why the gate cannot take its requests

    @property
    def keys(self) -> list[str]:
        return list(filter(None, (self.vendor.key_variable, *self.other_keys)))

    @property
    def hosts(self) -> str:
        """A pattern for its hosts on the internet."""
        usual = self.vendor.base_url.split("/")[2] if self.vendor.base_url else ""
        return self.vendor.hosts or ("" if ":" in usual else re.escape(usual))


def _v1(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "/v1")


def _bare(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "")


ROUTES = {
    "openai": Route(VENDORS["openai"], _v1("OPENAI_BASE_URL", "OPENAI_API_BASE")),
    "azure": Route(
        VENDORS["azure"],
        _bare("AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE"),
        ("AZURE_API_KEY",),
        ("AZURE_OPENAI_AD_TOKEN",),
    ),
    "anthropic": Route(
        VENDORS["anthropic"],
        _bare("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"),
        other_logins=("ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    ),
    "gemini": Route(
        VENDORS["gemini"],
        _bare("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"),
        ("GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
    ),
    "bedrock": Route(
        VENDORS["bedrock"],
        _bare("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "ANTHROPIC_BEDROCK_BASE_URL"),
        other_logins=("AWS_BEARER_TOKEN_BEDROCK",),  # botocore refuses one over plain HTTP
    ),
    "groq": Route(VENDORS["groq"], _bare("GROQ_BASE_URL", "GROQ_API_BASE")),
    "mistral": Route(VENDORS["mistral"], _v1("MISTRAL_BASE_URL", "MISTRAL_API_BASE")),
    "deepseek": Route(VENDORS["deepseek"], _v1("DEEPSEEK_BASE_URL", "DEEPSEEK_API_BASE")),
    "openrouter": Route(VENDORS["openrouter"], _v1("OPENROUTER_BASE_URL", "OPENROUTER_API_BASE")),
    "ollama": Route(VENDORS["ollama"], _bare("OLLAMA_HOST", "OLLAMA_API_BASE")),
    "xai": Route(Vendor("https://api.x.ai/v1", "XAI_API_KEY")),
    "together": Route(Vendor("https://api.together.xyz/v1", "TOGETHER_API_KEY")),
    "cohere": Route(
        Vendor("https://api.cohere.com", "CO_API_KEY", hosts=r"api\.cohere\.(com|ai)"),
        _bare("CO_API_URL"),
        ("COHERE_API_KEY",),
    ),
    "foundry": Route(
        Vendor(key_variable="ANTHROPIC_FOUNDRY_API_KEY"), _bare("ANTHROPIC_FOUNDRY_BASE_URL")
    ),
    "vertex": Route(
        Vendor(hosts=r"([\w-]+-)?aiplatform\.googleapis\.com"),
        _bare("GOOGLE_VERTEX_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL"),
        why_not="Vertex AI, which the gate cannot log in to: have it use the vendor's own API here",
    ),
    "vercel": Route(
        Vendor("https://ai-gateway.vercel.sh", "AI_GATEWAY_API_KEY"),
        other_logins=("VERCEL_OIDC_TOKEN",),
        why_not="Vercel's AI Gateway, whose protocol the gate does not speak: have it use a "
        'provider\'s package, as in `openai("…")`',
    ),
}


def own_route(endpoint: Endpoint) -> str:
    """Name the target's vendor, or else the one whose protocol it speaks."""
    named = (name for name, route in ROUTES.items() if route.vendor == endpoint.vendor)
    return next(named, PROTOCOLS[endpoint.protocol])


def first_set(variables: Mapping[str, str] | list[str]) -> str:
    return next((name for name in variables if os.environ.get(name, "").strip()), "")


def upstream_of(name: str, target: Endpoint) -> Endpoint | None:
    """Say where the application would have sent another vendor's requests. None is the target."""
    route = ROUTES[name]
    key_variable, address_variable = first_set(route.keys), first_set(route.addresses)
    address = os.environ.get(address_variable, "").strip() or route.vendor.address("")
    aws = read_credentials(address) if name == "bedrock" and not key_variable else None
    has_own = key_variable or address_variable or aws
    # A gateway or a local server may stand for every vendor, and many speak as OpenAI does.
    if not has_own and (name == "openai" or not target.vendor.owns(target.base_url)):
        return None
    if not address:
        raise NoAnswer(f"the app asks {name}, and {next(iter(route.addresses))} is not set", "stop")
    return replace(
        Endpoint(
            route.vendor.protocol,
            route.vendor,
            address if "//" in address else f"http://{address}",
            "",
        ),
        key=os.environ.get(key_variable, "").strip(),
        key_variable=key_variable or route.vendor.key_variable,
        aws=aws,
        app=target.app,
        timeout=target.timeout,
        retries=target.retries,
    )
