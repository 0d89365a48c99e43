"""Measure the time and peak memory of `import chat` on a log whose conversations all differ.

Usage: python benchmarks/importing.py [MEGABYTES]. It exits with 1 if 200 MB or more were used.
"""

import json
import random
import resource
import string
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MOST_MEGABYTES = 200
TOOLS = [
    {
        "name": f"tool_{number}",
        "description": "Look something up in the shop's records, and say what was found. " * 6,
        "parameters": {"type": "object", "properties": {"query": {"type": "string"}}},
    }
    for number in range(12)
]


def conversation(chance: random.Random, words: list[str]) -> str:
    prompt = " ".join(chance.choices(words, k=20))
    call = {"name": chance.choice(TOOLS)["name"], "arguments": json.dumps({"query": prompt[:30]})}
    messages = [
        {"role": "system", "content": "You help the customers of a shop. " * 20},
        {"role": "user", "content": prompt},
        {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": call}]},
        {"role": "tool", "tool_call_id": "1", "content": " ".join(chance.choices(words, k=100))},
        {"role": "assistant", "content": "Here is what I found. " * 100},
    ]
    return json.dumps({"messages": messages, "tools": TOOLS}) + "\n"


def main(megabytes: int) -> int:
    chance = random.Random(0)
    words = ["".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(5000)]
    with tempfile.TemporaryDirectory() as folder:
        size = count = 0
        with Path(folder, "log.jsonl").open("w") as log:
            while size < megabytes * 2**20:
                size += log.write(conversation(chance, words))
                count += 1
        command = ["-m", "gate", "import", "chat", "log.jsonl", "--output", "cases.yaml"]
        started = time.perf_counter()
        subprocess.run([sys.executable, *command], cwd=folder, check=True)
        seconds = time.perf_counter() - started
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{megabytes:,} MB, {count:,} conversations: a peak of {peak:.0f} MB")
    print(f"{seconds:.0f} s, of which {usage.ru_utime + usage.ru_stime:.0f} s on the processor")
    return 0 if peak < MOST_MEGABYTES else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1024))
