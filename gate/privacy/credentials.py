"""Find keys, tokens and passwords by their shape, or by the name that they stand under."""

import re
from collections.abc import Iterable, Iterator

from gate.privacy.personal_data import Span

KEY = "key"  # the label of every span here
STAND_IN = "made-up-secret-"  # what an import writes in place of one, with a number

_KINDS_OF_KEY = (
    "api|access|secret|private|signing|encryption|license|master|auth|subscription|account|ssh"
)
_HARMLESS_TOKENS = "page next continuation pagination cursor sync idempotency stop eos bos per max"
_NOT_HARMLESS = "".join(rf"(?<!{each})(?<!{each}[_-])" for each in _HARMLESS_TOKENS.split())
# How a name ends. So `newPassword` and `X-Api-Key` count, and `max_tokens` and `sort_key` do not.
_NAME = (
    r"(?:pass(?:word|wd|phrase|code)s?(?:[_-]?(?:confirm(?:ation)?|hash|\d))?|pwd|secrets?"
    rf"|(?:{_KINDS_OF_KEY})[_ -]?keys?|(?=token){_NOT_HARMLESS}token|credentials?|jwt"
    r"|(?<![a-z_])(?:pass(?!:)|authorization|cookie))"
)
_ENDS_IN_NAME = re.compile(rf"{_NAME}\Z", re.IGNORECASE)
_HINT = re.compile(r"pass|pwd|secret|key|token(?!s)|credential|jwt|authorization|cookie")
_NO_SECRET = re.compile(
    r"(?i:|true|false|null|none|undefined)|[A-Z]{2,5}|[*….]+"  # a `token` may be ETH
    rf"|\[\w+(?::\w+)?\]|<[\w -]+>|\$?\{{\{{?[\w. ]+\}}\}}?|\$[A-Z_]+|{STAND_IN}\d+"
)
_QUOTE = r"\\{0,15}[\"'`]"
_NAMED = re.compile(
    rf"{_NAME}(?:(?:{_QUOTE})?>\s{{0,20}}(?P<element>[^<\s][^<\n]{{0,500}}?)\s{{0,20}}</"
    rf"|(?:{_QUOTE})?\]?\*{{0,2}} ?(?:=>|[:=])\*{{0,2}} {{0,8}}"
    rf"(?:(?P<quote>{_QUOTE})(?P<quoted>[^\s,)}}\]].*?)(?:(?<!\\)(?P=quote)|$)"
    r"|(?P<bare>[^\s\"'`\\,;&(){}\[\]<>=]+)))",
    re.IGNORECASE | re.MULTILINE,
)
_VENDORS = (
    r"(?:sk-|gsk_|gh[pousr]_|github_pat_|AIza|glpat-|xai-|pplx-|nvapi-|tvly-|GOCSPX-)[\w-]{20,}",
    r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",  # Stripe
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b|ABSK[A-Za-z0-9+/]{40,}=*",  # AWS
    r"(?:xox[a-z]|xapp)-\d[\w-]{10,}",  # Slack
    r"(?:hf|npm|r8|shpat|shpss|dop_v1|sbp|lin_api|ntn)_[A-Za-z0-9]{30,}",
    r"(?:pypi-AgE|lsv2_|pcsk_|sb_secret_|ya29\.|hvs\.)[\w-]{20,}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}|(?:SK|dapi|key-)[0-9a-f]{32}\b",  # SendGrid, Twilio and others
    r"\d{8,10}:AA[\w-]{30,}",  # Telegram
    r"eyJ[\w-]{8,}\.[\w-]{2,}(?:\.[\w-]*){0,3}(?<!\.)",  # a JWT, even one that was cut short
)
# In raw JSON or in an address, what comes before a key may be written as an escape.
_SHAPED = re.compile(
    rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[23][0-9A-F]))(?:{'|'.join(_VENDORS)})", re.ASCII
)
_MAY_BE_SHAPED = re.compile(r"[\w.+/:-]{16}", re.ASCII)
_AFTER_SCHEME = re.compile(r"(?:[Bb]earer|: \\*\"?Basic) ((?=[a-z-]{0,40}[A-Z\d])[\w.~+/-]{16,}=*)")
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----((?:[\w+/=\s\\:,]|-(?!-)){40,})")
_PASSWORD_BEFORE_HOST = re.compile(
    r":(?:\\{0,4}/){2}[^\s:/\"]{0,256}:(?!\d{1,5}[/?#…])"  # a port is no password
    r"([^\s/\"]{1,2000}(?=@|…)|[^\s\"@]{1,200}(?=@))"
)
_ADDRESS = re.compile(r":(?:\\{0,4}/){2}(?:[^\s\"'`<>\\)]|\\{1,4}/)+")
_TOKEN_BEFORE_HOST = re.compile(r"://([\w-]{16,})@")
_IN_QUERY = re.compile(r"[?&;#]([\w.-]{1,60})=([^&;#]+)")
_SIGNS_AN_ADDRESS = re.compile(r"key|code|auth|(?:.*[_-])?sig(?:nature)?", re.IGNORECASE)
_OF_A_SERVICE = re.compile(r"\bmcp\b|/sse\b|hooks?\b|/bot\d", re.IGNORECASE)
_PART = re.compile(r"(?<=[/=])(?<!//)(?<!/\\/)[\w~%+:.-]{16,}=*")
_WORDS = re.compile(r"(?:(?:[A-Za-z][a-z]{0,14}\d{0,2}|\d{1,8})(?:[_.:-]|\Z))+")


def is_secret_name(name: str) -> bool:
    return _ENDS_IN_NAME.search(name.rstrip()) is not None


def may_name_a_secret(text: str) -> bool:
    return _HINT.search(text.lower()) is not None


def may_be_secret(value: str) -> bool:
    """Say whether a value under a secret's name is more than a placeholder."""
    return not _NO_SECRET.fullmatch(value)


def find_secrets(text: str) -> Iterator[Span]:
    """Find all that is a secret on the face of it. The spans may overlap."""
    yield from named_secrets(text)
    if _MAY_BE_SHAPED.search(text):
        yield from (Span(*match.span(), KEY) for match in _SHAPED.finditer(text))
        yield from (Span(*match.span(1), KEY) for match in _AFTER_SCHEME.finditer(text))
        for block in _PRIVATE_KEY.finditer(text):  # by the line, so that a prompt keeps its lines
            lines = re.compile(r"[^\r\n]+").finditer(text, *block.span(1))
            yield from (Span(*line.span(), KEY) for line in lines)
    if "://" in text or ":\\" in text:
        yield from _held(_PASSWORD_BEFORE_HOST.finditer(text), 1)
        for address in _ADDRESS.finditer(text):
            is_service = _OF_A_SERVICE.search(address[0]) is not None
            yield from tokens_in_address(text, *address.span(), is_service=is_service)


def named_secrets(text: str) -> Iterator[Span]:
    """Find the value after a secret's name. It ends with its line, so no prose is lost with it."""
    if not may_name_a_secret(text):
        return
    for match in _NAMED.finditer(text):
        bare = match["bare"]
        is_assigned = text[match.start("bare") - 1] == "="
        # In "Password: required", what follows is only the rest of a sentence.
        if not bare or is_assigned or (len(bare) >= 6 and re.search(r"\d|\w[!@#$%^*+]\w", bare)):
            yield from _held([match], match.lastgroup or 0)


def tokens_in_address(text: str, start: int, end: int, *, is_service: bool) -> Iterator[Span]:
    """A service's address is often its login too. In any other, a long part is only an id."""
    yield from _held(_TOKEN_BEFORE_HOST.finditer(text, start, end), 1)
    for pair in _IN_QUERY.finditer(text, start, end):
        is_long_enough = len(pair[2]) >= 8 and not _WORDS.fullmatch(pair[2])
        is_login = is_service or _SIGNS_AN_ADDRESS.fullmatch(pair[1])
        if is_secret_name(pair[1]) or (is_login and is_long_enough):
            yield from _held([pair], 2)
    if is_service:
        parts = _PART.finditer(text, start, end)
        yield from _held((part for part in parts if not _WORDS.fullmatch(part[0])), 0)


def _held(matches: Iterable[re.Match[str]], group: int | str) -> Iterator[Span]:
    return (Span(*match.span(group), KEY) for match in matches if may_be_secret(match[group]))
