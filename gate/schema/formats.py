"""The checks behind `format`: those of jsonschema, tightened where they let a wrong value by."""

import re
from collections.abc import Callable

from jsonschema import Draft202012Validator, FormatChecker

from gate.core.patterns import ecma_syntax_error

_STOCK = Draft202012Validator.FORMAT_CHECKER
_DURATION = re.compile(
    r"P(\d+W|(?=.)(\d+Y)?(\d+M)?(\d+D)?(T(?=.)(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?)", re.ASCII
)
_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_MAILBOX = re.compile(rf'{_ATOM}(\.{_ATOM})*|"([ !#-\[\]-~]|\\[ -~])*"', re.ASCII)
_LABEL = re.compile(r"(?!-)[A-Za-z0-9-]{1,63}(?<!-)")
_VISIBLE_ASCII = re.compile(r"[!-~]+")
_REPEAT_COUNT = re.compile(r"(?<![uN])\{\d+(,\d*)?\}")


def _is_email(text: str) -> bool:
    mailbox, _, domain = text.rpartition("@")
    if not _MAILBOX.fullmatch(mailbox):
        return False
    if domain.startswith("[IPv6:") and domain.endswith("]"):
        return bool(_STOCK.conforms(domain[6:-1], "ipv6"))
    if domain.startswith("[") and domain.endswith("]"):
        return bool(_STOCK.conforms(domain[1:-1], "ipv4"))
    return all(map(_LABEL.fullmatch, domain.split(".")))


def _is_regex(text: str) -> bool:
    # The engine unrolls a count, so a model's `a{999999999}` would fill the memory.
    return ecma_syntax_error(_REPEAT_COUNT.sub("{1}", text)) is None


def _in_visible_ascii(name: str) -> Callable[[str], object]:
    """Tighten a stock check that takes a closing newline, or digits of other scripts."""
    return lambda text: _VISIBLE_ASCII.fullmatch(text) and _STOCK.conforms(text, name)


def _for_strings(check: Callable[[str], object]) -> Callable[[object], bool]:
    return lambda value: not isinstance(value, str) or bool(check(value))


def _format_checker() -> FormatChecker:
    checks: dict[str, Callable[[str], object]] = {
        "duration": _DURATION.fullmatch,
        "email": _is_email,
        "regex": _is_regex,
        "uuid": _UUID.fullmatch,
    }
    for name in ("date", "date-time", "time", "uri", "hostname"):
        checks[name] = _in_visible_ascii(name)
    checker = FormatChecker()
    # jsonschema checks more when other packages happen to be installed. A verdict must not vary.
    as_they_are = ("ipv4", "ipv6", "uri-reference", "idn-email", "idn-hostname")
    checker.checkers = {name: _STOCK.checkers[name] for name in as_they_are}
    for name, check in checks.items():
        checker.checks(name)(_for_strings(check))
    return checker


FORMATS = _format_checker()
