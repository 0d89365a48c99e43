"""Keep raw replies on disk, by request and trial number."""

import hashlib
import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from gate.core.errors import InvalidInput
from gate.core.response import Response
from gate.protocols.wire import EncodedRequest
from gate.system import disk

_VERSION = 1
_CREDENTIAL = re.compile(
    r"(?i)(^|[-_])((api)?key|token|secret|auth(orization)?|password|cookie|sig(nature)?|code)$"
)
_OURS = re.compile(r"\.?[0-9a-f]{64}\.reply(\.\w+)?")


@dataclass(frozen=True, slots=True)
class CachedReply:
    response: Response
    seconds: float
    rejected: bool  # it was answered only without its temperature


class Cache:
    """A folder with one file for each reply: a checksum, a line of JSON, then the body."""

    def __init__(self, folder: Path, days: float, *, offline: bool) -> None:
        self.offline = offline
        self.failure = ""  # why a reply could not be saved
        self._folder = folder
        self._oldest = time.time() - days * 86_400
        if not offline:
            if not folder.is_dir():
                with disk.explained(folder):
                    disk.make_folder(folder, 0o700)
                disk.write_file(folder / ".gitignore", ["*\n"], 0o600)  # it holds unmasked replies
            disk.require_writable(folder / "entry")
            self._prune()

    def key(self, encoded: EncodedRequest, trial: int) -> str:
        """Name a request's entry. Credentials are left out, so a run without them finds it too."""
        url = urlsplit(encoded.url)
        settings = [*parse_qsl(url.query), *encoded.endpoint.headers.items()]
        public = [pair for pair in settings if not _CREDENTIAL.search(pair[0])]
        asked = [_VERSION, url.netloc, url.path, public, encoded.body, trial]
        return hashlib.sha256(json.dumps(asked).encode()).hexdigest()

    def get(self, key: str) -> CachedReply | None:
        """Return the stored reply, or None if it is missing, damaged or too old."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            checksum, _, rest = (self._folder / f"{key}.reply").read_bytes().partition(b"\n")
            line, _, content = rest.partition(b"\n")
            if checksum != _checksum(key, rest):
                return None
            about = json.loads(line)
            if about["at"] >= self._oldest:
                response = Response(about["status"], {"content-type": about["type"]}, content)
                return CachedReply(response, about["seconds"], about["rejected"])
        return None

    def put(self, key: str, entry: CachedReply) -> None:
        """Store the reply. If that fails the run goes on, and `failure` says why."""
        about = {
            "version": _VERSION,
            "at": time.time(),
            "status": entry.response.status,
            "type": entry.response.headers.get("content-type", ""),
            "seconds": entry.seconds,
            "rejected": entry.rejected,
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
