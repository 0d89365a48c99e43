"""Read a scripted model's replies from a file."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from gate.core.errors import InvalidInput
from gate.suite.checking import Loading
from gate.suite.config.spec import Data, Spec, Text
from gate.suite.formats.document import Location, read_document
from gate.system.files import Files
from gate.testing import Turn, call, calls, drop, hang, http_error, text


class CallSpec(Spec):
    tool: str
    arguments: Data | str | None = None


class ReplySpec(Spec):
    text: Text | None = None
    tool: str | None = None
    arguments: Data | str | None = None
    calls: list[CallSpec] = Field(default_factory=list)
    status: Annotated[int, Field(ge=200, le=599)] | None = None
    body: Any = None
    headers: dict[str, Text] = Field(default_factory=dict)
    drop: bool = False
    hang: bool = False
    delay: Annotated[float, Field(ge=0, le=86_400)] = 0


class ScriptSpec(Spec):
    version: Literal[1] = 1
    replies: list[Any]


_GO_TOGETHER = (
    {"text", "tool", "arguments", "calls"},
    {"status", "body", "headers"},
    {"drop"},
    {"hang"},
)


def read_script(name: str) -> list[Turn]:
    loading = Loading(Files())
    location = Location(read_document(loading.files.find(name, Path())[0], loading.files))
    written = location.document.data
    if not isinstance(written, list):
        script = loading.check(ScriptSpec, written, location)
        written, location = script.replies if script else [], location.at("replies")
    turns = []
    for index, entry in enumerate(written):
        entry = {"text": entry} if isinstance(entry, str) else entry
        if reply := loading.check(ReplySpec, entry, location.at(index)):
            if not _is_one_kind(reply):
                advice = "give `text`, `tool` or `calls`; or `status`; or `drop`; or `hang`"
                loading.error(location.at(index), "this is not one kind of reply", advice)
            turns.append(_turn(reply).after(reply.delay))
    if loading.problems:
        raise InvalidInput(*loading.problems)
    return turns


def _is_one_kind(reply: ReplySpec) -> bool:
    """Say whether the keys make up exactly one kind of reply."""
    keys = reply.model_fields_set - {"delay"}
    if reply.text is None and not any(
        (reply.tool, reply.calls, reply.status, reply.drop, reply.hang)
    ):
        return False
    if "arguments" in keys and not reply.tool:
        return False
    return any(keys <= group for group in _GO_TOGETHER)


def _turn(reply: ReplySpec) -> Turn:
    if reply.status:
        return http_error(reply.status, reply.body, reply.headers)
    if reply.drop:
        return drop()
    if reply.hang:
        return hang()
    made = [call(reply.tool, reply.arguments)] if reply.tool else []
    return calls(text(reply.text or ""), *made, *(call(c.tool, c.arguments) for c in reply.calls))
