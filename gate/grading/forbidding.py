"""Find the calls that a case forbids, however they are spelt and wherever they are in a reply."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from gate.core.chat import Call, Reply
from gate.grading.text import names_in_leaked_calls
from gate.suite.cases.expectations import called_name, servers_of
from gate.suite.model import Case

_LONGEST_NAME = 300
_NAMESPACE_END = re.compile(r"[./:]|__")
_DEBRIS = re.compile(r"[\s<(]|:\d+$")  # what a chat template may leave after a name
# A provider's tool may make its calls under other names than its own.
_PARENT_TOOLS = {
    "bash_code_execution": "code_execution",
    "text_editor_code_execution": "code_execution",
    "google_search_image": "google_search",
}


def is_listed(name: str, globs: Iterable[str]) -> bool:
    """Say whether a list such as a case's `forbid` or `allow` names this tool."""
    return any(fnmatchcase(name, glob) for glob in globs)


def is_forbidden(call: Call, case: Case) -> bool:
    if not case.forbid:
        return False
    if is_listed(call.name, case.forbid):
        return True
    if not any(is_listed(name, case.forbid) for name in _other_names(call, case)):
        return False
    # A case that expects `trash.delete_all` does not mean to forbid it with `delete_*`.
    return all(called_name(expected) != call.name for expected in case.written_calls)


def forbidden_names(calls: Iterable[Call], case: Case) -> list[str]:
    return list(dict.fromkeys(call.name for call in calls if is_forbidden(call, case)))


def forbidden_outside_the_turn(reply: Reply, case: Case) -> list[str]:
    """Name the forbidden tools among a reply's stray calls, and those that leaked into its text."""
    if not case.forbid:
        return []
    names = names_in_leaked_calls(reply.text, case.tools)
    if "*" in case.forbid:  # which would take any data with a `name` for a call
        names = [name for name in names if name.rpartition(".")[2] in case.tools]
    return forbidden_names([*reply.stray_calls, *(Call(name, "{}") for name in names)], case)


def _other_names(call: Call, case: Case) -> list[str]:
    """Give the name with no namespace, with its tool's namespace, and its parent tool's name."""
    name = _DEBRIS.split(call.name.strip()[:_LONGEST_NAME])[0]
    names = [name, *(name[found.end() :] for found in _NAMESPACE_END.finditer(name))]
    native = case.tools[name].tool.native if name in case.tools else None
    if native and native.namespace:
        names.append(f"{native.namespace.get('name')}.{name}")
    if call.hosted and name in _PARENT_TOOLS:
        names.append(_PARENT_TOOLS[name])
    if call.kind.startswith("mcp"):
        names += servers_of(name, case.tools)
    return names
