"""The command line as a real process, with real signals and streams."""

import os
import signal
import socket
import subprocess
import sys

import pytest

from support import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and SIGHUP")


def start(project, line):
    return subprocess.Popen(
        ["sh", "-c", f'exec "$0" -m gate {line}', sys.executable],
        cwd=project.folder,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("run >/dev/full", 1, "warning: cannot write to stdout: No space left on device\n"),
        ("run >&- 2>&- <&-", 1, ""),
        ("--help >/dev/full 2>&1", 0, ""),
        ("no-such-command 2>/dev/full", 2, ""),
    ],
)
def test_a_stream_that_cannot_be_written_keeps_the_exit_code(project, line, code, said):
    project.setup(None, lambda _: "Only text", min_accuracy=1)
    with start(project, line) as gate:
        assert (gate.communicate(timeout=60)[1], gate.returncode) == (said, code)


def test_a_reader_that_leaves_gets_no_warning(project):
    with start(project, "--help") as gate:
        gate.stdout.close()
        assert (gate.stderr.read(), gate.wait(60)) == ("", 0)


@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM"])
def test_a_signal_ends_the_agents(project, name):
    if signal.getsignal(getattr(signal, name)) == signal.SIG_IGN:
        pytest.skip("the tests run under nohup")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        source = f"import socket; socket.create_connection({listener.getsockname()}).recv(1)"
        agent = {"protocol": "command", "command": [sys.executable, "-Sc", source]}
        project.setup(targets={"agent": agent}, temperatures=[0])
        listener.settimeout(60)
        with start(project, "run") as gate, listener.accept()[0] as connection:
            gate.send_signal(getattr(signal, name))
            connection.settimeout(20)
            assert (connection.recv(1), gate.wait(20)) == (b"", 3)
