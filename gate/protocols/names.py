"""Stand-ins for the tool names and call ids that a provider forbids."""

import re
from dataclasses import replace

from gate.core.chat import Call, Request
from gate.core.jsontext import digest


def legalised(request: Request, tool_name: str, call_id: str) -> tuple[Request, dict[str, str]]:
    """`request` with names and ids that fit the two patterns, and each stand-in's real name."""
    # The provider's own turns go back untouched, so only written history can need new ids.
    written = [call for m in request.messages if m.native is None for call in m.calls]
    ids = {call.id: digest(call.id)[:9] for call in written if not re.fullmatch(call_id, call.id)}
    functions = [tool.name for tool in request.tools if tool.is_function]
    used = dict.fromkeys(functions + [call.name for call in written])
    names: dict[str, str] = {}
    for name in (name for name in used if not re.fullmatch(tool_name, name)):
        plain = re.sub(r"^(?![A-Za-z_])|[^A-Za-z0-9_-]", "_", name)
        is_free = len(plain) <= 64 and plain not in used and plain not in names.values()
        names[name] = plain if is_free else f"{plain[:55]}_{digest(name)[:8]}"
    if not names and not ids:
        return request, {}

    def renamed(call: Call) -> Call:
        return replace(call, name=names.get(call.name, call.name), id=ids.get(call.id, call.id))

    messages = (
        replace(
            m, calls=tuple(map(renamed, m.calls)), answers=renamed(m.answers) if m.answers else None
        )
        for m in request.messages
    )
    request = replace(
        request,
        messages=tuple(messages),
        tools=tuple(replace(tool, name=names.get(tool.name, tool.name)) for tool in request.tools),
        tool_choice=names.get(request.tool_choice, request.tool_choice),
    )
    return request, {stand_in: name for name, stand_in in names.items()}
