"""Trials in which the calls that `run_tools` names really run, and their results go back."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import replace

from gate.core import jsontext
from gate.core.chat import Call, JsonObject, Message, Reply
from gate.core.errors import NoAnswer
from gate.core.kinds import FindingKind
from gate.core.programs import ToolServer
from gate.core.response import Response
from gate.core.run import TargetRun
from gate.core.trials import AppTrial, Finding, Trial
from gate.grading.calls import CheckedCall
from gate.grading.conversation import Conversation
from gate.storage.cache import Cache, CachedReply
from gate.suite.model import Case, OfferedTool, SuiteTarget, Toolbox
from gate.suite.tools.mcp import SHORTEST_SECRET, is_matched, is_read_only, may_run, served_tools
from gate.system.mcp_client import McpClient, ServerFailed
from gate.targets.base import ModelTarget
from gate.targets.client import NOT_RUN, Ledger
from gate.targets.playing import Ask, PlainDialogue

_INVALID = Message("tool", "The arguments do not fit the tool's schema.", is_error=True)


class ServedTarget(ModelTarget):
    """What the trials of a target with `run_tools` share."""

    other_causes = "in what the tools return"

    def __init__(self, target: SuiteTarget, cache: Cache | None) -> None:
        self.name, self.cache = target.name, cache
        self.only_replays = bool(cache and cache.offline and not cache.no_key)
        self._run_tools = target.endpoint.run_tools
        # Today's tools decide what may run, even while blame offers their old definitions.
        self._served = served_tools(target)
        self._notes: set[str] = set()
        self._clients: set[McpClient] = set()
        self._is_closed = False

    def dialogue(self, case: Case, trial: Trial, ask: Ask, ledger: Ledger) -> "ServerDialogue":
        return ServerDialogue(self, PlainDialogue(case, trial, ask, ledger), trial, ledger)

    def described(self, run: TargetRun) -> TargetRun:
        return replace(run, notes=list(dict.fromkeys([*run.notes, *sorted(self._notes)])))

    def note(self, words: str) -> None:
        self._notes.add(words)

    def runnable(self, label: str) -> OfferedTool | None:
        """Return the tool as its server lists it today, if it may run."""
        served = self._served.get(label)
        if served is None or may_run(served, self._run_tools):
            return served
        if is_matched(served, self._run_tools):
            name = served.tool.name
            self.note(f"`{name}` did not run: it may write, so `run_tools` must name it in full.")
        return None

    def connect(self, server: ToolServer) -> McpClient:
        if self._is_closed:
            raise NoAnswer(NOT_RUN)
        client = McpClient(server)
        self._clients.add(client)
        return client

    def disconnect(self, client: McpClient) -> None:
        client.close()
        self._clients.discard(client)

    def close(self) -> None:
        """End the servers of the trials that an interrupt left behind."""
        self._is_closed = True
        for client in list(self._clients):
            client.kill()


class ServerDialogue:
    """Each trial has a session of its own, so that no trial sees what another left in it."""

    def __init__(
        self, target: ServedTarget, plain: PlainDialogue, trial: Trial, ledger: Ledger
    ) -> None:
        self._target, self._plain, self._trial, self._ledger = target, plain, trial, ledger
        self._clients: dict[ToolServer, McpClient] = {}
        self._offered: Toolbox = {}  # in the last request
        self._made: list[tuple[str, str]] = []  # the name and arguments of each call that ran

    def next_reply(self, conversation: Conversation) -> Reply | None:
        """A reply with a finding ends the trial, so the calls that run here have drawn none."""
        for answer in [] if conversation.findings else _latest_results(conversation.messages):
            if fault := self._run_for(answer, conversation):
                conversation.end_with([fault], was_called=True)
                break
        self._offered = conversation.case.tools
        return self._plain.next_reply(conversation)

    def _run_for(self, answer: Message, conversation: Conversation) -> Finding | None:
        """Run a call. An error is the server's fault if the baseline never got one."""
        call = answer.answers
        assert call
        is_needed = answer.is_filler and not conversation.done
        served = self._served(call, is_needed=is_needed)
        if served is None:
            return None
        try:
            result = self._result_of(call, served)
        except ServerFailed as why:
            if why.fault:
                return _fault(call, why.fault, str(why))
            raise NoAnswer(f"the MCP server gave no result for `{call.name}` ({why})") from None
        if is_needed:
            conversation.replace_result(call, result)
        if result is _INVALID:
            return None
        deed = f"worked:{call.name}"
        deeds = self._trial.app = self._trial.app or AppTrial()
        (deeds.omitted if result.is_error else deeds.did).append(deed)
        if result.is_error and deed in conversation.case.app_did:
            return _fault(call, "worked in the baseline, and now returns an error", result.text)
        return None

    def _served(self, call: Call, *, is_needed: bool) -> OfferedTool | None:
        """A call whose result no request will carry runs only to show a fault, and only to read."""
        offered = self._offered.get(call.name)
        served = self._target.runnable(offered.label) if offered else None
        if served is None or is_needed:
            return served
        if not is_read_only(served):
            self._target.note(
                f"`{call.name}` may write, so it ran only where a step needed its result."
            )
        return served if is_read_only(served) and not self._target.only_replays else None

    def close(self) -> None:
        for client in self._clients.values():
            self._target.disconnect(client)

    def _result_of(self, call: Call, served: OfferedTool) -> Message:
        assert served.server
        arguments = _valid_arguments(call, served)
        if arguments is None:
            self._target.note(f"A call to `{call.name}` did not run, as it broke the schema.")
            return _INVALID
        self._made.append((call.name, call.arguments))
        cache, key = self._target.cache, self._cache_key()
        if cache and self._target.only_replays:
            return _replayed(cache.get(key), call)
        result = self._run(call.name, arguments, served.server)
        message = as_message(call.name, result, served.server.secrets, self._target.note)
        # Only for --offline: an old result would hide a server that has changed.
        if cache and cache.admits(self._ledger.case, message.text):
            body = json.dumps([message.text, message.is_error]).encode()
            cache.put(key, CachedReply(Response(200, {}, body), seconds=0, rejected=False))
        return message

    def _run(self, tool: str, arguments: JsonObject, server: ToolServer) -> JsonObject:
        if server not in self._clients:
            self._clients[server] = self._target.connect(server)
        return self._clients[server].call_tool(tool, arguments)

    def _cache_key(self) -> str:
        parts = ["tool result", self._target.name, self._ledger.case, self._ledger.trial]
        return hashlib.sha256(json.dumps([*parts, self._made]).encode()).hexdigest()


def _fault(call: Call, what: str, detail: str) -> Finding:
    cause = f"`{call.name}` {what}"
    message = f"{cause}: {jsontext.clip(detail, 300)}"
    return Finding(FindingKind.TOOL_FAILED, message, tool=call.name, cause=cause)


def _latest_results(messages: list[Message]) -> list[Message]:
    """Give the scripted or made-up results of the last reply's calls."""
    replies = [index for index, message in enumerate(messages) if message.role == "assistant"]
    return [each for each in messages[max(replies, default=len(messages)) :] if each.answers]


def _valid_arguments(call: Call, served: OfferedTool) -> JsonObject | None:
    """Check the call again, since a case may grade only which tool was chosen."""
    try:
        arguments = jsontext.loads(call.arguments.strip() or "{}")
    except ValueError:
        return None
    if not isinstance(arguments, dict) or CheckedCall(call, served).flaws:
        return None
    return arguments


def _replayed(entry: CachedReply | None, call: Call) -> Message:
    if entry is None:
        raise NoAnswer(
            f"the result of `{call.name}` is not in the cache: run once without --offline"
        )
    text, is_error = json.loads(entry.response.content)
    return Message("tool", text, is_error=is_error)


MOST_CHARACTERS = 100_000  # about the 25,000 tokens that clients allow a result


def as_message(
    tool: str, result: JsonObject, secrets: Iterable[str], note: Callable[[str], None]
) -> Message:
    """`note` is told of whatever the model does not get."""
    texts = []
    for part in result.get("content", []):
        text = _text_of(part)
        if text is None:
            note(f"`{tool}` returned {part['type']} content, which the model got only by name.")
            media_type = part.get("resource", part).get("mimeType", "of an unknown type")
            text = f"[{part['type']} content, {media_type}, not shown]"
        texts.append(text)
    if not texts and "structuredContent" in result:
        texts.append(jsontext.dumps(result["structuredContent"]))
    whole = "\n".join(texts)
    for secret in secrets:
        if len(secret) >= SHORTEST_SECRET and secret in whole:
            note(f"A result of `{tool}` held the server's key, which was taken out.")
            whole = whole.replace(secret, "[secret]")
    if len(whole) > MOST_CHARACTERS:
        note(f"A result of `{tool}` was cut to {MOST_CHARACTERS:,} characters.")
        left_out = len(whole) - MOST_CHARACTERS
        whole = f"{whole[:MOST_CHARACTERS]}\n[cut: {left_out:,} more characters]"
    return Message("tool", whole, is_error=bool(result.get("isError")))


def _text_of(part: JsonObject) -> str | None:
    if part["type"] == "resource_link":
        return jsontext.dumps(part)
    text: str | None = part.get("resource", part).get("text")
    return text
