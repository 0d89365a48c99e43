"""Spell a new value in the manner of the file, and of the value that it replaces."""

import json
import re
from dataclasses import dataclass

from gate.core.chat import Json
from gate.suite.formats import yaml12

_WIDTH = 100
_NEEDS_ESCAPE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_NEVER_PLAIN = re.compile(r"""^[-?:,\[\]{}#&*!|>'"%@` ]|: | #|[: ]$|^<<$|^\.\.\.""")
# Other readers of the file may speak YAML 1.1, where these are not text.
_TEXT_ONLY_IN_NEW_YAML = re.compile(r"(?i)yes|no|on|off|[-+]?\.(inf|nan)|[-+]?[0-9][0-9_:.]*")


def double_quoted(text: str) -> str:
    """Quote text so that JSON and YAML both read it back."""
    quoted = json.dumps(text, ensure_ascii=False)
    return _NEEDS_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted)


@dataclass(frozen=True, slots=True)
class Spelling:
    """The habits of one file."""

    is_json: bool
    colon: str = ": "
    comma: str = ", "
    indent: str = "  "
    escapes_unicode: bool = False

    def inline(self, value: Json, style: str = "", *, in_flow: bool = True) -> str:
        """Spell a value on one line. Text gets the quote `style` if that can hold it."""
        if isinstance(value, dict):
            pairs = (self.inline(k) + self.colon + self.inline(v) for k, v in value.items())
            return "{" + self.comma.join(pairs) + "}"
        if isinstance(value, list):
            return "[" + self.comma.join(self.inline(item) for item in value) + "]"
        if not isinstance(value, str) or self.escapes_unicode:
            return json.dumps(value)
        if self.is_json or style == '"' or _NEEDS_ESCAPE.search(value):
            return double_quoted(value)
        if style == "'":
            return "'" + value.replace("'", "''") + "'"
        return value if _can_be_plain(value, in_flow) else double_quoted(value)

    def spread(self, value: Json, margin: str) -> str:
        """Spell JSON with a line for each entry, under a line that is indented by `margin`."""
        text = json.dumps(value, indent=self.indent, ensure_ascii=self.escapes_unicode)
        return text.replace("\n", "\n" + margin)

    def block_entry(self, key: str | int, value: Json, margin: str) -> str:
        """Spell a key with its value, or a dash with its item, in indented YAML."""
        head = "-" if isinstance(key, int) else self.inline(key, in_flow=False) + ":"
        line = f"{head} {self.inline(value, in_flow=False)}"
        if not value or not isinstance(value, dict | list) or len(margin + line) <= _WIDTH:
            return line
        inner = margin + ("  " if isinstance(key, int) else self.indent)
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        body = f"\n{inner}".join(self.block_entry(k, v, inner) for k, v in pairs)
        return f"- {body}" if isinstance(key, int) else f"{head}\n{inner}{body}"

    def block_scalar(self, value: Json, old: str) -> str:
        """Spell a value in place of the `|` or `>` block `old`, as a block if one can hold it."""
        header, _, body = old.partition("\n")
        indicator = header.split()[0]
        comment = header[len(indicator) :]
        margin = re.search(r"(?m)^ +(?=\S)", body)
        if isinstance(value, str) and margin and value.strip():
            content = value.removesuffix("\n")
            if old[0] == ">":
                content = re.sub(r"\n+", "\\g<0>\n", content)
            lines = re.sub(r"(?m)^(?=.)", margin[0], content)
            chomping = "" if value.endswith("\n") else "-"
            block = f"{old[0]}{chomping}{comment}\n{lines}"
            if _reads_as(f"- {block}\n", [value]):
                return block
        return self.inline(value, in_flow=False) + comment


def spelling_of(text: str, *, is_json: bool) -> Spelling:
    """Learn a file's habits from its text."""
    if not is_json:
        return Spelling(is_json)
    indent = re.search(r"\n([ \t]+)\S", text)
    colon = re.search(r'(?<!\\)"( ?: ?)', text)
    is_tight = colon is not None and colon[1] == ":"
    return Spelling(
        is_json,
        colon[1] if colon else ": ",
        "," if is_tight else ", ",
        indent[1] if indent else "  ",
        escapes_unicode=text.isascii() and bool(re.search(r"\\u(?!00[01])", text)),
    )


def _can_be_plain(text: str, in_flow: bool) -> bool:
    if yaml12.scalar(text) != text or _NEVER_PLAIN.search(text):
        return False
    if in_flow and re.search(r"[,\[\]{}?:]", text):
        return False
    return not _TEXT_ONLY_IN_NEW_YAML.fullmatch(text)


def _reads_as(text: str, value: Json) -> bool:
    try:
        return bool(yaml12.load(text, 0)[0] == value)
    except (yaml12.YamlError, UnicodeError):
        return False
