"""Keep a reply that was cut off, or whose call was not read, from becoming an expectation."""

import re
from collections.abc import Iterator

from gate.core.chat import Json, JsonObject
from gate.grading.text import find_leaked_call, names_in_leaked_calls
from gate.protocols.parts import calls_within
from gate.suite.tables.records import Unusable

_ENDING_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
_CUT_OFF = (
    *("length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"),
    *("incomplete", "in_progress", "queued", "pause_turn", "cancelled", "canceled", "aborted"),
    *("error", "failed", "timeout", "malformed_function_call", "unexpected_tool_call"),
    *("content_filter", "content_filtered", "guardrail_intervened", "safety", "refusal"),
    *("recitation", "blocklist", "prohibited_content", "spii"),
)
_KEYS_OF_A_TOOL = {"description", "parameters", "input_schema", "function"}
_CALLED = ("tool_calls", "tool_call", "tool_use", "function_call")
_CALL_KEYS = (
    r"(tool|function)[_-]?(calls?|uses?|invocations?)|tool([_-]?name)?"
    r"|tools[_-]?(called|used)|(called|used)[_-]?tools|intermediate_?steps|arguments"
)
_NAMES_CALLS_ANYWHERE = re.compile(_CALL_KEYS, re.IGNORECASE)
# Further down, a logger uses these words for things of its own.
_NAMES_CALLS = re.compile(rf"{_CALL_KEYS}|function([_-]?name)?|calls?|actions?", re.IGNORECASE)
# How fine-tuning sets write calls: Glaive's tag, ReAct's lines, and a list of Python calls.
_CALL_IN_A_DATA_SET = re.compile(
    r"<function_?call>|^Action:.+\s+Action Input:|\A\s*\[[\w ./-]+\((?s:.*)\)\]\s*\Z", re.MULTILINE
)


def require_whole(written: JsonObject, *, has_calls: bool) -> None:
    """Raise `Unusable` if a reply's own fields show that there is more to it than was read."""
    require_finished(written, has_calls=has_calls)
    _require_good_ending(written.get("status"), has_calls=has_calls)
    if written.get("refusal"):
        raise Unusable("a reply is a refusal")
    if written.get("error") or written.get("incomplete_details"):
        raise Unusable("a reply is marked as failed or incomplete")
    if not has_calls:
        if written.get("recipient") not in (None, "", "all", "user"):
            raise Unusable("a reply has a `recipient`, so it may be a call")
        require_no_call(written)
        require_no_key_for_calls(written)


def require_finished(written: JsonObject, *, has_calls: bool) -> None:
    """Check the finish reason, in the object itself or in its metadata."""
    for part in (written, written.get("metadata"), written.get("response_metadata")):
        if isinstance(part, dict):
            for key in _ENDING_KEYS:
                _require_good_ending(part.get(key), has_calls=has_calls)


def _require_good_ending(written: Json, *, has_calls: bool) -> None:
    ending = str(written).lower().replace("-", "_")
    if ending in _CUT_OFF:
        raise Unusable(f"a reply ended with `{ending}`, so it is not whole")
    if ending in _CALLED and not has_calls:
        raise Unusable(f"a reply ended with `{ending}`, but its call was not found")


def require_no_call(written: Json) -> None:
    if call := next(calls_within(written), None):
        raise Unusable(f"it has a call to `{call.name}` in a place that was not understood")


def require_no_key_for_calls(written: JsonObject) -> None:
    found = [key for key, value in written.items() if value and _NAMES_CALLS.fullmatch(key)]
    found += (key for key, _ in _filled(written) if _NAMES_CALLS_ANYWHERE.fullmatch(key))
    if found:
        raise Unusable(f"`{found[0]}` may hold a call, in a shape that was not understood")


def require_agreement(copy: JsonObject, *, has_calls: bool) -> None:
    """Raise if a tracer's other record of a reply shows a call or an ending that was not read."""
    for key, value in _filled(copy):
        if key in _ENDING_KEYS and isinstance(value, str):
            _require_good_ending(value, has_calls=has_calls)
        elif not has_calls and _NAMES_CALLS_ANYWHERE.fullmatch(key):
            raise Unusable(f"`{key}` may hold a call, in a shape that was not understood")


def _filled(value: Json) -> Iterator[tuple[str, Json]]:
    """Yield each key that has a value, at any depth, except in the tools that were offered."""
    if isinstance(value, dict):
        value = {k: v for k, v in value.items() if v and not _is_an_offer(k, v)}
        yield from value.items()
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _filled(item)


def _is_an_offer(key: str, value: Json) -> bool:
    if key != "tools" or not isinstance(value, list):
        return False
    return all(isinstance(tool, dict) and tool.keys() & _KEYS_OF_A_TOOL for tool in value)


def require_no_call_in_text(text: str, tools: list[str], *, beside_calls: bool) -> None:
    is_leaked = bool(find_leaked_call(text, tools, beside_calls=beside_calls))
    if not is_leaked and not beside_calls:
        # Where the log does not list the tools, any name may be a tool's.
        may_name_one = not tools and names_in_leaked_calls(text, tools)
        is_leaked = bool(may_name_one or _CALL_IN_A_DATA_SET.search(text))
    if is_leaked:
        raise Unusable("a reply has a call written in its text")
