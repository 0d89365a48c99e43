"""promptfoo's assertions, as one expectation."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.suite.formats.writing import expectation, literal
from gate.suite.tables.records import Unusable

_CALL = r"output(?:\.tool_calls)?\[(\d)\]\??(?:\.function\??)?"
_NAME = re.compile(rf"{_CALL}\.name")
_ARGUMENTS = re.compile(rf"JSON\.parse\({_CALL}\.arguments\)(?:\.(\w+))?")
_COMPARISON = re.compile(
    r"""(?:return\s+)?(.+?)\s*([=!])==?\s*('[^']*'|"[^"]*"|-?[\d.]+|true|false);?"""
)
_STRINGS = re.compile(r"""'[^']*'|"[^"]*\"""")
_RAW_ARGUMENTS = re.compile(rf"{_CALL}\.arguments")
_BRANCHES = re.compile(r"\|\||\s\?\s|\bif\b|!\s*\(")
_ABOUT_CALLS = re.compile(r"(?i)tool|trajectory|function[._-]|\.name\b|\.arguments\b")
_ANY_JSON = {"title": "any JSON"}
_STOPS_TO_CALL = ("tool_calls", "function_call", "tool_use")
VALID_CALL = (
    "is-valid-openai-tools-call",
    "is-valid-function-call",
    "is-valid-openai-function-call",
)


@dataclass(slots=True)
class Checks:
    tools: list[str]
    has_unread_tools: bool = False
    calls: list[JsonObject] = field(default_factory=list)
    text: JsonObject = field(default_factory=dict)
    forbid: list[str] = field(default_factory=list)
    ordered: bool = False
    some_call: bool = False
    no_call: bool = False
    is_partial: bool = False
    lost_one_about_calls: bool = False

    def note_lost(self, check: JsonObject) -> None:
        self.is_partial = True
        self.lost_one_about_calls |= bool(_ABOUT_CALLS.search(jsontext.dumps(check)))

    def take(self, kind: str, value: Json, transform: str) -> bool:
        """Add one assertion. Return False if some of it has no counterpart here."""
        if kind in ("finish-reason", "not-finish-reason"):
            return self._take_finish_reason(kind, str(value).lower())
        if kind == "is-json" and not value and _RAW_ARGUMENTS.fullmatch(transform.strip()):
            self.some_call = True  # the arguments of every call are checked to be JSON
            return True
        if transform:
            return kind == "equals" and self._equate(transform, value)
        if kind == "javascript" and isinstance(value, str):
            if _BRANCHES.search(_STRINGS.sub("", value)):
                return False  # no one comparison in it has to hold
            taken = [self._take_code(part.strip()) for part in value.split("&&")]
            return all(taken)
        if kind in VALID_CALL:
            self.some_call = True
            return True
        return self._take_call(kind, value) or self._take_text(kind, value)

    @property
    def has_text_checks(self) -> bool:
        """Whether something is asked of the text. To promptfoo, any call is JSON."""
        return self.text not in ({}, {"json_schema": _ANY_JSON})

    def expect(self) -> JsonObject | None:
        """Return what the assertions expect, or None if they leave it open."""
        if self.no_call:
            if self.calls or self.some_call:
                raise Unusable("its assertions ask both for a call and for none")
            return {"text": self.text} if self.text else {"no_call": True}
        if self.calls and all("tool" in call for call in self.calls):
            return expectation(self.calls) | ({"ordered": True} if self.ordered else {})
        tools = [name for name in self.tools if name not in self.forbid]
        if self.calls:
            if len(tools) == len(self.calls) == 1:
                return self.calls[0] | {"tool": tools[0]}
            return None
        if self.text and not self.some_call:
            # promptfoo applies a text assertion to a call's JSON too, so a call may satisfy it.
            may_call = self.tools or self.has_unread_tools or self.lost_one_about_calls
            if may_call and not self._equals_plain_text():
                raise Unusable(
                    "it may call tools, and its text assertions do not say whether a call is "
                    "right; add `finish-reason` with the value `stop` or `tool_calls`"
                )
            return {"text": self.text}
        # "Any call" is safe only if no assertion was lost that would have narrowed it.
        if self.is_partial or not (self.some_call or self.forbid):
            return None
        ways: list[Json] = [{"tool": name} for name in tools]
        if not self.some_call:
            ways.append({"no_call": True})
        if len(ways) > 1:
            return {"any_of": ways}
        return ways[0] if ways else None

    def _equals_plain_text(self) -> bool:
        return "equals" in self.text and not self.text["equals"].lstrip().startswith(("[", "{"))

    def _take_finish_reason(self, kind: str, reason: str) -> bool:
        if reason in _STOPS_TO_CALL and kind == "finish-reason":
            self.some_call = True
            return True
        without_call = ("stop", "end_turn") if kind == "finish-reason" else _STOPS_TO_CALL
        if reason in without_call:
            self.no_call = True
        return reason in without_call

    def _take_code(self, code: str) -> bool:
        if not (match := _COMPARISON.fullmatch(code)):
            return False
        left, sign, right = match[1], match[2], _constant(match[3])
        if sign == "=":
            return self._equate(left, right)
        if not _NAME.fullmatch(left):
            return False
        self.forbid.append(right)
        return True

    def _equate(self, code: str, value: Json) -> bool:
        match = _NAME.fullmatch(code.strip()) or _ARGUMENTS.fullmatch(code.strip())
        if not match:
            return False
        self.calls += [{} for _ in range(len(self.calls), int(match[1]) + 1)]
        call = self.calls[int(match[1])]
        self.ordered |= match[1] != "0"  # it names a call by its place
        if match.re is _NAME:
            call["tool"] = value
        else:
            if match[2]:
                whole = {match[2]: value}
            elif isinstance(value, str):
                whole = jsontext.loads(value)
            else:
                whole = value
            call["arguments"] = call.get("arguments", {}) | literal(whole)
        return True

    def _take_call(self, kind: str, value: Json) -> bool:
        if kind == "trajectory:tool-args-match" and "name" in value:
            call = self._call(value["name"], lambda call: "arguments" not in call)
            call["arguments"] = literal(value.get("args", value.get("arguments")))
            if value.get("mode") == "exact":
                call["exact"] = True
            return not value.keys() - {"name", "args", "arguments", "mode"}
        if kind == "trajectory:tool-used" and isinstance(value, dict):
            if value.get("max") == 0 and "name" in value:
                self.forbid.append(value["name"])
                return True
            if value.get("min") == 0:
                return False  # the call may be left out
        if kind == "trajectory:tool-sequence":
            self.ordered = True
            if isinstance(value, dict):
                value = value.get("steps")
        elif kind.removeprefix("not-") in ("contains", "icontains") and value in self.tools:
            value = [value]  # promptfoo looks for it in the call's JSON
        elif kind not in ("tool-call-f1", "trajectory:tool-used", "not-trajectory:tool-used"):
            return False
        named: list[Json] = [v.get("name") if isinstance(v, dict) else v for v in _listed(value)]
        if kind.startswith("not-"):
            self.forbid += filter(None, named)
        elif all(named):
            taken: list[JsonObject] = []
            for name in named:
                taken.append(self._call(name, lambda call: all(call is not t for t in taken)))
            self.calls = taken + [call for call in self.calls if all(call is not t for t in taken)]
        return all(named) and not (isinstance(value, dict) and value.keys() - {"name"})

    def _call(self, name: str, is_free: Callable[[JsonObject], bool]) -> JsonObject:
        """Return the first free call to the tool `name`, adding one if there is none."""
        for call in self.calls:
            if call.get("tool") == name and is_free(call):
                return call
        self.calls.append({"tool": name})
        return self.calls[-1]

    def _take_text(self, kind: str, value: Json) -> bool:
        parts = [
            str(part) for part in (_listed(value) if kind.endswith(("-all", "-any")) else [value])
        ]
        either = "|".join(map(re.escape, parts))
        flag = "(?i)" if "icontains" in kind else ""
        several = {
            **dict.fromkeys(("contains", "contains-all"), ("contains", parts)),
            **dict.fromkeys(("not-contains", "not-contains-any"), ("not_contains", parts)),
            **dict.fromkeys(
                ("icontains", "icontains-any", "contains-any"), ("regex", [flag + either])
            ),
            **dict.fromkeys(
                ("not-icontains", "not-icontains-any"), ("regex", [f"(?is)^(?!.*({either}))"])
            ),
            "icontains-all": ("regex", [flag + re.escape(part) for part in parts]),
            "starts-with": ("regex", [f"^{either}"]),
            "regex": ("regex", parts),
        }
        if str(value).startswith("file://"):
            return False
        if kind in several:
            key, values = several[kind]
            self.text[key] = self.text.get(key, []) + values
        elif kind == "equals" and not isinstance(value, dict | list):
            self.text["equals"] = str(value)
        elif kind == "equals":
            self.text["json_schema"] = {"const": value}
        elif kind == "is-json":
            self.text["json_schema"] = value or dict(_ANY_JSON)
        elif kind == "llm-rubric":
            self.text["judge"] = f"{self.text.get('judge', '')} {value}".strip()
        else:
            return False
        return True


def _listed(value: Json) -> list[Json]:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return value if isinstance(value, list) else [value]


def _constant(code: str) -> Json:
    return ast.literal_eval(code) if code[0] == "'" else jsontext.loads(code)
