"""Keep raw replies on disk, by request and trial number."""

import hashlib
import json
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from gate.core.chat import Json
from gate.core.errors import InvalidInput, NoAnswer
from gate.core.jsontext import dumps, loads
from gate.core.response import Response, text_of
from gate.privacy.masking import Masker
from gate.protocols.adaptations import Adaptations
from gate.protocols.endpoint import Endpoint
from gate.protocols.wire import EncodedRequest, OpaqueRequest
from gate.suite.model import Case
from gate.system import disk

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


_VERSION = 1
_SHORTEST_SECRET = 12  # a shorter value may stand in a reply by chance
_OURS = re.compile(r"\.?[0-9a-f]{64}\.reply(\.\w+)?")


@dataclass(frozen=True, slots=True)
class CachedReply:
    response: Response
    seconds: float
    rejected: bool  # it was answered only without its temperature
    adaptations: Adaptations = frozenset()  # its key is that of the request without them


class Cache:
    """A folder with one file for each reply: a checksum, a line of JSON, then the body."""

    def __init__(
        self, folder: Path, days: float, masker: Masker, cases: Iterable[Case], *, offline: bool
    ) -> None:
        self._masker = masker
        self._cases: dict[str, list[Case]] = defaultdict(list)  # one for each target
        for case in cases:
            self._cases[case.id].append(case)
        self.offline = offline
        self.no_key = ""  # why it is offline, unless the user asked for that
        self.is_fresh = False  # it replays nothing of earlier runs
        self._new: dict[str, CachedReply] = {}  # until they are saved
        self.failure = ""  # why a reply could not be saved
        self._folder = folder
        self._oldest = time.time() - days * 86_400
        if not offline:
            if not folder.is_dir():
                with disk.explained(folder):
                    disk.make_folder(folder, 0o700)
                disk.write_file(folder / ".gitignore", ["*\n"], 0o600)
            disk.require_writable(folder / "entry")
            self._prune()

    def find(self, route: Route, encoded: Cacheable, trial: int) -> CachedReply | None:
        """Return the reply that this request got on this route, if there is one."""
        keys = route.keys_to_read(encoded, trial, offline=self.offline)
        find = self._new.get if self.is_fresh else self.get
        return next(filter(None, map(find, keys)), None)

    def require_online(self) -> None:
        if self.offline:
            why = self.no_key or "--offline is set: run once with a key, and without it"
            raise NoAnswer(f"the reply is not in the cache, and {why}")

    def admits(
        self, case_id: str, said: Json = None, *, body: Json = None, context: Json = None
    ) -> bool:
        """Others can read the folder, so it may hold nothing to mask that the case does not."""
        if isinstance(body, bytes):
            body = text_of(body)
            with suppress(ValueError):
                body = loads(body)
        if self._masker.reveals(said, self._texts_of(case_id), body=body, context=context):
            self.failure = self.failure or "they hold something to mask that their cases do not"
            return False
        return True

    def _texts_of(self, case_id: str) -> Iterator[str]:
        for case in self._cases.get(case_id, ()):
            yield from (*case.own_texts, case.system.text)
            yield from (dumps(each.tool.definition()) for each in case.every_tool)

    def keep(self, route: Route, encoded: Cacheable, trial: int, entry: CachedReply) -> None:
        """Store the reply, unless it repeats one of the request's secrets."""
        secrets = [encoded.endpoint.key, *(value.split(" ")[-1] for _, value in route.credentials)]
        if encoded.endpoint.aws:
            secrets += encoded.endpoint.aws.secrets
        long_enough = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
        if not any(secret.encode() in entry.response.content for secret in long_enough):
            for key in route.keys_to_write(encoded, trial):
                self.put(key, entry)

    def get(self, key: str) -> CachedReply | None:
        """Return the stored reply, or None if it is missing, damaged or too old."""
        if key in self._new:
            return self._new[key]
        with suppress(OSError, ValueError, LookupError, TypeError):
            checksum, _, rest = (self._folder / f"{key}.reply").read_bytes().partition(b"\n")
            line, _, content = rest.partition(b"\n")
            if checksum != _checksum(key, rest):
                return None
            about = json.loads(line)
            if about["at"] >= self._oldest:
                response = Response(about["status"], {"content-type": about["type"]}, content)
                adaptations = frozenset(map(str, about["adaptations"]))
                return CachedReply(response, about["seconds"], about["rejected"], adaptations)
        return None

    def put(self, key: str, entry: CachedReply) -> None:
        self._new[key] = entry

    def save(self) -> None:
        """Store what has been put here. If that fails the run goes on, and `failure` says why."""
        for key, entry in list(self._new.items()) if not self.offline else ():
            self._write(key, entry)

    def _write(self, key: str, entry: CachedReply) -> None:
        about = {
            "version": _VERSION,
            "at": time.time(),
            "status": entry.response.status,
            "type": entry.response.headers.get("content-type", ""),
            "seconds": entry.seconds,
            "rejected": entry.rejected,
            "adaptations": sorted(entry.adaptations),
        }
        rest = json.dumps(about).encode() + b"\n" + entry.response.content
        try:
            disk.write_file(
                self._folder / f"{key}.reply", [_checksum(key, rest), b"\n", rest], 0o600
            )
        except InvalidInput as error:
            self.failure = str(error)

    def _prune(self) -> None:
        for path in self._folder.iterdir():
            with suppress(OSError):  # another run may be doing the same
                if _OURS.fullmatch(path.name) and path.stat().st_mtime < self._oldest:
                    path.unlink()


def _checksum(key: str, rest: bytes) -> bytes:
    return hashlib.sha256(key.encode() + rest).hexdigest().encode()
