"""Turn a case into what an application is started with, and what it is then given."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import quote

from gate.core.chat import JsonObject, Message, Request
from gate.core.jsontext import as_text, digest
from gate.core.programs import App
from gate.protocols.codec import codec_of
from gate.protocols.stable import without_volatile
from gate.protocols.vendors import Vendor
from gate.suite.config.programs import slots_of
from gate.suite.model import Case
from gate.suite.variables import fill, fill_text
from gate.system.applications import Input, Launch, WebCall

_SHORTEST_TELLING = 16  # a shorter prompt may stand inside another text by chance


def new_session() -> str:
    return str(uuid.uuid4())


@dataclass(frozen=True, slots=True)
class Opening:
    """A case up to its last user message, which is what the application is asked."""

    prompt: str
    history: tuple[Message, ...]
    variables: JsonObject
    forbid: tuple[str, ...] = ()  # tools that it must not get a call to, even by forcing one
    scripted: int | None = None  # how much of the history the case wrote, if not all of it
    session: str = field(default_factory=new_session, compare=False)

    @classmethod
    def of(cls, case: Case) -> "Opening":
        opening = cls("", (), case.variables, forbidden_to_force(case))
        if case.steps[0].user is not None:
            return replace(opening, prompt=case.steps[0].user, history=case.history)
        spoken = [n for n, message in enumerate(case.history) if message.role == "user"]
        if not spoken:
            return opening
        last = spoken[-1]
        return replace(opening, prompt=case.history[last].text, history=case.history[:last])

    @property
    def length(self) -> int:
        """How many of the conversation's messages it stands for."""
        return len(self.history) + 1

    @property
    def first_turn(self) -> "Opening":
        if self.scripted is None:
            return self
        return replace(
            self, prompt=self.history[self.scripted].text, history=self.history[: self.scripted]
        )

    def followed_by(self, said: Sequence[Message]) -> "Opening":
        """Give the opening for the conversation's last message, which is the user's."""
        scripted = len(self.history) if self.scripted is None else self.scripted
        return replace(self, prompt=said[-1].text, history=tuple(said[:-1]), scripted=scripted)

    def is_quoted_in(self, request: Request) -> bool:
        return any(self.prompt.strip() in text for text in request.texts)

    def mentions_in(self, request: Request) -> int:
        if len(self.prompt) < _SHORTEST_TELLING:
            return request.texts.count(self.prompt)
        return sum(text.count(self.prompt) for text in request.texts)

    def has_history_in(self, request: Request) -> bool:
        earlier = [message.text for message in self.history if message.role == "user"]
        return all(replace(self, prompt=text).is_quoted_in(request) for text in earlier[-1:])

    def with_history(self, request: Request) -> Request:
        """Put the history before the message that holds the prompt, and after any examples."""
        users = [n for n, message in enumerate(request.messages) if message.role == "user"]
        holders = [n for n in users if self.prompt in request.messages[n].text]
        at = max(holders or users, default=len(request.messages))
        messages = (*request.messages[:at], *self.history, *request.messages[at:])
        return replace(request, messages=messages)

    def cache_slot(self, trial: int, app: App, later: Iterable[Message] = ()) -> int:
        """Give the number that keeps equal requests apart in the cache.

        Keys ignore volatile text, but a date that a case itself holds must still tell it apart.
        """
        said = [(m.text, [call.arguments for call in m.calls]) for m in (*self.history, *later)]
        own = [self.prompt, self.variables, *([text, *arguments] for text, arguments in said)]
        hidden = [each for each in own if without_volatile(each, app.volatile) != each]
        return int(digest([trial, hidden]), 16) if hidden else trial

    def launch(self, app: App) -> Launch:
        """Say what a process for this case needs, with `{{model_url}}` left as it is."""
        return self.launch_at(app, "{{model_url}}")

    def launch_at(self, app: App, model_url: str) -> Launch:
        values = self._values(model_url)
        return Launch(
            tuple(fill_text(word, values) for word in app.command or app.start),
            tuple((name, fill_text(value, values)) for name, value in app.env.items()),
        )

    def input(self, app: App, model_url: str) -> Input:
        values = self._values(model_url)
        # A command that has no slot for the prompt reads it, as a person would have typed it.
        stdin = "" if "prompt" in slots_of(app) else f"{self.prompt}\n"
        arguments = {name: values[name] for name in ("prompt", "history", "session")}
        in_url = {name: quote(as_text(value), "") for name, value in values.items()}
        before = app.before if self.scripted is None else []
        calls = [
            WebCall(each["method"], fill_text(each["url"], in_url), fill(each["body"], values))
            for each in (*before, {"method": "POST", "url": app.url, "body": app.body})
        ]
        headers = {name: fill_text(value, values) for name, value in app.headers.items()}
        return Input(stdin, arguments | {"vars": self.variables}, calls, headers)

    def _values(self, model_url: str) -> JsonObject:
        written = codec_of("openai-chat").write_request(Request("", self._as_given()), Vendor())
        own = {"prompt": self.prompt, "history": written["messages"], "model_url": model_url}
        return {"session": self.session} | self.variables | own

    def _as_given(self) -> tuple[Message, ...]:
        """Of a turn that the application has answered, its caller knows only that answer."""
        at = len(self.history) if self.scripted is None else self.scripted
        given, turn = list(self.history[:at]), list[Message]()
        for message in (*self.history[at:], Message("user")):
            if message.role == "user" and turn:
                is_answered = turn[-1].role == "assistant" and not turn[-1].calls
                given += [turn[0], Message("assistant", turn[-1].text)] if is_answered else turn
                turn = []
            turn.append(replace(message, native=None))
        return tuple(given)


def forbidden_to_force(case: Case) -> tuple[str, ...]:
    """A bare `*` would also catch the forced tool that merely shapes a classifier's answer."""
    return tuple(glob for glob in case.forbid if glob != "*")
