"""What pytest loads: the flag `--toolcall-gate`, and the fixture `scripted_model`.

Every run of pytest imports this module, so it imports the gate only when one of them is used.
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from gate.testing.model import Script, ScriptedModel

_MODELS = pytest.StashKey[list["ScriptedModel"]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("toolcall-gate")
    group.addoption(
        "--toolcall-gate",
        action="store_true",
        help="Run the gate's suite, with a test for each case and one for the verdict.",
    )
    group.addoption(
        "--toolcall-gate-config",
        metavar="FILE",
        help="With --toolcall-gate: the config. Default: toolcall-gate.yaml.",
    )
    group.addoption(
        "--toolcall-gate-flags",
        metavar="FLAGS",
        default="",
        help="With --toolcall-gate: flags of `toolcall-gate run`, as in ='--cache DIR'.",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("toolcall_gate"):
        from gate.pytest_suite import register

        register(config)


def pytest_report_header(config: pytest.Config) -> list[str]:
    has_settings = config.option.toolcall_gate_config or config.option.toolcall_gate_flags
    if has_settings and not config.option.toolcall_gate:
        return ["toolcall-gate: the suite does not run without --toolcall-gate"]
    return []


@pytest.fixture
def scripted_model(
    request: pytest.FixtureRequest,
) -> Iterator[Callable[["Script"], "ScriptedModel"]]:
    """Call it with a script. The test fails if the script runs out."""
    from gate.testing.model import ScriptedModel

    models = request.node.stash.setdefault(_MODELS, [])
    with ExitStack() as stack:

        def start(script: "Script") -> ScriptedModel:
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
