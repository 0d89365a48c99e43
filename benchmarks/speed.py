"""The whole process against a loopback endpoint, beside bare http.client threads. Linux only.

Arguments name the rows to run. With none, all are run.
"""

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
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Row:
    cases: int
    delay: int  # milliseconds
    workers: int = 32
    large_tools: int = 0  # beside the example's own


ROWS = {
    "small": Row(30, 0),
    "typical": Row(200, 200),
    "long": Row(1000, 200),
    "wide": Row(1000, 200, workers=256),
    "instant": Row(1000, 0),
    "tools": Row(1000, 0, large_tools=150),
    "huge": Row(10_000, 0),
}


def large_tool(number: int) -> dict:
    """Make a tool of about 3 kB, with nested objects, lists and enums."""

    def field(name: str, **schema: object) -> dict:
        about = f"The {name} of record type {number}. Leave it out unless the user has given it."
        return {"description": about, **schema}

    texts = {f"text_{n}": field(f"text {n}", type="string", maxLength=200) for n in range(8)}
    address = {name: field(name, type="string") for name in ("street", "city", "zip", "country")}
    line = {"sku": field("SKU", type="string"), "count": field("count", type="integer", minimum=1)}
    properties = {
        **texts,
        "state": field("state", type="string", enum=[f"state_{n}" for n in range(12)]),
        "address": field("address", type="object", properties=address),
        "lines": field("lines", type="array", items={"type": "object", "properties": line}),
    }
    return {
        "name": f"update_record_{number}",
        "description": f"Update a record of type {number}, and give its new state. " * 10,
        "parameters": {"type": "object", "properties": properties, "required": ["state"]},
    }


def tools_file(large_tools: int) -> str:
    tools = json.loads((EXAMPLE / "tools.json").read_text())
    path = Path("tools.json").resolve()
    path.write_text(json.dumps(tools + [large_tool(n) for n in range(large_tools)]))
    return str(path)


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


def timed(words: list[str], repeats: int, status: int = 0) -> list[float]:
    """The medians of wall seconds, CPU seconds and peak megabytes."""
    runs = []
    for _ in range(repeats):
        started = time.monotonic()
        child = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, ending, used = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(ending)
        assert child.returncode == status, words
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


def floor(port: str, cases: int, workers: int, delay: int, large_tools: int = 0) -> list[str]:
    settings = (port, cases, workers, delay, tools_file(large_tools))
    return [sys.executable, "-c", FLOOR, *map(str, settings)]


def gate(port: str, cases: int, workers: int, delay: int, large_tools: int = 0) -> list[str]:
    case = "- id: c{0}\n  prompt: Look up A-{0}\n"
    case += "  expect: {{tool: find_order, arguments: {{order_id: A-{0}}}}}\n"
    Path("cases.yaml").write_text("".join(map(case.format, range(cases))))
    target = {"base_url": f"http://127.0.0.1:{port}/{delay}", "model": "m"}
    config = {
        "targets": {"t": target},
        "tools": tools_file(large_tools),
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


def diff() -> list[str]:
    """Every one of 150 large tools has an edit, and a third of them are renamed."""
    old = [large_tool(number) for number in range(150)]
    Path("old.json").write_text(json.dumps(old))
    for number, tool in enumerate(old):
        tool["parameters"]["properties"]["state"]["enum"].pop()
        if number % 3 == 0:
            tool["name"] = f"edit_record_{number}"
    Path("new.json").write_text(json.dumps(old))
    return [*GATE, "diff", "old.json", "new.json"]


def main(port: str, names: list[str]) -> None:
    print(f"`--help`: {timed([*GATE, '--help'], 11)[0]:.2f} s\n")
    print(f"`diff` on 150 large tools: {timed(diff(), 5, status=1)[0]:.2f} s\n")
    print("| Row | Cases | Reply | At once | Wall | Floor | Ratio | CPU a request | Memory |")
    print("|:--|" + "--:|" * 8)
    for name in names:
        row = ROWS[name]
        cases, delay, workers = row.cases, row.delay, row.workers
        is_long = row.large_tools or cases * (delay + 10) / workers > 3000
        repeats = 3 if is_long else 5
        wall, cpu, memory = timed(gate(port, cases, workers, delay, row.large_tools), repeats)
        least = timed(floor(port, cases, workers, delay, row.large_tools), repeats)[0]
        print(
            f"| {name} | {cases:,} | {delay} ms | {workers} | {wall:.2f} s | {least:.2f} s "
            f"| {wall / least:.2f} | {cpu / cases / 3 * 1000:.2f} ms | {memory:.0f} MB |",
            flush=True,
        )


if __name__ == "__main__" and sys.argv[1:] == ["serve"]:
    asyncio.run(serve())
elif __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(ROWS):
        sys.exit(f"the rows are: {', '.join(ROWS)}")
    with endpoint() as port:
        main(port, sys.argv[1:] or list(ROWS))
