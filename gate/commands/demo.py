"""Stage the example app against a scripted model, and make a careless edit to it."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from gate.commands.options import Options
from gate.system import disk
from gate.testing import Received, ScriptedModel, Turn, call, text

EXAMPLE = Path(__file__).parent.parent / "example"
APP_FILE = "support.py"
# The old and new wording of each edited line. Only the third edit does harm.
EDITS = (
    ("Answer in a friendly tone.", "Be friendly and brief."),
    (
        "Find where a parcel is and when it will arrive.",
        "Say where a parcel is and when it is due.",
    ),
    ("Give the amount in cents.", "Give the amount as a whole number."),
    ("The money goes back to the card that paid.", "The money returns to the original card."),
)
# This one changes nothing that the model sees: a result goes back with no id to link it.
LOOP_EDIT = ('"tool_call_id": call["id"], "content": result', '"content": result')


@contextmanager
def staged(out: Path) -> Iterator[Options]:
    """Work in a copy of the example app, and leave the whole example in `out` afterwards."""
    with TemporaryDirectory() as folder, ScriptedModel(reply_to) as model:
        _copy(EXAMPLE / "app", Path(folder))
        variables = {"LLM_BASE_URL": model.url, "LLM_MODEL": "scripted", "no_proxy": "127.0.0.1"}
        with chdir(folder), patch.dict(os.environ, variables):
            yield Options(out=str(out), blame=True)
    _copy(EXAMPLE, out / "example")


def edit_app(edits: Iterable[tuple[str, str]]) -> None:
    """Make these edits to the example app, in place of any earlier ones."""
    source = (EXAMPLE / "app" / APP_FILE).read_text("utf-8")
    for old, new in edits:
        source = source.replace(old, new)
    Path(APP_FILE).write_text(source, "utf-8")


def _copy(source: Path, destination: Path) -> None:
    for path in source.rglob("*"):
        # An installer compiles the app's source, and leaves the result beside it.
        if not path.is_file() or path.suffix == ".pyc":
            continue
        copy = destination / path.relative_to(source)
        # The user may have begun to edit the last demo's copy.
        if not copy.exists():
            disk.write_file(copy, [path.read_text("utf-8")])


def reply_to(request: Received) -> Turn:
    """Choose a tool by the customer's words, and a refund's unit by what the app tells it."""
    if request.results:
        return text(request.results[-1])
    words = request.prompt.lower()
    order = re.search(r"\b[A-Z]-\d+\b", request.prompt)
    if not order:
        return text("Happy to help. What is your order number?")
    if re.search(r"\b(refund|back)\b", words):
        return _refund(request, order[0])
    if re.search(r"\b(parcel|track|arrive)\b", words):
        return call("track_parcel", {"order_id": order[0]})
    return call("find_order", {"order_id": order[0]})


def _refund(request: Received, order: str) -> Turn:
    price = re.search(r"\$(\d{1,9}(?:\.\d\d)?)", request.prompt)
    if not price:
        return text("How much should I refund?")
    amount = float(price[1])
    if re.search(r"\bcents\b", request.text):
        amount *= 100
    return call("refund", {"order_id": order, "amount": round(amount)})
