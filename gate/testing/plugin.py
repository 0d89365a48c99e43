"""The pytest fixture `scripted_model`."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack

import pytest

from gate.testing.model import Script, ScriptedModel

_MODELS = pytest.StashKey[list[ScriptedModel]]()


@pytest.fixture
def scripted_model(request: pytest.FixtureRequest) -> Iterator[Callable[[Script], ScriptedModel]]:
    """Call it with a script. The test fails if the script runs out."""
    models = request.node.stash.setdefault(_MODELS, [])
    with ExitStack() as stack:

        def start(script: Script) -> ScriptedModel:
            model = stack.enter_context(ScriptedModel(script))
            models.append(model)
            return model

        yield start


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Check the scripts here, so that running out fails the test itself and not its teardown."""
    try:
        return (yield)
    finally:
        for model in item.stash.get(_MODELS, []):
            model.check()
