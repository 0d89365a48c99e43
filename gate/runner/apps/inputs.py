"""Turn a case into what an application is started with, and what it is then given."""

from dataclasses import dataclass

from gate.core.app import App
from gate.core.chat import JsonObject, Message, Request
from gate.protocols.codec import codec_of
from gate.protocols.vendors import Vendor
from gate.suite.apps import slots_of
from gate.suite.model import Case
from gate.suite.variables import fill, fill_text
from gate.system.applications import Input, Launch


@dataclass(frozen=True, slots=True)
class Opening:
    """A case up to its last user message, which is what the application is asked."""

    prompt: str
    history: tuple[Message, ...]
    variables: JsonObject

    @classmethod
    def of(cls, case: Case) -> "Opening":
        if case.steps[0].user is not None:
            return cls(case.steps[0].user, case.history, case.variables)
        spoken = [n for n, message in enumerate(case.history) if message.role == "user"]
        if not spoken:
            return cls("", (), case.variables)
        return cls(case.history[spoken[-1]].text, case.history[: spoken[-1]], case.variables)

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
