"""Swap personal data for made-up values of the same shape, so that a case can still pass."""

import hashlib
import re
import secrets
from collections.abc import Iterable

from gate.core.chat import Json, JsonObject
from gate.core.errors import Problem
from gate.core.figures import counted
from gate.privacy.credentials import KEY, STAND_IN
from gate.privacy.masking import Masker

_DIGITS = re.compile(r"\d(?:[ .()-]{0,2}\d){5,}")
_TELLING = 7  # a number is known by its last digits, however it is spaced or prefixed


class StandIns(Masker):
    """A masker that needs two passes: in the first it learns which numbers are personal."""

    def __init__(
        self, fields: Iterable[str], patterns: Iterable[str], *, personal: bool = True
    ) -> None:
        super().__init__(fields=fields, patterns=patterns, personal=personal)
        self._keys: dict[str, str] = {}
        self._numbers: set[str] = set()
        self._addresses: dict[str, str] = {}
        self._shifts = hashlib.shake_128(secrets.token_bytes(16))

    def tag(self, label: str, value: str) -> str:
        if label == "email":
            made_up = f"person{len(self._addresses) + 1}@example.com"
            return self._addresses.setdefault(value.lower(), made_up)
        if label == KEY:
            number = str(len(self._keys) + 1)
            made_up = number.rjust(len(value), "9") if value.isdecimal() else STAND_IN + number
            return self._keys.setdefault(value, made_up)
        if label == "masked":
            return super().tag(label, value)
        self._numbers |= {_ending(run) for run in _DIGITS.findall(value)}
        return value

    def text(self, text: str) -> str:
        return _DIGITS.sub(self._shifted, super().text(text))

    def value(self, value: Json, inside: str = "") -> Json:
        masked = super().value(value, inside)
        return int(masked) if type(value) is int and str(masked).isdecimal() else masked

    def _shifted(self, run: re.Match[str]) -> str:
        if (ending := _ending(run[0])) not in self._numbers:
            return run[0]
        stream = self._shifts.copy()
        stream.update(ending.encode())
        chars = list(run[0])
        places = [at for at, char in enumerate(chars) if char.isdigit()]
        # Go from the right and spare a country code, so that two spellings of one number agree.
        if len(places) > 10:
            places = places[1:]
        for at, shift in zip(reversed(places), stream.digest(len(places)), strict=True):
            chars[at] = str((int(chars[at]) + 1 + shift % 9) % 10)
        return "".join(chars)


def replace_secrets(cases: list[JsonObject]) -> list[Problem]:
    """Put stand-ins for the secrets into the cases, and tell of it if there are any."""
    masker, changed = StandIns((), (), personal=False), 0
    masker.learn([item for case in cases for key, item in case.items() if key != "tools"])
    for case in cases:
        swapped = {
            key: masker.definition(item) if key == "tools" else masker.value(item)
            for key, item in case.items()
        }
        if swapped != case:
            case |= swapped
            changed += 1
    message = f"keys or passwords in {counted(changed, 'case')} were replaced by made-up ones"
    return (
        [Problem(message, f"if they are test data, put them back for `{STAND_IN}…`")]
        if changed
        else []
    )


def _ending(run: str) -> str:
    return re.sub(r"\D", "", run)[-_TELLING:]
