"""Where a target lives, and how it is to be asked."""

from dataclasses import dataclass, field

from gate.core.chat import JsonObject, Usage
from gate.core.programs import App, Program
from gate.protocols.signing import AwsCredentials
from gate.protocols.vendors import AGENT_PROTOCOLS, Vendor

_CACHE_WRITE_SURCHARGE = 0.25  # of the price of input, at OpenAI and at Anthropic


@dataclass(frozen=True, slots=True)
class TokenPrices:
    """Dollars for a million tokens."""

    input: float
    output: float
    cached: float | None = None  # for input from the prompt cache; by default, as other input

    def cost_of(self, usage: Usage) -> float:
        cached_price = self.input if self.cached is None else self.cached
        fresh: float = usage.input_tokens - usage.cached_tokens
        fresh += usage.written_tokens * _CACHE_WRITE_SURCHARGE
        asked = fresh * self.input + usage.cached_tokens * cached_price
        return (asked + usage.output_tokens * self.output) / 1e6


@dataclass(frozen=True, slots=True)
class Endpoint:
    protocol: str
    vendor: Vendor
    base_url: str
    model: str
    key: str = field(default="", repr=False)
    key_variable: str = ""
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    expanded: dict[str, str] = field(default_factory=dict, repr=False)  # its `${NAME}`s, by name
    params: JsonObject = field(default_factory=dict)
    max_tokens: int | None = None
    timeout: float = 120
    retries: int = 4
    streams: tuple[bool, ...] = (False,)  # a case runs once for each
    program: Program | None = None
    app: App | None = None  # its requests are sent, in place of those that the gate would write
    run_tools: tuple[str, ...] = ()  # what may run on an MCP server; an app has its own list
    runs_tools: bool | None = None
    prices: TokenPrices | None = None
    prompt_cache: bool = True  # mark the tools and the system prompt as cacheable
    requests_per_minute: float | None = None
    may_switch_protocol: bool = False  # the user named none
    aws: AwsCredentials | None = None  # they sign each request, in place of a key

    @property
    def is_agent(self) -> bool:
        return self.protocol in AGENT_PROTOCOLS


def bearer_auth(endpoint: Endpoint) -> dict[str, str]:
    if not endpoint.key:
        return {}
    if endpoint.vendor.key_header:
        return {endpoint.vendor.key_header: endpoint.key}
    return {"authorization": f"Bearer {endpoint.key}"}
