"""Mark a starter case's prompt, so that it counts as a placeholder until it is reworded."""

from gate.core.chat import JsonObject
from gate.core.jsontext import digest
from gate.suite.model import Case

EXPLANATION = [
    "PLACEHOLDERS: these prompts repeat the tools' descriptions, so they test very little.",
    "Reword each as your users would write it, and make its arguments match.",
    "`placeholder` is a checksum of the prompt. `validate` counts the prompts that still match it.",
]


def mark(prompt: str) -> JsonObject:
    """Give the `metadata` of a case whose prompt is a placeholder."""
    return {"placeholder": _checksum(prompt)}


def is_placeholder(case: Case) -> bool:
    return case.metadata.get("placeholder") == _checksum(case.steps[0].user or "")


def _checksum(prompt: str) -> str:
    return digest(prompt.split())[:8]  # a formatter may wrap the lines anew
