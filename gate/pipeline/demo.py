"""Stage the bundled example, with a scripted model that a careless edit can throw off."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from gate.core.chat import Json
from gate.core.matchers import ABSENT, data_key, operator
from gate.pipeline.options import Options
from gate.suite.config import read_config
from gate.suite.expectations import called_name
from gate.suite.load import build_suite
from gate.suite.model import Case, Step
from gate.system import disk
from gate.testing import Received, ScriptedModel, Turn, call, calls, text

EXAMPLE = Path(__file__).parent.parent / "example"
EDIT = "shorten the description of `refund`"
_LOST_WORDS = " The amount is a whole number, not text."


@contextmanager
def staged(out: Path) -> Iterator[Options]:
    """Work in a copy of the example, against a scripted model."""
    with TemporaryDirectory() as folder, ScriptedModel() as model:
        shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
        variables = {"LLM_BASE_URL": model.url, "LLM_MODEL": "scripted", "no_proxy": "127.0.0.1"}
        with chdir(folder), patch.dict(os.environ, variables):
            cases = build_suite(read_config()).targets[0].cases
            model.play(partial(_answer, {case.steps[0].user or "": case for case in cases}))
            yield Options(out=str(out))
    for path in filter(Path.is_file, EXAMPLE.rglob("*")):
        # The user may have begun to edit the last demo's copy.
        if not (copy := out / "example" / path.relative_to(EXAMPLE)).exists():
            disk.write_file(copy, [path.read_text("utf-8")])


def make_careless_edit() -> None:
    tools = Path("tools.json")
    tools.write_text(tools.read_text("utf-8").replace(_LOST_WORDS, ""), "utf-8")


def right_answer(step: Step) -> Turn:
    """A reply that meets the step's first expectation."""
    way = step.alternatives[0]
    if way.calls:
        return calls(
            *(call(called_name(each), _sample(each.arguments or {})) for each in way.calls)
        )
    return text(" ".join(["Happy to help.", *(way.text.contains if way.text else ())]))


def _answer(cases: dict[str, Case], request: Received) -> Turn:
    step = sum(message.role == "assistant" for message in request.messages)
    turn = right_answer(cases[request.prompt].steps[step])
    if _LOST_WORDS in request.text or [made.name for made in turn.calls] != ["refund"]:
        return turn
    arguments = json.loads(turn.calls[0].arguments)
    return call("refund", arguments | {"amount": str(arguments["amount"])})


def _sample(expected: Json) -> Json:
    op = operator(expected)
    if op in ("$absent", "$optional"):
        return ABSENT
    if op in ("$any", "$unchanged"):
        return "r-1"
    if op == "$literal":
        return expected[op]
    if op == "$json":
        return json.dumps(_sample(expected[op]))
    if op:
        return _sample(expected[op][0] if op == "$one_of" else expected[op])
    if isinstance(expected, dict):
        samples = {data_key(key): _sample(item) for key, item in expected.items()}
        return {key: value for key, value in samples.items() if value is not ABSENT}
    if isinstance(expected, list):
        return [_sample(item) for item in expected]
    return expected
