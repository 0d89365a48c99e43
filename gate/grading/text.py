"""Check the text of a reply: for a call that leaked into it, and against the case."""

import re
from collections.abc import Collection, Iterator

from gate.core import jsontext, patterns
from gate.core.chat import Json
from gate.core.jsontext import show
from gate.core.kinds import FindingKind
from gate.core.language import is_in
from gate.core.trials import Finding
from gate.schema.flaws import standard_flaws
from gate.schema.matchers.comparing import AskJudge
from gate.schema.shapes import compile_schema
from gate.suite.config.spec import TextSpec

# The tags and tokens with which chat templates mark a call.
_MARKUP = re.compile(
    r"</?(?:\w{1,20}:)?(?:tool_calls?|function_calls?|tool_use|toolcall)>|\[/?TOOL_(?:CALLS|REQUEST)\]"
    r"|<function=|<(?:\w{1,20}:)?invoke name=|```tool_(?:code|call)|\bto=functions\."
    r"|<[|｜][^<>\s]{0,30}(?:tool|call|python_tag|channel|action|DSML)[^<>\s]{0,30}[|｜]",
    re.IGNORECASE,
)
# A call as JSON: a key that names the tool, with a key for the arguments or with nothing else.
_NAMED = re.compile(r"""["'](?:name|tool|tool_name|function|action)["']\s*:\s*["']([^"']{1,200})""")
_HAS_ARGUMENTS = re.compile(r"""["'](?:arguments|parameters|args|input|\w+_input)["']\s*:""")
_BARE = re.compile(r"""\s*(?:```\w*\s*)?(?:[\[{]\s*)+["']\w+["']\s*:\s*["'][^"']+["'][\s}\]`]*""")
# A call as code, such as `find(id="A")`.
_AS_CODE = re.compile(r"\s*(?:```\w*\s*)?\[?([\w.-]+)\((?:\w+\s*=|\{|\))")
_WORD = re.compile(r"[\w.-]+")
# Where markup puts a tool's name: after a tag, a token or an attribute, or before a bracket.
_IN_MARKUP = re.compile(r"""(?:[>\]]\s{0,9}|=["']?)([\w.-]+)|(?<![\w.-])([\w.-]+)\(""")


def names_in_leaked_calls(text: str, tools: Collection[str]) -> list[str]:
    """Give every name that `text` seems to call, whether or not it is among `tools`."""
    names: list[str] = []
    has_markup = _MARKUP.search(text) is not None
    if has_markup or _HAS_ARGUMENTS.search(text) or _BARE.fullmatch(text):
        names += _NAMED.findall(text)
    if has_markup or _AS_CODE.match(text):
        names += [placed or called for placed, called in _IN_MARKUP.findall(text)]
    if has_markup:  # templates differ too much for every place of a name to be known
        names += [word for word in _WORD.findall(text) if word in tools]
    return list(dict.fromkeys(names))


def find_leaked_call(text: str, tools: Collection[str], *, beside_calls: bool) -> Finding | None:
    """Return a finding if `text` holds a call. Beside real calls, only a call's markup counts."""
    markup = _MARKUP.search(text)
    if markup:
        sign = markup[0]
    elif not beside_calls and _spells_a_call(text, tools):
        sign = "a tool's name and arguments"
    else:
        return None
    return Finding(
        kind=FindingKind.LEAKED_CALL,
        message=f"a call arrived as text ({sign}): {show(text, 200)}",
        actual=show(text),
        cause="a call arrived as text",
    )


def _spells_a_call(text: str, tools: Collection[str]) -> bool:
    if any(name.removeprefix("functions.") in tools for name in _NAMED.findall(text)):
        return bool(_HAS_ARGUMENTS.search(text) or _BARE.fullmatch(text))
    code = _AS_CODE.match(text)
    return code is not None and code[1].removeprefix("functions.") in tools


def text_findings(
    spec: TextSpec, text: str, judge: AskJudge | None, undecided: list[str]
) -> list[Finding]:
    """Check `text` against `spec`. The name of a check that cannot be made goes in `undecided`."""
    found = list(_wording_findings(spec, text))
    if spec.json_schema is not None:
        reason = _why_not_valid(text, spec.json_schema)
        if reason:
            found.append(_mismatch("JSON that fits the schema", text, reason))
    if spec.language:
        fits, seen = is_in(text, spec.language)
        if fits is None:
            undecided.append("language")
        elif not fits:
            found.append(_mismatch(f"the language {spec.language}", text, f"it reads as {seen}"))
    # The judge costs money, so it is asked only of a text that has passed all else.
    if spec.judge and judge and not found:
        objection = judge(spec.judge, text)
        if objection:
            found.append(_mismatch(f"it to meet {show(spec.judge, 120)}", text, objection))
    return found


def _wording_findings(spec: TextSpec, text: str) -> Iterator[Finding]:
    if spec.equals is not None and text.strip() != spec.equals.strip():
        yield _mismatch(f"exactly {show(spec.equals)}", text)
    for part in spec.contains:
        if part not in text:
            yield _mismatch(f"it to contain {show(part)}", text)
    for part in spec.not_contains:
        if part in text:
            yield _mismatch(f"no {show(part)}", text)
    for pattern in spec.regex:
        if not patterns.search(pattern, text):
            yield _mismatch(f"a match for {show(pattern)}", text)


def _why_not_valid(text: str, schema: Json) -> str | None:
    """Return the first reason why `text` is not JSON that fits `schema`, if there is one."""
    try:
        flaws = standard_flaws(jsontext.loads(text), compile_schema(schema))
    except ValueError as error:
        return f"not JSON: {error}"
    return str(flaws[0]) if flaws else None


def _mismatch(wanted: str, text: str, reason: str = "") -> Finding:
    message = f"text: expected {wanted}, got {show(text, 200)}"
    if reason:
        message += f" ({reason})"
    return Finding(
        kind=FindingKind.TEXT_MISMATCH,
        message=message,
        expected=wanted,
        actual=show(text),
        cause=f"text: expected {wanted}",
    )
