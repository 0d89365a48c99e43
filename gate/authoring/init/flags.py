"""Turn the flags of `init --app` into the `app` of a target."""

import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem

_OWN_PYTHON = ".venv/bin/python"
_USUAL_BODY = """--body '{"message": "{{prompt}}"}'"""


@dataclass(frozen=True, slots=True)
class AppFlags:
    app: str
    url: str | None = None
    body: str | None = None
    env: tuple[str, ...] = ()
    python: str | None = None
    timeout: int | None = None

    def as_config(self) -> JsonObject:
        app = self._way_to_start()
        if self.python and "entry" not in app:
            message = "--python is only for --app module:function"
            raise InvalidInput(Problem(message, "name the interpreter in the command itself"))
        if self.env:
            app["env"] = dict(map(_variable, self.env))
        return app

    def _way_to_start(self) -> JsonObject:
        if self.url and self.body:
            return {"start": _words(self.app), "url": self.url, "body": _json(self.body)}
        if self.url or self.body:
            advice = f"give both, as in --url /api/chat {_USUAL_BODY}"
            raise InvalidInput(Problem("a web app needs --url and --body", advice))
        if re.fullmatch(r"[\w.]+:[\w.]+", self.app):
            return {"entry": self.app, "python": self.python or _usual_python()}
        return {"command": _words(self.app)}


def _usual_python() -> str:
    """The gate's own interpreter may lack the app's packages, and in CI it always does."""
    if Path(_OWN_PYTHON).exists():
        return _OWN_PYTHON
    return "python" if shutil.which("python") else "python3"


def _words(command: str) -> list[str]:
    advice = 'write it as in --app "python -m support {{prompt}}", or as module:function'
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InvalidInput(Problem(f"--app cannot be read: {error}", advice)) from None
    if not words:
        raise InvalidInput(Problem("--app is empty", advice))
    if {"|", "&&", "||", ";", "<", ">"}.intersection(words) or re.match(r"\w+=", words[0]):
        advice = "set variables with --app-env NAME=VALUE, and put anything more in a script"
        raise InvalidInput(Problem("--app is one command, and no shell reads it", advice))
    return words


def _json(body: str) -> Json:
    try:
        return jsontext.loads(body)
    except ValueError as error:
        advice = f"write it as in {_USUAL_BODY}"
        raise InvalidInput(Problem(f"--body is not JSON: {error}", advice)) from None


def _variable(written: str) -> tuple[str, str]:
    name, equals, value = written.partition("=")
    if not equals or not re.fullmatch(r"[A-Za-z_]\w*", name):
        advice = "write it as in --app-env LLM_URL={{model_url}}"
        raise InvalidInput(Problem("--app-env takes NAME=VALUE", advice))
    return name, value
