import signal
import socket
import subprocess
import sys
import threading

import pytest

from gate.system.child import Child, Finished
from gate.system.network import MAX_REPLY


def start(folder, source, **variables):
    return Child([sys.executable, "-Sc", f"import os, sys, time\n{source}"], folder, variables)


def test_a_command_gives_its_stdout_status_and_output(tmp_path):
    source = "print(os.environ['WORD'], input(), end=''); sys.exit('sorry')"
    child = start(tmp_path, source, WORD="hello")
    child.send(b"you\n", last=True)
    assert child.finish(20) == Finished(1, b"hello you", is_cut=False)
    assert child.output() == "hello you\nsorry"


def test_another_thread_can_end_it(tmp_path):
    child = start(tmp_path, "time.sleep(60)")
    assert child.wait(0) is None
    threading.Thread(target=child.end).start()
    assert child.wait(20) not in (None, 0)


def test_a_program_that_nobody_reads_is_not_blocked(tmp_path):
    child = start(tmp_path, f"print('x' * {MAX_REPLY + 200_000}); print('the end')")
    assert child.wait(20) == 0
    finished = child.finish(0)
    assert finished.is_cut and len(finished.stdout) == MAX_REPLY
    assert child.output() == "the end"


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the size of files")
def test_a_flood_on_stderr_fills_no_disk(tmp_path):
    source = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
print("x" * 5_000_000, "the end", sep="\\n", file=sys.stderr)
"""
    child = start(tmp_path, source)
    assert child.finish(20).status == 0
    assert child.output() == "the end"


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_program_and_its_daemon_end_when_the_gate_is_killed(tmp_path, name):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        program = f"""
import os, socket
if os.fork() == 0:
    os.setsid()
socket.create_connection({listener.getsockname()}).recv(1)
"""
        gate = f"""
import sys
from gate.system.child import Child
Child([sys.executable, "-Sc", {program!r}], ".", {{}}).wait()
"""
        listener.settimeout(20)
        with subprocess.Popen([sys.executable, "-c", gate], cwd=tmp_path) as process:
            connections = [listener.accept()[0] for _ in range(2)]
            process.send_signal(getattr(signal, name))
        for connection in connections:
            with connection:
                connection.settimeout(20)
                assert connection.recv(1) == b""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no fork")
@pytest.mark.parametrize("closed", [0, 1, 2])
def test_a_daemon_is_ended_and_voids_nothing(tmp_path, closed):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        source = f"""
import socket
connection = socket.create_connection({listener.getsockname()})
detached, tell = os.pipe()
if os.fork() == 0:
    os.setsid()
    os.close({closed})
    os.write(tell, b".")
    connection.recv(1)
    os._exit(0)
os.read(detached, 1)
print("done")
"""
        assert start(tmp_path, source).finish(20) == Finished(0, b"done\n", is_cut=False)
        with listener.accept()[0] as connection:
            connection.settimeout(20)
            assert connection.recv(1) == b""
