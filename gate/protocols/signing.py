"""Sign a request to Bedrock with AWS Signature Version 4."""

import hashlib
import hmac
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import quote, unquote, urlsplit

_ALGORITHM, _SERVICE = "AWS4-HMAC-SHA256", "bedrock"


@dataclass(frozen=True, slots=True)
class AwsCredentials:
    access_key: str = field(repr=False)
    secret_key: str = field(repr=False)
    session_token: str = field(repr=False)
    region: str

    @property
    def secrets(self) -> list[str]:
        return [each for each in (self.access_key, self.secret_key, self.session_token) if each]


def signature_headers(
    credentials: AwsCredentials, url: str, body: bytes, now: datetime, method: str = "POST"
) -> dict[str, str]:
    """Return the headers that authenticate a request with this `body` to `url`."""
    parts, moment = urlsplit(url), now.astimezone(UTC).strftime("%Y%m%dT%H%M%SZ")
    signed = {"host": parts.netloc, "x-amz-date": moment}  # in the order of their names
    if credentials.session_token:
        signed["x-amz-security-token"] = credentials.session_token
    names = ";".join(signed)
    canonical = [
        method,
        quote(re.sub("/+", "/", parts.path)),  # AWS encodes an encoded path once more
        _canonical_query(parts.query),
        "".join(f"{name}:{value}\n" for name, value in signed.items()),
        names,
        hashlib.sha256(body).hexdigest(),
    ]
    scope = f"{moment[:8]}/{credentials.region}/{_SERVICE}/aws4_request"
    key = f"AWS4{credentials.secret_key}".encode()
    for part in scope.split("/"):
        key = hmac.digest(key, part.encode(), "sha256")
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    signature = hmac.digest(key, f"{_ALGORITHM}\n{moment}\n{scope}\n{digest}".encode(), "sha256")
    authorization = (
        f"{_ALGORITHM} Credential={credentials.access_key}/{scope}, "
        f"SignedHeaders={names}, Signature={signature.hex()}"
    )
    return signed | {"authorization": authorization}


def _canonical_query(query: str) -> str:
    pairs = [pair.partition("=") for pair in query.split("&") if pair]
    encoded = [(quote(unquote(name), ""), quote(unquote(value), "")) for name, _, value in pairs]
    return "&".join(f"{name}={value}" for name, value in sorted(encoded))
