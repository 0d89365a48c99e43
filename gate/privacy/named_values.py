"""Find the values of named fields in text that may be cut off, escaped or not JSON at all."""

import re
from collections.abc import Iterable, Iterator

from gate.privacy.personal_data import Span

_SLASHES = r"\\{0,15}"
_SPACE = r"(?:\s|\\{1,8}[nrt]){0,200}"
_BREAK = r"(?:\n|(?<!\\)\\+n)"
_QUOTE = rf"{_SLASHES}[\"'`“”]"
_TAG = r"[^\s<>=/]{1,60}"  # a chat template's may have a prefix, or bars
_OPENING = re.compile(rf"({_SLASHES})([\"'`“])")
_ANY_QUOTE = re.compile(r"(?<!\\)(\\*)([\"'`”])")
# A quote ends a value only if what follows makes sense, since a model may fail to escape one.
_NEXT_KEY = rf"(?:{_QUOTE}[^\"'\n]{{1,80}}{_QUOTE}|[\w-]{{1,80}}){_SPACE}[:=]"
_AFTER_A_VALUE = re.compile(
    rf"{_SPACE}(?:(?:,{_SPACE})?(?:$|…|[}}\])]|{_NEXT_KEY})|,{_SPACE}{_QUOTE}|</|/?>)"
)
_BRACKET_OR_QUOTE = re.compile(rf"[\[\]{{}}()]|(?<!\\){_SLASHES}[\"']")
_CONTAINER = re.compile(rf"[\[{{]|\({_SPACE}{_QUOTE}")
_BLOCK_OF_YAML = re.compile(rf"[|>][+-]?{_BREAK}( +).*?(?={_BREAK}(?!\1|{_BREAK})|\Z)", re.DOTALL)
_END_OF_BARE_VALUE = re.compile(
    r"(?P<aside>\([^()\n]{0,80}\))"  # a part of the value, whose bracket does not end it
    rf"|{_BREAK}|[}})]|&(?=[\w.%-]{{1,80}}=)|,{_SPACE}(?:{_NEXT_KEY}|{_QUOTE}|$)|$"
)
_NO_VALUE = re.compile(r"(?:null|None)\s*(?:[,})\]\n]|$)")
_LITERAL = re.compile(rf"(?<!\\){_SLASHES}[\"']|(?<![\w.])-?\d[\d.eE+-]*|\b(?:true|false)\b")
_COLON = re.compile(rf"{_SLASHES}[\"']{_SPACE}:")
_ESCAPE = re.compile(r"(?<!\\)\\+(u[0-9a-fA-F]{4}|[nrtbf\"'/])")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}


class NamedValues:
    """Finds what follows a field's name in JSON, in code such as `f(a=1)`, and in XML."""

    def __init__(self, names: Iterable[str]) -> None:
        name = "(?:" + "|".join(map(_however_escaped, names)) + ")"
        alone = rf"(?:(?<![A-Za-z0-9_])|(?<=\\[nrt])){name}"
        self._name = re.compile(name, re.IGNORECASE)
        self._opening = re.compile(
            rf"(?P<element><(?:{_TAG}[ =](?:name=)?(?:{_QUOTE})?|\w+:)?{name}(?:{_QUOTE})?"
            rf"(?: [^<>]{{0,80}})?>|>{name}</\w+>{_SPACE}<\w+>)"
            rf"|[\"'`“.\[]{name}[\] ]?{_QUOTE}\]?{_SPACE}(?:=>|[:=：]|(?={_QUOTE}\w)){_SPACE}"
            rf"|{alone} ?= ?"
            rf"|(?P<label>{alone}\**[:：]\**{_SPACE})",
            re.IGNORECASE,
        )
        # An error about a case quotes one line of its file, and names the argument by its path.
        self._line_of_yaml = re.compile(rf"[ -]*{name}: (?!expected ).*", re.IGNORECASE)
        self._path = re.compile(rf"`[^`\s]{{1,200}}\.{name}(?:[.\[][^`\s]*)?`: ", re.IGNORECASE)

    def are_named_in(self, text: str) -> bool:
        return self._name.search(text) is not None

    def spans(self, text: str, *, in_prose: bool = False) -> Iterator[Span]:
        """Find each value. With `in_prose`, that includes the bare words after `name:`."""
        if not self.are_named_in(text):
            return
        if path := self._path.search(text):
            yield from literals(text, path.end())
        in_prose = in_prose or self._line_of_yaml.fullmatch(text) is not None
        position = 0
        while opening := self._opening.search(text, position):
            start = position = opening.end()
            if opening["element"]:
                end = _end_of_element(text, opening)
            elif quote := _OPENING.match(text, start):
                start, end = quote.end(), _end_of_string(text, quote)
            elif _CONTAINER.match(text, start):
                end = _end_of_container(text, start)
            elif block := _BLOCK_OF_YAML.match(text, start):
                start, end = block.end(1), block.end()
            elif _NO_VALUE.match(text, start) or (opening["label"] and not in_prose):
                continue
            else:
                ends = _END_OF_BARE_VALUE.finditer(text, start)
                end = next(each.start() for each in ends if not each["aside"])
            if text[start:end].strip():
                yield Span(start, end)
            position = end


def literals(text: str, position: int = 0) -> Iterator[Span]:
    """Find the strings, numbers and booleans in something like JSON, but not its keys."""
    while literal := _LITERAL.search(text, position):
        start, end = literal.span()
        position = end
        if quote := _OPENING.match(text, start):
            closing = next(_closing_quotes(text, quote), None)
            start = quote.end()
            end, position = closing or (len(text), len(text))
            if _COLON.match(text, end):
                continue
        if start < end:
            yield Span(start, end)


def unescaped(text: str) -> str:
    """Undo JSON's escapes, however many times they were applied."""
    if "\\" not in text:
        return text
    plain = _ESCAPE.sub(_escaped_character, text)
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _escaped_character(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _CONTROLS.get(code, code)


def _however_escaped(name: str) -> str:
    return "".join(rf"(?:{re.escape(char)}|\\{{1,8}}u{ord(char):04x})" for char in name)


def _closing_quotes(text: str, opening: re.Match[str]) -> Iterator[tuple[int, int]]:
    """Find the quotes that are escaped as deeply as the opening one."""
    depth, mark = len(opening[1]), opening[2].replace("“", "”")
    for quote in _ANY_QUOTE.finditer(text, opening.end()):
        if quote[2] == mark and len(quote[1]) % (2 * depth + 2) == depth:
            yield quote.end() - depth - 1, quote.end()


def _end_of_element(text: str, opening: re.Match[str]) -> int:
    tag = re.split(r"[ =>]", opening[0].rpartition("<")[2])[0]
    closing = text.find(f"</{tag}>", opening.end())
    return len(text) if closing < 0 else closing


def _end_of_string(text: str, opening: re.Match[str]) -> int:
    for start, end in _closing_quotes(text, opening):
        if _AFTER_A_VALUE.match(text, end):
            return start
    return len(text)


def _end_of_container(text: str, start: int) -> int:
    depth, position = 0, start
    while mark := _BRACKET_OR_QUOTE.search(text, position):
        position = mark.end()
        if quote := _OPENING.match(text, mark.start()):
            _, position = next(_closing_quotes(text, quote), (0, len(text)))
        elif mark[0] in "[{(":
            depth += 1
        else:
            depth -= 1
            if depth == 0:
                return position
    return len(text)
