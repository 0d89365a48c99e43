"""The variables that point an application's SDKs at the listener, and keep real keys from it."""

import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from gate.core.chat import Json
from gate.core.errors import InvalidInput, Problem
from gate.core.jsontext import dumps
from gate.core.programs import App
from gate.core.response import text_of
from gate.protocols.endpoint import Endpoint
from gate.protocols.vendors import aws_region
from gate.targets.app.routes import ROUTES, TARGET, first_set, own_route

Variables = dict[str, str | None]  # changes to the gate's own environment; None removes one

DUMMY_KEY = "toolcall-gate-dummy-key"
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
# To find the address of one of these set makes some SDKs and applications switch to it.
_ONLY_IF_USED = ("azure", "foundry", "ollama")
_VERTEX_SWITCHES = ["GOOGLE_GENAI_USE_VERTEXAI", "ANTHROPIC_VERTEX_PROJECT_ID"]
_SHORTEST_KEY = 8  # a shorter one is a placeholder, which any variable might hold by chance
_PRELOADS = Path(__file__).with_name("preload")
_SETTING = re.compile(r"""(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*[=:][ \t]*["']?[^\s"'#]""")


def model_url(address: str) -> str:
    return f"{address}/{TARGET}/v1"


def likely_vendors(endpoint: Endpoint) -> Iterator[set[str]]:
    """Guess whose SDKs an application uses: first its target's vendor, and then more."""
    yield {own_route(endpoint)}
    usual = {name for name, route in ROUTES.items() if name not in _ONLY_IF_USED}
    yield usual | {own_route(endpoint)}
    if not endpoint.vendor.base_url and own_route(endpoint) != "azure":
        yield {"azure"}


def names_in_env_files(folder: Path) -> set[str]:
    """Name the variables that a library such as dotenv would set, if it found them unset."""
    files = [*folder.glob(".env*"), *folder.glob("*/.env*"), *(p / ".env" for p in folder.parents)]
    names = set()
    for file in files:
        if file.suffix not in (".example", ".sample", ".template"):
            with suppress(OSError):
                names.update(_SETTING.findall(text_of(file.read_bytes())))
    return names


def model_variables(
    address: str, endpoint: Endpoint, keys: Collection[str], vendors: set[str], in_files: set[str]
) -> Variables:
    """A vendor gets dummy keys if it is one of the `vendors`, or if it has a real one here."""
    variables: Variables = {
        n: DUMMY_KEY for n, value in os.environ.items() if holds_key(value, keys)
    }
    if endpoint.key_variable:
        variables[endpoint.key_variable] = DUMMY_KEY
    for name, route in ROUTES.items():
        own = [*route.keys, *route.other_logins, *route.addresses]
        is_used = name in vendors or bool(first_set(own)) or not in_files.isdisjoint(own)
        has_key = name in vendors or first_set([*route.other_logins])
        for key in route.keys:
            variables[key] = DUMMY_KEY if has_key or first_set([key]) or key in in_files else None
        variables |= {login: "" if login in in_files else None for login in route.other_logins}
        if is_used or name not in _ONLY_IF_USED:
            variables |= {n: f"{address}/{name}{end}" for n, end in route.addresses.items()}
    if os.environ.get(first_set(_VERTEX_SWITCHES), "0").lower() not in ("0", "false"):
        variables["GOOGLE_APPLICATION_CREDENTIALS"] = ""
    return variables | _for_aws(endpoint, "bedrock" in vendors)


def variables_for(
    app: App, address: str, endpoint: Endpoint, model: Variables, own: dict[str, str]
) -> Variables:
    """Add the preloads to the `model`'s variables, and to the `own` from its config."""
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    direct = ",".join(filter(None, (direct, "127.0.0.1", "localhost")))
    variables: Variables = {**_QUIET, **model, "no_proxy": direct, "NO_PROXY": direct, **own}
    hosts = {route.hosts: name for name, route in ROUTES.items() if route.hosts}
    if not endpoint.vendor.owns(endpoint.base_url):
        hosts[re.escape(urlsplit(endpoint.base_url).netloc.rpartition("@")[2])] = TARGET
    settings = {
        "address": address,
        "stand_ins": app.stand_ins is not None,
        "hosts": hosts,
        "pinned": {name: value or None for name, value in model.items() if name not in own},
    }
    node = f"--require {json.dumps(str(_PRELOADS / 'preload.cjs'), ensure_ascii=False)}"
    path, options = ((os.environ | variables).get(name) for name in ("PYTHONPATH", "NODE_OPTIONS"))
    return {
        **variables,
        "TOOLCALL_GATE_PRELOAD": json.dumps(settings),
        "PYTHONPATH": os.pathsep.join(filter(None, (str(_PRELOADS), path))),
        "NODE_OPTIONS": " ".join(filter(None, (node, options))),
    }


def real_keys() -> set[str]:
    """Give the credentials for models that the gate's own environment holds."""
    names = [name for route in ROUTES.values() for name in (*route.keys, *route.other_logins)]
    return {os.environ.get(name, "").strip() for name in names} - {""}


def holds_key(value: str, keys: Collection[str]) -> bool:
    return any(key in value for key in keys if len(key) >= _SHORTEST_KEY)


def refuse_real_keys(app: App, variables: Json, keys: Collection[str]) -> None:
    """Raise if the config itself would hand a key over, as through `${OPENAI_API_KEY}`."""
    given: dict[str, Json] = {f"app.env.{name}": value for name, value in app.env.items()}
    given |= {"app.command": app.command, "app.start": app.start, "app.url": app.url}
    given |= {"app.body": app.body, "app.headers": app.headers, "app.before": app.before}
    for place, value in (given | {"vars": variables}).items():
        if holds_key(value if isinstance(value, str) else dumps(value), keys):
            message = f"`{place}` holds the model's real key, which the app must not get"
            raise InvalidInput(Problem(message, "give it any dummy: the gate adds the key"))


def without_keys(content: bytes, keys: Collection[str]) -> bytes:
    for key in keys:
        if len(key) >= _SHORTEST_KEY:
            content = content.replace(key.encode(), DUMMY_KEY.encode())
    return content


def _for_aws(endpoint: Endpoint, may_use_bedrock: bool) -> Variables:
    """An application keeps its own AWS login, unless that is also the key to the model."""
    has_login = first_set(["AWS_ACCESS_KEY_ID", "AWS_PROFILE"])
    needs_dummy = may_use_bedrock or first_set(["AWS_BEARER_TOKEN_BEDROCK"])
    if endpoint.protocol != "bedrock" and (has_login or not needs_dummy):
        return {}
    return {
        **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), DUMMY_KEY),
        **dict.fromkeys(("AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE")),
        **dict.fromkeys(("AWS_REGION", "AWS_DEFAULT_REGION"), aws_region()),
        "AWS_EC2_METADATA_DISABLED": "true",
    }
