"""The whole process against a loopback endpoint, beside bare http.client threads. Linux only."""

import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

EXAMPLE = Path(__file__).parent.parent / "gate/example"
GATE = [str(Path(sys.executable).with_name("toolcall-gate"))]
FLOOR = """
import http.client, json, sys, threading
port, cases, workers, delay, tools = sys.argv[1:]
tools, todo = json.load(open(tools)), list(range(int(cases))) * 3
def work():
    connection = http.client.HTTPConnection("127.0.0.1", int(port))
    while True:
        try: n = todo.pop()
        except IndexError: return
        body = {"messages": [{"role": "user", "content": f"Look up A-{n}"}], "tools": tools}
        connection.request("POST", f"/{delay}/chat/completions", json.dumps(body).encode())
        json.load(connection.getresponse())
for _ in range(int(workers)): threading.Thread(target=work).start()
"""


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """The path's first part is the delay in milliseconds."""
    try:
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
            await asyncio.sleep(int(head.split(b"/")[1]) / 1000)
            order = json.dumps({"order_id": re.search(rb"Look up (A-\d+)", body)[1].decode()})
            call = {
                "id": "c",
                "type": "function",
                "function": {"name": "find_order", "arguments": order},
            }
            message = {"role": "assistant", "content": None, "tool_calls": [call]}
            choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
            usage = {"prompt_tokens": 400, "completion_tokens": 20, "total_tokens": 420}
            reply = json.dumps({"model": "m", "choices": [choice], "usage": usage}).encode()
            start = (
                b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"
            )
            writer.write(start % len(reply) + reply)
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def serve() -> None:
    server = await asyncio.start_server(answer, "127.0.0.1", 0, backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


def timed(words: list[str], repeats: int) -> list[float]:
    """The medians of wall seconds, CPU seconds and peak megabytes."""
    runs = []
    for _ in range(repeats):
        started = time.monotonic()
        child = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, child.returncode, used = os.wait4(child.pid, 0)
        assert child.returncode == 0, words
        runs.append(
            (time.monotonic() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
        )
    return [statistics.median(column) for column in zip(*runs, strict=True)]


@contextmanager
def endpoint() -> Iterator[str]:
    """Gives its port, with a scratch folder as the working one."""
    serving = [sys.executable, __file__, "serve"]
    with (
        subprocess.Popen(serving, stdout=subprocess.PIPE, text=True) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        os.chdir(folder)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def floor(port: str, cases: int, workers: int, delay: int) -> list[str]:
    settings = (port, cases, workers, delay, EXAMPLE / "tools.json")
    return [sys.executable, "-c", FLOOR, *map(str, settings)]


def gate(port: str, cases: int, workers: int, delay: int) -> list[str]:
    case = "- id: c{0}\n  prompt: Look up A-{0}\n"
    case += "  expect: {{tool: find_order, arguments: {{order_id: A-{0}}}}}\n"
    Path("cases.yaml").write_text("".join(map(case.format, range(cases))))
    target = {"base_url": f"http://127.0.0.1:{port}/{delay}", "model": "m"}
    config = {
        "targets": {"t": target},
        "tools": str(EXAMPLE / "tools.json"),
        "dataset": "cases.yaml",
    }
    Path("toolcall-gate.yaml").write_text(
        json.dumps(config | {"min_accuracy": 1, "concurrency": workers})
    )
    Path("toolcall-baseline.json").unlink(missing_ok=True)
    subprocess.run(
        [*GATE, "baseline", "--base-url", f"http://127.0.0.1:{port}/0"],
        capture_output=True,
        check=True,
    )
    return [*GATE, "run"]


def main(port: str) -> None:
    print(f"`--help`: {timed([*GATE, '--help'], 11)[0]:.2f} s\n")
    print(
        "| Cases | Reply | At once | Wall | Floor | Ratio | CPU a request | Memory |\n|"
        + "--:|" * 8
    )
    work = [
        (30, 0, 32),
        (200, 200, 32),
        (1000, 200, 32),
        (1000, 200, 256),
        (1000, 0, 32),
        (10_000, 0, 32),
    ]
    for cases, delay, workers in work:
        repeats = 3 if cases * (delay + 10) / workers > 3000 else 5
        wall, cpu, memory = timed(gate(port, cases, workers, delay), repeats)
        least = timed(floor(port, cases, workers, delay), repeats)[0]
        print(
            f"| {cases:,} | {delay} ms | {workers} | {wall:.2f} s | {least:.2f} s "
            f"| {wall / least:.2f} | {cpu / cases / 3 * 1000:.2f} ms | {memory:.0f} MB |",
            flush=True,
        )


if __name__ == "__main__" and sys.argv[1:] == ["serve"]:
    asyncio.run(serve())
elif __name__ == "__main__":
    with endpoint() as port:
        main(port)
