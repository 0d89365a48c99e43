"""Name a request's entry in the cache, by what is asked and by the route that it takes."""

import hashlib
import json
import re
from functools import cache
from urllib.parse import parse_qsl, unquote, urlsplit

from gate.protocols.endpoint import Endpoint
from gate.protocols.wire import EncodedRequest, OpaqueRequest

Cacheable = EncodedRequest | OpaqueRequest
Setting = tuple[str, str]  # a header, a value of the query, or the address's login

_CREDENTIAL = re.compile(
    r"(?i)(^|[-_])((api)?key|token|secret|auth(orization)?|password|cookie|sig(nature)?|code)$"
)
_USER, _PASSWORD = "@user-auth", "@user-password"  # named so that `_CREDENTIAL` finds them
_GIVEN_KEY = "(the api-key input)"  # it stands where a variable's name would


class Route:
    """All that may decide who answers an endpoint's requests, besides the requests themselves."""

    def __init__(self, endpoint: Endpoint) -> None:
        url = urlsplit(endpoint.base_url)
        login = [(_USER, url.username), (_PASSWORD, url.password)]
        settings = [
            *parse_qsl(url.query, keep_blank_values=True),
            *sorted((name.lower(), value) for name, value in endpoint.headers.items()),
            *((name, unquote(value)) for name, value in login if value),
        ]
        self._settings = tuple(settings)
        self._variable = endpoint.key_variable
        if endpoint.key and not endpoint.key_variable:
            self._variable = _GIVEN_KEY
        self.credentials = [pair for pair in settings if _CREDENTIAL.search(pair[0])]
        as_written = (
            _as_written(pair, endpoint) if pair in self.credentials else pair for pair in settings
        )
        self._spellings = {self._settings, tuple(as_written)}

    def keys_to_write(self, encoded: Cacheable, trial: int) -> list[str]:
        """The request's own key, and those that a run with its secrets unset will look under."""
        return [_key(encoded, trial, self._variable, each) for each in self._spellings]

    def keys_to_read(self, encoded: Cacheable, trial: int, *, offline: bool) -> list[str]:
        # The Action's input overrides every target's variable, and an offline run has no input.
        variables = [self._variable, _GIVEN_KEY] if offline else [self._variable]
        return [_key(encoded, trial, variable, self._settings) for variable in variables]


def _as_written(setting: Setting, endpoint: Endpoint) -> Setting:
    """Give a credential as it reads when the variables that hold its secret are not set."""
    name, value = setting
    for variable, held in endpoint.expanded.items():
        value = value.replace(held, f"${{{variable}}}")
    return name, value


def _key(encoded: Cacheable, trial: int, variable: str, settings: tuple[Setting, ...]) -> str:
    url = urlsplit(encoded.url)
    route = _slow_digest(settings, url.netloc) if settings else ""
    return _digest([2, url.netloc, url.path, variable, route, encoded.cached_as, trial])


@cache
def _slow_digest(settings: tuple[Setting, ...], salt: str) -> str:
    """Hash as for a password, so that a short secret is costly to guess from a file's name."""
    text = json.dumps(settings).encode()
    return hashlib.scrypt(text, salt=json.dumps(salt).encode(), n=2**14, r=8, p=1).hex()


def _digest(parts: list[object]) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
