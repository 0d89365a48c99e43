"""Turn a case into what an application is started with, and what it is then given."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from gate.core.chat import JsonObject, Message, Request
from gate.core.jsontext import digest
from gate.core.programs import App
from gate.protocols.codec import codec_of
from gate.protocols.stable import without_volatile
from gate.protocols.vendors import Vendor
from gate.suite.config.programs import slots_of
from gate.suite.model import Case
from gate.suite.variables import fill, fill_text
from gate.system.applications import Input, Launch


@dataclass(frozen=True, slots=True)
class Opening:
    """A case up to its last user message, which is what the application is asked."""

    prompt: str
    history: tuple[Message, ...]
    variables: JsonObject
    forbid: tuple[str, ...] = ()  # tools that it must not get a call to, even by forcing one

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

    def is_quoted_in(self, request: Request) -> bool:
        texts = (request.system, *(message.text for message in request.messages))
        return any(self.prompt.strip() in text for text in texts)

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
        arguments = {"prompt": self.prompt, "history": values["history"], "vars": self.variables}
        return Input(stdin, arguments, fill(app.body, values))

    def _values(self, model_url: str) -> JsonObject:
        history = codec_of("openai-chat").write_request(Request("", self.history), Vendor())
        own = {"prompt": self.prompt, "history": history["messages"], "model_url": model_url}
        return self.variables | own


def forbidden_to_force(case: Case) -> tuple[str, ...]:
    """A bare `*` would also catch the forced tool that merely shapes a classifier's answer."""
    return tuple(glob for glob in case.forbid if glob != "*")
