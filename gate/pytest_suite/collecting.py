"""Give pytest a test for each case and one for the verdict. They report, and send nothing."""

from collections.abc import Callable, Generator, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from gate.pytest_suite.plan import VERDICT, Ending, Plan, Status

MARKER = "toolcall_gate"
_NOT_RUN = Ending(Status.ERROR, "the suite was not run for this test, or not on this machine")


class Collecting:
    """The hooks of a process that collects tests."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    @cached_property
    def _endings(self) -> dict[str, Ending]:
        return self.plan.read_endings()

    def ending_of(self, node_id: str) -> Callable[[], Ending]:
        """Give a function to call once the suite has run."""
        return lambda: self._endings.get(node_id, _NOT_RUN)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> "SuiteFile | None":
        config_file = Path(self.plan.config_file)
        if file_path.name == config_file.name and file_path.resolve() == config_file.resolve():
            return self._suite_file(file_path, parent)
        return None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        """Add the suite if the paths missed it, as `testpaths` does, before `-k` selects."""
        arguments = session.config.args
        only_node_ids = bool(arguments) and all("::" in argument for argument in arguments)
        if not only_node_ids and not any(isinstance(item, GateTest) for item in items):
            items += session.genitems(self._suite_file(Path(self.plan.config_file), session))
        return (yield)

    def _suite_file(self, path: Path, parent: pytest.Collector) -> "SuiteFile":
        return SuiteFile.from_parent(parent, path=path, nodeid=self.plan.node_id, collecting=self)


class SuiteFile(pytest.File):
    def __init__(self, *, collecting: Collecting, **more: Any) -> None:
        super().__init__(**more)
        self._collecting = collecting
        self.add_marker(MARKER)

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        plan = self._collecting.plan
        for group in dict.fromkeys(case.group for case in plan.cases):
            yield TargetCases.from_parent(self, name=group, collecting=self._collecting)
        ending = self._collecting.ending_of(plan.verdict_id)
        yield GateTest.from_parent(self, name=VERDICT, ending=ending, file=self.path, line=1)


class TargetCases(pytest.Collector):
    def __init__(self, *, collecting: Collecting, **more: Any) -> None:
        super().__init__(**more)
        self._collecting = collecting

    def collect(self) -> Iterator[pytest.Item]:
        plan = self._collecting.plan
        for case in plan.cases:
            if case.group != self.name:
                continue
            ending = self._collecting.ending_of(plan.id_of(case))
            test = GateTest.from_parent(
                self, name=case.name, ending=ending, file=Path(case.file), line=case.line
            )
            if case.skip:
                test.add_marker(pytest.mark.skip(reason=case.skip))
            yield test


class GateTest(pytest.Item):
    def __init__(self, *, ending: Callable[[], Ending], file: Path, line: int, **more: Any) -> None:
        super().__init__(**more)
        self._ending, self._file, self._line = ending, file, line

    def setup(self) -> None:
        if self.config.getoption("setuponly", False):  # the suite has not run
            return
        ending = self._ending()
        if ending.status == Status.ERROR:  # pytest calls it an error only if it comes in the setup
            pytest.fail(ending.message, pytrace=False)

    def runtest(self) -> None:
        ending = self._ending()
        if ending.status == Status.SKIPPED:
            pytest.skip(ending.message)
        if ending.status == Status.XFAILED:
            pytest.xfail(ending.message)  # under --runxfail this returns
        if ending.status != Status.PASSED:
            pytest.fail(ending.message, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self._file, max(self._line - 1, 0), f"toolcall-gate: {self.name}"
