"""Resolve where a target lives and how to authenticate to it."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TypeVar
from urllib.parse import parse_qsl, urlsplit

from gate.core.chat import Json, JsonObject
from gate.core.errors import Problem, did_you_mean
from gate.core.programs import App, Program
from gate.protocols.endpoint import Endpoint, TokenPrices
from gate.protocols.signing import AwsCredentials
from gate.protocols.vendors import (
    AGENT_PROTOCOLS,
    PROTOCOLS,
    VENDORS,
    Vendor,
    aws_region,
    azure_address,
)
from gate.suite.checking import Loading
from gate.suite.config.overrides import Host
from gate.suite.config.programs import read_app, read_command, read_function
from gate.suite.config.spec import EndpointSpec, TargetSpec
from gate.suite.formats import yaml12
from gate.suite.formats.document import FLAGS, Location
from gate.suite.variables import expand_environment, map_strings

E = TypeVar("E", bound=EndpointSpec)

_SECRET_NAME = re.compile(
    r"(?i)key|token|secret|auth(?!or(?!i))|passw|cookie|credential|sig|^code$"
)
_NOT_EXPANDED = ("system", "tools")
NOT_TEXT = ("timeout", "retries", "stream", "max_tokens", "requests_per_minute", "prompt_cache")
_ONLY_FOR: dict[str, Collection[str]] = {
    **dict.fromkeys(("entry", "python"), ("python",)),
    "command": ("command",),
    "runs_tools": AGENT_PROTOCOLS,
    "run_tools": PROTOCOLS,
    **dict.fromkeys(("provider", "stream", "max_tokens", "api_version", "app"), PROTOCOLS),
    **dict.fromkeys(("base_url", "headers"), (*PROTOCOLS, "http")),
}
_OUR_PARAMS = {
    "temperature": "temperatures",
    "model": "model",
    "stream": "stream",
    "tools": "tools",
    "tool_choice": "tool_choice",
    **dict.fromkeys(("messages", "input", "contents"), "history"),
}


def is_secret_variable(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def check_params(params: JsonObject, location: Location, loading: Loading) -> None:
    for key in params.keys() & _OUR_PARAMS.keys():
        message = f"`params.{key}` would overwrite what the gate sends"
        loading.error(location.at(key), message, f"use the `{_OUR_PARAMS[key]}` key instead")


@dataclass(slots=True)
class EndpointReader:
    loading: Loading
    host: Host
    secrets: set[str] = field(default_factory=set)
    unset_secrets: list[str] = field(default_factory=list)  # the variables, of live targets
    _flags: dict[str, str] = field(default_factory=dict)  # those laid over the target being read
    _variables: dict[str, str] = field(default_factory=dict)  # those that its settings have used
    _key_host: str = ""  # where the Action's api-key input goes

    def read(
        self,
        kind: type[E],
        name: str,
        written: Json,
        location: Location,
        *,
        live: bool,
        flags: dict[str, str],
    ) -> tuple[E, Endpoint] | None:
        """`live` means that requests will be sent, so that an unset variable is an error."""
        problems_before, self._flags = len(self.loading.problems), flags
        unset: list[Problem] = []
        self._variables = {}
        written = {} if written is None else written
        if isinstance(written, dict):
            written = self._without_stale_prices(written, location)
            written = {
                k: self._expanded(k, v, location, unset) for k, v in (written | flags).items()
            }
            written = {k: v for k, v in written.items() if k not in NOT_TEXT or "${" not in str(v)}
        spec = self.loading.salvage(kind, written, location)
        if spec is None:
            return None
        sound = len(self.loading.problems) == problems_before
        endpoint = self._endpoint(name, spec, location, unset, sound, live)
        if live:
            named = re.findall(r"the variable (\w+) is not set", " ".join(p.message for p in unset))
            own = endpoint.key_variable
            self.unset_secrets += [
                name for name in named if name == own or is_secret_variable(name)
            ]
            self.loading.problems += unset
        else:
            self.loading.notices += unset
        return spec, endpoint

    def _without_stale_prices(self, written: JsonObject, location: Location) -> JsonObject:
        """Leave out `prices` if they are for another model than the one that --model names."""
        priced, chosen = expand_environment(written.get("model"), {}), self._flags.get("model")
        if not written.get("prices") or not priced or not chosen or chosen == priced:
            return written
        message = f"`prices` are for `{priced}`, so no cost is shown for `{chosen}`"
        advice = "to see its cost, give that model a target with its own `prices`"
        self.loading.notices.append(location.at("prices").problem(message, advice))
        return {key: value for key, value in written.items() if key != "prices"}

    def _at(self, location: Location, key: str) -> Location:
        return FLAGS if key in self._flags else location.at(key)

    def _expanded(self, key: str, value: Json, location: Location, unset: list[Problem]) -> Json:
        used: dict[str, str | None] = {}
        if key == "app":  # the gate chooses the port later
            value = map_strings(value, lambda text: text.replace("${PORT}", "$PORT"))
        value = value if key in _NOT_EXPANDED else expand_environment(value, used)
        self._variables |= {variable: found for variable, found in used.items() if found}
        for variable, found in used.items():
            advice = f"set it, or give a default: ${{{variable}:-value}}"
            if found is None:
                advice = self.host.why_no_secrets or advice
                unset.append(
                    location.at(key).problem(f"the variable {variable} is not set", advice)
                )
            elif key == "headers" or (_SECRET_NAME.search(variable) and key not in NOT_TEXT):
                self.secrets.add(found)
        return yaml12.scalar(value) if key in NOT_TEXT and isinstance(value, str) else value

    def _endpoint(
        self,
        name: str,
        spec: EndpointSpec,
        location: Location,
        unset: list[Problem],
        sound: bool,
        live: bool,
    ) -> Endpoint:
        for key, known in (("provider", VENDORS), ("protocol", (*PROTOCOLS, *AGENT_PROTOCOLS))):
            word = getattr(spec, key)
            if word and word not in known:
                self.loading.error(
                    self._at(location, key), f"unknown {key} `{word}`", did_you_mean(word, known)
                )
                spec, sound = spec.model_copy(update={key: None}), False
        protocol = spec.protocol or VENDORS[spec.provider or "openai"].protocol
        if sound:
            self._check_keys(spec, protocol, location)
        is_agent, program = protocol in AGENT_PROTOCOLS, None
        if is_agent:
            vendor, base_url, usual_variable = Vendor(), spec.base_url or "", ""
            program = self._program(spec, location)
        else:
            vendor, base_url, usual_variable = self._place(spec, protocol, location)
        app = self._app(spec, location)
        if not spec.model and sound and not is_agent and not app:
            self.loading.error(
                location, f"target `{name}` has no model", "set `model`, or pass --model"
            )
        check_params(spec.params, location.at("params"), self.loading)
        self._check_headers(spec.headers, location.at("headers"))
        given = self._given_key(base_url, spec, location) if live and not program else ""
        variable = "" if given else spec.api_key_env or usual_variable
        aws = None
        if vendor is VENDORS["bedrock"] and sound and not given:
            aws = self._aws_credentials(spec, base_url, variable, location)
        return Endpoint(
            protocol=protocol,
            vendor=vendor,
            base_url=base_url,
            model=spec.model or "",
            key=""
            if aws
            else self._key(
                name, variable, given, self._at(location, "api_key_env"), unset if sound else []
            ),
            aws=aws,
            # Azure's older API has another address for each protocol.
            may_switch_protocol=not spec.protocol and not spec.api_version,
            key_variable=variable,
            headers=spec.headers,
            expanded=self._variables,
            params=spec.params,
            max_tokens=spec.max_tokens,
            timeout=spec.timeout,
            # An agent may have acted before it failed, so it is not asked again unless told.
            retries=0 if is_agent and not spec.given("retries") else spec.retries,
            prices=TokenPrices(**spec.prices.model_dump()) if spec.prices else None,
            requests_per_minute=spec.requests_per_minute,
            program=program,
            app=app,
            run_tools=() if app or is_agent else tuple(getattr(spec, "run_tools", ())),
            runs_tools=getattr(spec, "runs_tools", None),
            streams=(False, True) if spec.stream == "both" else (spec.stream,),
        )

    def _aws_credentials(
        self, spec: EndpointSpec, address: str, variable: str, location: Location
    ) -> AwsCredentials | None:
        """The environment's credentials, unless the target has another way to log in."""
        has_header = "authorization" in map(str.lower, spec.headers)
        if spec.api_key_env or has_header or os.environ.get(variable, "").strip():
            return None
        credentials = read_credentials(address)
        if credentials:
            self.secrets.update(credentials.secrets)
            if re.search(r"[^!-~]", "".join([*credentials.secrets, credentials.region])):
                message = "an AWS_* variable holds a space or a character outside ASCII"
                self.loading.error(location, message, "set it again")
        return credentials

    def _check_keys(self, spec: EndpointSpec, protocol: str, location: Location) -> None:
        for key, protocols in _ONLY_FOR.items():
            if getattr(spec, key, None) and protocol not in protocols:
                advice = f"remove it, or set `protocol` to one of {', '.join(protocols)}"
                self.loading.error(
                    location.at(key), f"`{key}` has no effect with `{protocol}`", advice
                )

    def _program(self, spec: EndpointSpec, location: Location) -> Program | None:
        if not isinstance(spec, TargetSpec):
            self.loading.error(
                location.at("protocol"), "the judge must be a model", "name a protocol of models"
            )
            return None
        if spec.protocol == "http":
            self._is_address(spec.base_url or "", self._at(location, "base_url"))
            return None
        self.note_environment()
        if spec.protocol == "command":
            return read_command(spec.command, location.at("command"), self.loading)
        return read_function(spec.entry, spec.python, location.at("entry"), self.loading)

    def _app(self, spec: EndpointSpec, location: Location) -> App | None:
        if not isinstance(spec, TargetSpec):
            return None
        if spec.app is None:
            return None
        self.note_environment()
        self.secrets |= {
            v for k, v in spec.app.env.items() if _SECRET_NAME.search(k) and len(v) > 7
        }
        self._check_headers(spec.app.headers, location.at("app", "headers"))
        return read_app(spec, location, self.loading)

    def note_environment(self) -> None:
        """Count the environment's keys as secrets: a user's program may print one as it crashes."""
        self.secrets |= {v for k, v in os.environ.items() if _SECRET_NAME.search(k) and len(v) > 7}

    def _place(
        self, spec: EndpointSpec, protocol: str, location: Location
    ) -> tuple[Vendor, str, str]:
        """The vendor, the address, and the variable whose key may go there unasked."""
        named = VENDORS[spec.provider or PROTOCOLS[protocol]]
        address = (spec.base_url or named.address(protocol)).strip()
        if not address:
            advice = "give the resource's address, as in https://NAME.openai.azure.com"
            self.loading.error(location, f"`provider: {spec.provider}` needs a `base_url`", advice)
        if not address or not self._is_address(address, self._at(location, "base_url")):
            return named, address, ""
        owners = (vendor for vendor in VENDORS.values() if vendor.owns(address))
        vendor = named if spec.provider else next(owners, Vendor())
        if vendor is VENDORS["azure"] and protocol.startswith("openai"):
            address = azure_address(address, spec.model or "", spec.api_version, protocol)
        elif spec.api_version:
            message = "`api_version` is only for Azure"
            self.loading.error(
                location.at("api_version"), message, "add `provider: azure`, or remove it"
            )
        at_home = named.owns(address) or not named.base_url
        return vendor, address, named.key_variable if at_home else ""

    def _is_address(self, address: str, location: Location) -> bool:
        if "${" in address:
            return False  # already reported as an unset variable
        try:
            url = urlsplit(address)
            if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
                raise ValueError
            if re.search(r"[\x00-\x20\x7f]", address) or not url.hostname.encode("idna"):
                raise ValueError
        except ValueError:
            advice = "write it as in http://127.0.0.1:8080/v1"
            self.loading.error(location, "the target's address is not an http or https URL", advice)
            return False
        self.secrets |= {value for key, value in parse_qsl(url.query) if _SECRET_NAME.search(key)}
        self.secrets.add(url.password or url.username or "")
        return True

    def _check_headers(self, headers: dict[str, str], location: Location) -> None:
        for name, value in headers.items():
            if not re.fullmatch(r"[!#-'*+.\w^`|~-]+", name, re.A) or re.search(r"[^ -~]", value):
                message = f"the header `{name}` holds a character that HTTP does not allow"
                self.loading.error(location.at(name), message, "use one line of ASCII")
            if _SECRET_NAME.search(name):
                self.secrets.add(value.split(" ")[-1])

    def _given_key(self, address: str, spec: EndpointSpec, location: Location) -> str:
        host = re.sub(r"^\w+://|/.*", "", address)
        self._key_host = self._key_host or host
        has_own = host != self._key_host or os.environ.get(spec.api_key_env or "")
        if has_own and not isinstance(spec, TargetSpec):
            return ""  # the judge
        if self.host.api_key and host != self._key_host:
            advice = "pass each key under `env:` and name it in `api_key_env`, or pick one `target`"
            self.loading.error(
                location, "the `api-key` input would go to more than one host", advice
            )
        return self.host.api_key or ""

    def _key(
        self, name: str, variable: str, given: str, location: Location, unset: list[Problem]
    ) -> str:
        key = given or (os.environ.get(variable, "").strip() if variable else "")
        looks_like_key = len(variable) > 24 and re.search(r"[a-z]", variable) and not key
        if variable and (looks_like_key or not re.fullmatch(r"[A-Za-z_]\w*", variable)):
            self.secrets.add(variable)
            advice = "give the name alone, as in `api_key_env: LLM_API_KEY`, and never the key"
            self.loading.error(location, "`api_key_env` is not the name of a variable", advice)
        elif variable and not key:
            message = f"target `{name}` has no key: the variable {variable} is not set"
            advice = "set it; for a server that needs no key, give `base_url` and no `api_key_env`"
            if self.host.workspace:
                advice = "pass it from a secret, in the `api-key` input or under `env:`"
            if variable == VENDORS["bedrock"].key_variable:
                advice = "set it, or else AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            unset.append(location.problem(message, self.host.why_no_secrets or advice))
        elif key and re.search(r"[^!-~]", key):
            message = f"the key for target `{name}` holds a space or a character outside ASCII"
            self.loading.error(location, message, "copy the key again")
        self.secrets.add(key)
        return key


_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_REGION_IN_HOST = r"//[^/]*bedrock-runtime(?:-fips)?\.([a-z]{2}(?:-[a-z]+)+-\d)\."


def read_credentials(address: str) -> AwsCredentials | None:
    access_key, secret_key, token = (os.environ.get(name, "").strip() for name in _VARIABLES)
    if not access_key or not secret_key:
        return None
    in_host = re.search(_REGION_IN_HOST, address)
    return AwsCredentials(access_key, secret_key, token, in_host[1] if in_host else aws_region())
