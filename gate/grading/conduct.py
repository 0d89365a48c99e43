"""Grade what an application does between the model's replies, which no case spells out.

Healthy applications convert arguments, reformat results and rewrite answers. So most deeds are
required only of a case whose baseline shows them.
"""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum, auto

from gate.core import jsontext
from gate.core.chat import Call, Json, Message, Request
from gate.core.jsontext import clip, show
from gate.core.kinds import FindingKind
from gate.core.programs import Ending, EndingKind
from gate.core.trials import AppTrial, Finding
from gate.suite.model import ScriptedResult

_MOST_WORDS = 1500
_SHARE_KEPT = 0.9  # of a text's words; markup and list numbers may go
_JSON_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')
_PROVIDERS_OWN = re.compile(
    r'"(?:thought_?[sS]ignature|signature|encrypted_content|reasoning_content)": ?"([^"]{8,})"'
)


class Deed(StrEnum):
    ASKED_MODEL = auto()
    TOOK_HISTORY = auto()
    KEPT_PROMPT = auto()
    KEPT_SYSTEM = auto()
    RAN = auto()
    PASSED_ARGUMENTS = auto()
    PASSED_RESULT = auto()
    PASSED_REASONING = auto()
    ASKED_AGAIN = auto()
    ALLOWED_ANSWER = auto()
    PASSED_TEXT = auto()
    ENDED = auto()

    def of(self, tool: str = "") -> str:
        """Give the word by which a baseline remembers it."""
        return f"{self}:{tool}" if tool else str(self)


_LAPSES = {
    Deed.ASKED_MODEL: (FindingKind.MODEL_NOT_ASKED, "ended without asking the model"),
    Deed.TOOK_HISTORY: (FindingKind.CONTEXT_LOST, "left the earlier turns out of its request"),
    Deed.KEPT_PROMPT: (FindingKind.CONTEXT_LOST, "left the user's message out of a request"),
    Deed.KEPT_SYSTEM: (FindingKind.CONTEXT_LOST, "left its system prompt out of a later request"),
    Deed.RAN: (FindingKind.CALL_LOST, "did not run the model's call to {}"),
    Deed.PASSED_ARGUMENTS: (FindingKind.CALL_LOST, "changed the arguments of the call to {}"),
    Deed.PASSED_RESULT: (FindingKind.RESULT_LOST, "did not pass the result of {} on"),
    Deed.PASSED_REASONING: (FindingKind.CONTEXT_LOST, "did not send the model's reasoning back"),
    Deed.ASKED_AGAIN: (FindingKind.ANSWER_LOST, "did not go back to the model after {}"),
    Deed.ALLOWED_ANSWER: (FindingKind.NO_LIMIT, "goes on forcing calls, so no answer can come"),
    Deed.PASSED_TEXT: (FindingKind.ANSWER_LOST, "did not pass the model's answer on"),
}


@dataclass(eq=False, slots=True)
class HandedCall:
    """A call that the application has been given, and what has become of it."""

    call: Call
    result: ScriptedResult | None  # what its stand-in gives; None if the real tool runs
    must_wait: bool = False  # the case has `runs: false`
    runs: list[Json] = field(default_factory=list)  # the arguments that its stand-in got

    @property
    def arguments(self) -> Json:
        return _parsed(self.call.arguments)


class Conduct:
    """What an application has done in one trial. `habits` are the deeds in its baseline."""

    def __init__(self, habits: Collection[str]) -> None:
        self.habits = habits
        self.findings: list[Finding] = []
        self._deeds: dict[str, bool] = {}

    def record(self, trial: AppTrial) -> None:
        trial.did = sorted(deed for deed, is_done in self._deeds.items() if is_done)
        trial.omitted = sorted(deed for deed, is_done in self._deeds.items() if not is_done)

    def note(self, deed: Deed, is_done: bool, tool: str = "", instead: str | None = None) -> None:
        word = deed.of(tool)
        self._deeds[word] = self._deeds.get(word, True) and is_done
        if not is_done and word in self.habits and deed in _LAPSES:
            kind, lapse = _LAPSES[deed]
            detail = "" if instead is None else f": {show(instead, 200)}"
            self.blame(kind, f"{lapse.format(tool)}, unlike in the baseline", detail, tool)

    def blame(self, kind: FindingKind, fault: str, detail: str = "", tool: str = "") -> None:
        cause = f"the app {fault}"
        is_dangerous = kind in (FindingKind.RAN_AGAIN, FindingKind.REACHED_TOOL)
        finding = Finding(kind, cause + detail, tool=tool, cause=cause, dangerous=is_dangerous)
        if finding not in self.findings:
            self.findings.append(finding)

    def check_runs(self, handed: HandedCall) -> None:
        """Grade what has reached a stand-in. A retry after an error is the application's right."""
        name, runs = handed.call.name, handed.runs
        assert handed.result
        if handed.must_wait:
            if runs:
                fault = f"ran {name}, which the case marks `runs: false`"
                self.blame(FindingKind.REACHED_TOOL, fault, tool=name)
            return
        self.note(Deed.RAN, bool(runs), name)
        if len(runs) > 1 and not handed.result.is_error:
            detail = f" ({len(runs)} times)"
            self.blame(FindingKind.RAN_AGAIN, f"ran one call to {name} again", detail, name)
        if runs:
            is_intact = has_arguments(runs[0], handed.arguments)
            self.note(Deed.PASSED_ARGUMENTS, is_intact, name, jsontext.dumps(runs[0]))

    def check_return(self, handed: HandedCall, echo: Call | None, result: Message | None) -> None:
        """Grade a call and its result as a later request holds them. It holds one at least."""
        name = handed.call.name
        if result is None:
            fault = f"sent the call to {name} back without its result"
            self.blame(FindingKind.RESULT_LOST, fault, tool=name)
        elif echo and handed.arguments and not _parsed(echo.arguments):
            fault = f"sent the call to {name} back without its arguments"
            self.blame(FindingKind.CALL_LOST, fault, tool=name)
        elif handed.result and handed.runs:
            if not result.text.strip() and handed.result.text.strip() and not result.unread:
                self.blame(FindingKind.RESULT_LOST, f"sent an empty result for {name}", tool=name)
            else:
                is_kept = _holds(result.text, handed.result)
                self.note(Deed.PASSED_RESULT, is_kept, name, result.text)

    def check_mention(self, handed: HandedCall, said: str) -> None:
        """Grade a result that no request has held, which may stand in what else was said."""
        if handed.result and handed.runs:
            self.note(Deed.PASSED_RESULT, _holds(said, handed.result), handed.call.name)

    def check_reasoning(self, turn: Json, request: Request) -> None:
        """Some providers sign or encrypt a turn's reasoning, and want that back with its calls."""
        if tokens := _PROVIDERS_OWN.findall(jsontext.dumps(turn)):
            assert request.native
            sent = _plain_base64(jsontext.dumps(request.native.value))
            self.note(Deed.PASSED_REASONING, all(_plain_base64(each) in sent for each in tokens))

    def fail_on(self, ending: Ending) -> None:
        """Blame an ending that is a crash or a hang, or else one that came too early."""
        kind, cause = FindingKind.MODEL_NOT_ASKED, "the app ended without asking the model"
        message = cause if ending.kind is EndingKind.ANSWERED else f"the app {ending.reason}"
        if ending.kind is EndingKind.CRASHED:
            kind, cause = FindingKind.APP_CRASHED, "the app crashed"
        elif ending.kind is EndingKind.HUNG:
            kind, cause = FindingKind.APP_HUNG, message
        output = clip(ending.words, _MOST_WORDS) or ending.output
        self.findings.insert(0, Finding(kind, message, cause=cause, output=output))


def _plain_base64(text: str) -> str:
    return text.replace("-", "+").replace("_", "/")


def _parsed(text: str) -> Json:
    with suppress(ValueError):
        return jsontext.loads(text)
    return text.strip()


def _leaves(value: Json) -> Iterator[Json]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif isinstance(value, str) and isinstance(inner := _parsed(value), dict | list):
        yield from _leaves(inner)
    elif value is not None and not isinstance(value, bool):
        yield value


def _words(text: str) -> list[str]:
    """Give the words of a text, or of the values in it if it is JSON."""
    values = " ".join(map(str, _leaves(_parsed(text))))
    return re.findall(r"[^\W_]+", re.sub(r"\\[nrt]", " ", values).casefold())


def carries(outer: str, inner: str) -> bool:
    """Say whether one text holds what another says, however it is wrapped or laid out."""
    present, wanted = {*_words(outer), *re.findall(r"[^\W_]+", outer.casefold())}, _words(inner)
    return len([word for word in wanted if word in present]) >= _SHARE_KEPT * len(wanted)


def _holds(text: str, result: ScriptedResult) -> bool:
    """The made-up result's value is a word that an application may well send by itself."""
    return carries(text, result.text if result.is_written else result.text.strip("{}"))


def unwrapped(words: str, text: str) -> str:
    """Give an application's answer without the JSON around it, if it is known by its `text`."""
    if not text.strip() or (text.strip() in words and isinstance(_parsed(words), str)):
        return words
    strings = [each for each in map(_parsed, _JSON_STRING.findall(words)) if isinstance(each, str)]
    if holders := [each for each in strings if text.strip() in each]:
        return max(holders, key=len)
    spelt = 0  # by the tokens of a stream, in a form that we do not know
    for each in strings:
        spelt += len(each) if text.startswith(each, spelt) else 0
    return text if spelt == len(text) else words


def has_arguments(got: Json, sent: Json) -> bool:
    """Say whether a function got the model's arguments, but for defaults and coercions."""
    whole = [got, *got.values()] if isinstance(got, dict) else [got]  # one model may hold them all
    return any(is_intact(sent, each, _is_coerced) for each in whole)


def is_intact(sent: Json, got: Json, is_alike: Callable[[Json, Json], bool]) -> bool:
    """Say whether all that was sent is there, whatever a typed model adds or respells."""
    if isinstance(sent, dict) and isinstance(got, dict):
        return all(is_intact(value, got.get(key), is_alike) for key, value in sent.items())
    if isinstance(sent, list) and isinstance(got, list):
        pairs = zip(sent, got, strict=False)
        return len(sent) == len(got) and all(is_intact(a, b, is_alike) for a, b in pairs)
    with suppress(ValueError, TypeError):
        if datetime.fromisoformat(sent) == datetime.fromisoformat(got):
            return True
    return is_alike(sent, got)


def _is_coerced(sent: Json, got: Json) -> bool:
    with suppress(ValueError, TypeError, OverflowError):
        if float(sent) == float(got):
            return True
    spellings = {jsontext.as_text(each).strip().rstrip("/").casefold() for each in (sent, got)}
    return sent is None or len(spellings) == 1 or (isinstance(sent, str) and _parsed(sent) == got)
