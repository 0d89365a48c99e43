"""Read the lists, calls and yes-or-no answers that people and data frames put in one cell."""

import ast
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem
from gate.core.jsontext import show
from gate.suite.formats.writing import literal

_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "1", "x", "да", "истина", "wahr", "vrai"), True),
    **dict.fromkeys(("ja", "oui", "sí", "verdadero"), True),
    **dict.fromkeys(("false", "no", "n", "0", "", "нет", "ложь", "falsch", "faux"), False),
    **dict.fromkeys(("nein", "non", "falso"), False),
}
_CALL_KEYS = {
    "tool": ("name", "tool", "toolname", "function", "functionname"),
    "arguments": (
        *("arguments", "args", "params", "parameters"),
        *("input", "toolinput", "inputparameters"),
    ),
    "result": ("result", "output"),
}
_LEFT_BLANK = re.compile(r"(?i)n/?a|nan|none|null|[-–—]+")
_BOOKKEEPING = ("id", "type", "index", "callid", "toolcallid")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# NumPy prints a list without commas, and Python would join its texts into one.
_NUMPY_LIST = re.compile(rf"\[(?:{_QUOTED})(?:\s+(?:{_QUOTED}))+\]")
_TEXT_OR_GAP = re.compile(rf"({_QUOTED})|(?<=\}})\s+(?=\{{)")


@dataclass(frozen=True, slots=True)
class WrittenCall:
    call: JsonObject
    unread: JsonObject  # the fields that have no meaning here


@lru_cache(maxsize=1024)
def plain_name(key: str) -> str:
    """Spell a key without its case and punctuation, so that `Test ID` is `test_id`."""
    return re.sub(r"[\W_]", "", key).lower()


def unless_blank(value: Json) -> Json:
    """Return None for a mark that people and data frames put in an empty cell."""
    return None if isinstance(value, str) and _LEFT_BLANK.fullmatch(value.strip()) else value


def yes_or_no(value: Json) -> bool | None:
    """Return what a cell answers, or None if it is neither yes nor no."""
    return _WORDS.get(str(unless_blank(value) or "").strip().lower().removesuffix(".0"))


def flag(name: str, value: Json) -> bool:
    answer = yes_or_no(value)
    if answer is None:
        word = str(value).strip().lower()
        raise InvalidInput(Problem(f"`{name}` cannot be {show(word)}", "write yes or no"))
    return answer


def parsed(text: str, what: str) -> Json:
    """Parse JSON, or a value as Python prints it. `what` names it, in the plural, in an error."""
    try:
        return jsontext.loads(text)
    except ValueError as error:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if "'" in text and len(text) < 100_000:
                if _NUMPY_LIST.fullmatch(text):
                    text = f"[{', '.join(re.findall(_QUOTED, text))}]"
                text = _TEXT_OR_GAP.sub(lambda found: found[1] or ", ", text)
                return jsontext.loads(jsontext.dumps(ast.literal_eval(text)))
        advice = 'write them as {"name": "value"}'
        if "“" in text:
            advice += ", with straight quotes"
        raise InvalidInput(Problem(f"{what} are not JSON ({error})", advice)) from None


def unpacked(value: Json) -> Json:
    """Return the list or object that a text holds. Any other value is returned as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{", "('")):
        with suppress(InvalidInput):
            return parsed(value.strip(), "these")
    return value


def items(value: Json) -> list[Json]:
    """Split a cell that lists names, with or without brackets and quotes."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = value.strip()[1:].removesuffix("]")
    if isinstance(value, str):
        words = (item.strip().strip("'\"") for item in re.split(r"[,;|\n]", value))
        return [word for word in words if word]
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def holds_objects(cell: Json) -> bool:
    return isinstance(cell, str) and bool(re.match(r"[\s\[]*\{", cell))


def written_calls(value: Json) -> list[WrittenCall]:
    """Read one call or several, each given as a name or as an object."""
    if holds_objects(value):
        value = parsed(value.strip(), "the expected calls")
    return [_written_call(each) for each in items(unpacked(value))]


def _written_call(written: Json) -> WrittenCall:
    written = unpacked(written)
    if isinstance(written, str):
        return WrittenCall({"tool": written.strip()}, {})
    if not isinstance(written, dict):
        raise _not_a_call(written)
    if isinstance(written.get("function"), dict):
        written = {k: v for k, v in written.items() if k != "function"} | written["function"]
    call: JsonObject = {}
    unread = {}
    for key, value in written.items():
        name = plain_name(key)
        role = next((role for role, names in _CALL_KEYS.items() if name in names), "")
        if value is None or name in _BOOKKEEPING:
            continue
        if role in call:
            raise _not_a_call(written)
        if role:
            call[role] = value
        elif value not in ("", [], {}):
            unread[key] = value
    if not isinstance(call.get("tool"), str):
        raise _not_a_call(written)
    call["tool"] = call["tool"].strip()
    arguments = call.pop("arguments", None)
    if isinstance(arguments, str) and arguments.strip():
        arguments = parsed(arguments.strip(), "the expected arguments")
    if arguments:
        call["arguments"] = literal(arguments)
    return WrittenCall(call, unread)


def _not_a_call(written: Json) -> InvalidInput:
    advice = 'write a tool\'s name, or {"name": "find", "arguments": {"id": "A"}}'
    return InvalidInput(Problem(f"{show(written, 60)} cannot be read as one call", advice))
