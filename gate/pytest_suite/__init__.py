"""Run the suite under `pytest --toolcall-gate`.

The main process lists the cases, runs the selected ones before any test starts, and writes what
each test is to report into a file. The tests only read that file, so xdist may put them anywhere.
"""

import pytest

from gate.pytest_suite.collecting import MARKER, Collecting
from gate.pytest_suite.plan import WORKER_INPUT, Plan


def register(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{MARKER}: a case of toolcall-gate, or its verdict")
    if hasattr(config, "workerinput"):
        plan = Plan.from_json(config.workerinput[WORKER_INPUT])
    elif config.option.help or config.option.markers:
        return
    else:
        from gate.pytest_suite.running import Running  # a worker never needs the gate itself

        running = Running(config)
        config.pluginmanager.register(running, "toolcall_gate_running")
        plan = running.plan
    config.pluginmanager.register(Collecting(plan), "toolcall_gate_collecting")
