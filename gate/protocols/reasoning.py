"""Reasoning that a model writes into its text, between its chat template's tags."""

import re

from gate.core.chat import Reply

_CLOSING_TAGS = {
    **{f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought", "reasoning")},
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|channel>thought\n": "<channel|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
}
_ANY_TAG = "|".join(map(re.escape, _CLOSING_TAGS))
_TAG = re.compile(rf"\s*({_ANY_TAG})")
_TAG_OR_FENCE = re.compile(rf"(?m)^[ \t]*(?:({_ANY_TAG})|```)")


def move_inline_reasoning(reply: Reply) -> None:
    """Take reasoning in tags out of the text, so that it is not graded as the answer."""
    text = reply.text
    # A chat template may open the tag in the prompt, so that the reply only closes it.
    thought, closing, rest = text.partition("</think>")
    is_quoted = thought.endswith("`") and rest.startswith("`")
    if closing and "<think>" not in thought and not is_quoted:
        reply.reasoning += thought
        text = rest.lstrip()
    said, thoughts, position = [], [], 0
    while tag := _next_tag(text, position):
        said.append(text[position : tag.start()])
        rest_of_it = rf"(?s)(.*?)(?:{re.escape(_CLOSING_TAGS[tag[1]])}|\Z)\s*"
        found = re.compile(rest_of_it).match(text, tag.end())
        assert found is not None
        thoughts.append(found[1])
        position = found.end()
    reply.reasoning += "".join(thoughts)
    reply.text = "".join(said) + text[position:]


def _next_tag(text: str, position: int) -> re.Match[str] | None:
    """Find an opening tag at `position` or at the start of a line, but not in a block of code."""
    if tag := _TAG.match(text, position):
        return tag
    in_code = False
    for found in _TAG_OR_FENCE.finditer(text, position):
        if not found[1]:
            in_code = not in_code
        elif not in_code:
            return found
    return None
