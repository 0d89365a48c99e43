"""End a program with all that it started, even if the gate itself is killed.

Each program gets a mark in its environment, which its descendants inherit. Run as a script, this
file waits for the gate to end, and then ends whatever still has one of the gate's marks.
"""

import atexit
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache

_VARIABLE = f"TOOLCALL_GATE_{os.urandom(8).hex().upper()}"  # a gate that a gate starts has its own
_telling = threading.Lock()


class Family:
    """A program and all that it starts. The program must get `variables`, and its own session."""

    def __init__(self) -> None:
        self._mark = os.urandom(8).hex()
        self._leader = 0
        self.variables = {_VARIABLE: self._mark}
        self.led_by(0)

    def led_by(self, pid: int) -> None:
        """Note the program's id, by which it is found even if it drops its environment."""
        self._leader = pid
        _tell_watchdog(self._mark, pid)

    def end(self) -> None:
        _kill(_VARIABLE, self._mark, [self._leader] if self._leader else [])
        self.led_by(0)


def _kill(variable: str, mark: str | None, leaders: list[int]) -> None:
    """Kill the leaders' groups, whatever has the mark (None for any), and their descendants."""
    import psutil

    doomed = set()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            held = process.environ().get(variable)
            if (held and mark in (held, None)) or (pid in leaders and _leads_a_session(pid)):
                doomed |= {process, *process.children(recursive=True)}
    if sys.platform != "win32":
        for pid in leaders:
            with suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()


def _leads_a_session(pid: int) -> bool:
    """Once a program has exited, its id may be another process's."""
    return sys.platform != "win32" and os.getsid(pid) == pid


def _tell_watchdog(mark: str, leader: int) -> None:
    with _telling, suppress(OSError, ValueError):
        pipe = _watchdog().stdin
        assert pipe
        pipe.write(f"{mark} {leader}\n".encode())


@cache
def _watchdog() -> "subprocess.Popen[bytes]":
    process = subprocess.Popen(
        [sys.executable, "-P", __file__, _VARIABLE],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    atexit.register(_dismiss, process)
    return process


def _dismiss(watchdog: "subprocess.Popen[bytes]") -> None:
    with suppress(subprocess.TimeoutExpired):  # a fork of the gate may hold its pipe open
        watchdog.communicate(timeout=2)


def _watch(variable: str) -> None:
    leaders = {mark: int(pid) for mark, pid in map(str.split, sys.stdin)}
    _kill(variable, None, [pid for pid in leaders.values() if pid])


if __name__ == "__main__":
    _watch(sys.argv[1])
