"""An application behind a warm `entry`, beside a model target. Needs Linux and `openai`.

It fails unless the application's run is within its start-up time plus 1.3 times the model's.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path

from speed import GATE, endpoint, gate, timed

CASES, DELAY, REPEATS = 30, 200, 3
AT_ONCE = (8, 32)
APP = """
import json
from openai import OpenAI

client = OpenAI()
completions = client.chat.completions  # the SDK imports this part only when it is first named
TOOLS = [{"type": "function", "function": tool} for tool in json.load(open("tools.json"))]

def answer(prompt):
    messages = [{"role": "user", "content": prompt}]
    return completions.create(model="m", messages=messages, tools=TOOLS).choices[0].message.content
"""
START = [sys.executable, "-c", "import os; os.environ['OPENAI_API_KEY'] = 'none'; import shop"]


def app_run(port: str) -> list[str]:
    """Write the model target's config again with the application in its place."""
    Path("shop.py").write_text(APP)
    config = json.loads(Path("toolcall-gate.yaml").read_text())
    del config["tools"]
    config["targets"]["t"]["app"] = {"entry": "shop:answer", "python": sys.executable}
    Path("app.yaml").write_text(json.dumps(config))
    flags = ["--config", "app.yaml", "--baseline", "app-baseline.json"]
    Path("app-baseline.json").unlink(missing_ok=True)
    instant = ["--base-url", f"http://127.0.0.1:{port}/0"]
    subprocess.run([*GATE, "baseline", *flags, *instant], stdout=subprocess.DEVNULL, check=True)
    return [*GATE, "run", *flags]


def main(port: str) -> bool:
    print("| At once | Model target | App's start-up | Allowed | App target |\n|" + "--:|" * 5)
    is_within = True
    for workers in AT_ONCE:
        commands = (gate(port, CASES, workers, DELAY), START, app_run(port))
        # They take turns, so that a busy moment of the machine slows all three.
        rounds = [[timed(words, 1)[0] for words in commands] for _ in range(REPEATS)]
        model, start, app = map(statistics.median, zip(*rounds, strict=True))
        allowed = start + 1.3 * model
        cells = " | ".join(f"{seconds:.2f} s" for seconds in (model, start, allowed, app))
        print(f"| {workers} | {cells} |", flush=True)
        is_within = is_within and app <= allowed
    return is_within


if __name__ == "__main__":
    with endpoint() as port:
        sys.exit(0 if main(port) else "the application took longer than is allowed")
