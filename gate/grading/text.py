"""Check the text of a reply: for a call that leaked into it, and against the case."""

import re
from collections.abc import Collection, Iterator

from gate.core import jsontext, language
from gate.core.flaws import standard_flaws
from gate.core.jsontext import show
from gate.core.matchers import AskJudge
from gate.core.results import Finding
from gate.core.schema import compile_schema
from gate.suite.spec import TextSpec

_MARKUP = re.compile(
    r"</?(?:\w{1,20}:)?(?:tool_calls?|function_calls?|tool_use|toolcall)>|\[/?TOOL_(?:CALLS|REQUEST)\]"
    r"|<function=|<(?:\w{1,20}:)?invoke name=|```tool_(?:code|call)|\bto=functions\."
    r"|<[|｜][^<>\s]{0,30}(?:tool|call|python_tag|channel|action|DSML)[^<>\s]{0,30}[|｜]",
    re.IGNORECASE,
)
_NAMED = re.compile(r"""["'](?:name|tool|tool_name|function|action)["']\s*:\s*["']([^"']{1,200})""")
_HAS_ARGUMENTS = re.compile(r"""["'](?:arguments|parameters|args|input|\w+_input)["']\s*:""")
_BARE = re.compile(r"""\s*(?:```\w*\s*)?(?:[\[{]\s*)+["']\w+["']\s*:\s*["'][^"']+["'][\s}\]`]*""")
_AS_CODE = re.compile(r"\s*(?:```\w*\s*)?\[?([\w.-]+)\((?:\w+\s*=|\{|\))")


def leak(text: str, tools: Collection[str], *, beside_calls: bool) -> Finding | None:
    if found := _MARKUP.search(text):
        sign = found[0]
    elif beside_calls or not _spells_a_call(text, tools):
        return None
    else:
        sign = "a tool's name and arguments"
    message = f"a call arrived as text ({sign}): {show(text, 200)}"
    return Finding("leaked_call", message, actual=show(text), cause="a call arrived as text")


def _spells_a_call(text: str, tools: Collection[str]) -> bool:
    if any(name.removeprefix("functions.") in tools for name in _NAMED.findall(text)):
        return bool(_HAS_ARGUMENTS.search(text) or _BARE.fullmatch(text))
    code = _AS_CODE.match(text)
    return bool(code and code[1].removeprefix("functions.") in tools)


def mismatches(
    spec: TextSpec, text: str, judge: AskJudge | None, undecided: list[str]
) -> list[Finding]:
    """`undecided` gains each check that this text does not allow."""
    unmet = list(_unmet(spec, text))
    if spec.language:
        fits, seen = language.is_in(text, spec.language)
        unmet += [(f"the language {spec.language}", f"it reads as {seen}")] * (fits is False)
        undecided += ["language"] * (fits is None)
    # The judge costs money, so it is asked only of a text that has passed all else.
    if spec.judge and judge and not unmet and (objection := judge(spec.judge, text)):
        unmet.append((f"it to meet {show(spec.judge, 120)}", objection))
    return [
        Finding(
            "text_mismatch",
            f"text: expected {wanted}, got {show(text, 200)}" + (f" ({why})" if why else ""),
            expected=wanted,
            actual=show(text),
            cause=f"text: expected {wanted}",
        )
        for wanted, why in unmet
    ]


def _unmet(spec: TextSpec, text: str) -> Iterator[tuple[str, str]]:
    if spec.equals is not None and text.strip() != spec.equals.strip():
        yield f"exactly {show(spec.equals)}", ""
    yield from ((f"it to contain {show(part)}", "") for part in spec.contains if part not in text)
    yield from ((f"no {show(part)}", "") for part in spec.not_contains if part in text)
    yield from ((f"a match for {show(p)}", "") for p in spec.regex if not re.search(p, text))
    if spec.json_schema is not None:
        try:
            flaws = standard_flaws(jsontext.loads(text), compile_schema(spec.json_schema))
            yield from (("JSON that fits the schema", str(flaw)) for flaw in flaws[:1])
        except ValueError as error:
            yield "JSON that fits the schema", f"not JSON: {error}"
