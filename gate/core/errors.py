"""The two ways in which the gate cannot judge: bad input, and no answer."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal


@dataclass(frozen=True, slots=True)
class Misfit:
    """Cases that expect of a tool what it does not offer."""

    tool: str
    cases: tuple[str, ...]
    complaint: str = ""  # about one argument; empty if the tool itself is not offered
    is_glob: bool = False


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that the user must fix in their files, flags or variables."""

    message: str
    help: str = ""
    file: str = ""
    line: int = 0
    excerpt: str = ""
    misfit: Misfit | None = None
    output: str = ""  # what an application printed as it failed

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def __str__(self) -> str:
        text = f"{self.place}: {self.message}" if self.file else self.message
        return f"{text} ({self.help})" if self.help else text


class InvalidInput(Exception):
    """The user's input is wrong (exit 2). It lists every problem, so all can be fixed at once."""

    def __init__(self, *problems: Problem) -> None:
        self.problems = sorted(dict.fromkeys(problems), key=lambda p: (p.file, p.line))
        super().__init__("\n".join(map(str, self.problems)))


# retry: may pass by itself. skip: this request only. stop: no request to this target can work.
Remedy = Literal["retry", "skip", "stop"]


class NoAnswer(Exception):
    """There is no reply to judge. Never a pass, and never held against the model."""

    def __init__(self, message: str, remedy: Remedy = "skip", wait: float | None = None) -> None:
        super().__init__(message)
        self.remedy: Remedy = remedy
        self.wait = wait


class AgentFailed(NoAnswer):
    """The user's own agent crashed, hung or answered nonsense. That is no outage."""


class Malformed(NoAnswer):
    """The endpoint refuses this very request, for the reason that `complaint` quotes."""

    def __init__(self, message: str, complaint: str) -> None:
        super().__init__(message)
        self.complaint = complaint


class ModelGone(NoAnswer):
    """The endpoint does not serve the model, or no longer does."""


class StartOver(Exception):
    """What a trial has shown so far is the gate's own doing, and will not happen again."""


class AccessRefused(NoAnswer):
    """The endpoint did not accept the key, or the lack of one."""


def nearest(word: str, known: Iterable[str]) -> str | None:
    """Return the known word that `word` is probably a misspelling of, if there is one."""
    close = get_close_matches(word.lower(), sorted(known), n=1, cutoff=0.6)
    return close[0] if close else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Suggest the nearest known word, or list the known words if none is near."""
    options = sorted(known)
    suggestion = nearest(word, options)
    if suggestion is not None:
        return f"did you mean `{suggestion}`?"
    if not options:
        return ""
    more = ", …" if len(options) > 24 else ""
    return f"known: {', '.join(options[:24])}{more}"
