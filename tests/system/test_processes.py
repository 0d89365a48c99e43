import sys
from contextlib import closing

import pytest

from gate.core.programs import Program
from gate.system.processes import Crashed, Programs

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork")


def function(folder, source):
    (folder / "agent.py").write_text(f"import os, sys, time\n{source}")
    return closing(Programs(Program(folder=folder, entry="agent:run")))


@pytest.mark.parametrize(
    ("ending", "status"),
    [("return 'from the fork'", 0), ("sys.exit(4)", 4), ("sys.exit()", 0), ("1 / 0", 1)],
)
def test_a_fork_never_answers_and_keeps_its_exit_status(tmp_path, ending, status):
    source = f"""
def run(request):
    pid = os.fork()
    if pid == 0:
        {ending}
    return [request["n"], os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])]
"""
    with function(tmp_path, source) as programs:
        assert [programs.call({"n": n}, 20) for n in range(3)] == [[n, status] for n in range(3)]


def test_a_fork_during_the_import_takes_no_request(tmp_path):
    source = "PID = os.getpid()\nif os.fork(): os.wait()\ndef run(_): return os.getpid() == PID"
    with function(tmp_path, source) as programs:
        assert programs.call({}, 20) is True


def test_an_answer_to_another_request_is_not_taken(tmp_path):
    source = """
def run(request):
    answers = 4  # the worker's copy of its stdout
    os.write(answers, b'{"id": 99, "result": "stray"}\\n')
    return request["n"]
"""
    with function(tmp_path, source) as programs:
        assert [programs.call({"n": n}, 20) for n in range(2)] == [0, 1]


def test_a_crash_is_no_hang_while_a_fork_holds_the_pipe(tmp_path):
    source = "def run(_):\n if os.fork(): os._exit(9)\n time.sleep(60)"
    with function(tmp_path, source) as programs, pytest.raises(Crashed, match="status 9"):
        programs.call({}, 20)
