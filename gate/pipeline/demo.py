"""Stage the example app against a scripted model, and make a careless edit to it."""

import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from gate.pipeline.demo_model import reply_to
from gate.pipeline.options import Options
from gate.system import disk
from gate.testing import ScriptedModel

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


@contextmanager
def staged(out: Path) -> Iterator[Options]:
    """Work in a copy of the example app, and leave the whole example in `out` afterwards."""
    with TemporaryDirectory() as folder, ScriptedModel(reply_to) as model:
        _copy(EXAMPLE / "app", Path(folder))
        variables = {"LLM_BASE_URL": model.url, "LLM_MODEL": "scripted", "no_proxy": "127.0.0.1"}
        with chdir(folder), patch.dict(os.environ, variables):
            yield Options(out=str(out), blame=True)
    _copy(EXAMPLE, out / "example")


def edit_app() -> None:
    """Reword the staged app's prompt and docstrings."""
    app = Path(APP_FILE)
    source = app.read_text("utf-8")
    for old, new in EDITS:
        source = source.replace(old, new)
    app.write_text(source, "utf-8")


def _copy(source: Path, destination: Path) -> None:
    for path in source.rglob("*"):
        # An installer compiles the app's source, and leaves the result beside it.
        if not path.is_file() or path.suffix == ".pyc":
            continue
        copy = destination / path.relative_to(source)
        # The user may have begun to edit the last demo's copy.
        if not copy.exists():
            disk.write_file(copy, [path.read_text("utf-8")])
