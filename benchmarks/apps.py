"""An application on the OpenAI SDK, beside a model target. Needs Linux and `openai`.

It fails unless a warm `entry` is within its start-up time plus 1.3 times the model's, and a
`command` within 1.15 times that of its starts alone, on all cores, plus the model's.
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from speed import GATE, endpoint, gate, timed

DELAY, REPEATS, TRIALS = 200, 3, 3
APP = """
import json, sys
from openai import OpenAI

client = OpenAI()
completions = client.chat.completions  # the SDK imports this part only when it is first named
TOOLS = [{"type": "function", "function": tool} for tool in json.load(open("tools.json"))]

def find_order(order_id):
    raise SystemExit("the real tool ran")

def answer(prompt):
    messages = [{"role": "user", "content": prompt}]
    while True:
        message = completions.create(model="m", messages=messages, tools=TOOLS).choices[0].message
        if not message.tool_calls:
            return message.content
        [call] = message.tool_calls
        result = json.dumps(find_order(**json.loads(call.function.arguments)))
        messages += [message, {"role": "tool", "tool_call_id": call.id, "content": result}]

if __name__ == "__main__":
    print(answer(sys.argv[1]))
"""
START = [sys.executable, "-c", "import os; os.environ['OPENAI_API_KEY'] = 'none'; import shop"]
WAYS = {
    "entry": {"entry": "shop:answer", "python": sys.executable},
    "command": {"command": [sys.executable, "shop.py", "{{prompt}}"]},
}
WAYS["entry, no stand-ins"] = WAYS["entry"] | {"stand_ins": False}
# The way, the cases, and how many trials run at once.
ROWS = (("entry", 30, 8), ("entry", 30, 32), ("entry, no stand-ins", 30, 32), ("command", 10, 8))


def app_run(port: str, way: str) -> list[str]:
    """Write the model target's config again with the application in its place."""
    Path("shop.py").write_text(APP)
    config = json.loads(Path("toolcall-gate.yaml").read_text())
    del config["tools"]
    config["targets"]["t"]["app"] = WAYS[way]
    Path("app.yaml").write_text(json.dumps(config))
    flags = ["--config", "app.yaml", "--baseline", "app-baseline.json"]
    Path("app-baseline.json").unlink(missing_ok=True)
    instant = ["--base-url", f"http://127.0.0.1:{port}/0", "--confirm", "0"]
    subprocess.run([*GATE, "baseline", *flags, *instant], stdout=subprocess.DEVNULL, check=True)
    return [*GATE, "run", *flags]


def allowed_for(way: str, cases: int, model: float, start: float) -> float:
    if way != "command":
        return start + 1.3 * model
    starts = cases * TRIALS + 3  # two greetings, and a look at one case
    return 1.15 * start * (3 + (starts - 3) / (os.cpu_count() or 1)) + model


def main(port: str) -> bool:
    columns = ("App", "Cases", "At once", "Model target", "App's start-up", "Allowed", "App target")
    print(f"| {' | '.join(columns)} |\n|" + "--:|" * len(columns))
    is_within = True
    for way, cases, workers in ROWS:
        commands = (gate(port, cases, workers, DELAY), START, app_run(port, way))
        # They take turns, so that a busy moment of the machine slows all three.
        rounds = [[timed(words, 1)[0] for words in commands] for _ in range(REPEATS)]
        model, start, app = map(statistics.median, zip(*rounds, strict=True))
        allowed = allowed_for(way, cases, model, start)
        cells = " | ".join(f"{seconds:.2f} s" for seconds in (model, start, allowed, app))
        print(f"| {way} | {cases} | {workers} | {cells} |", flush=True)
        is_within = is_within and app <= allowed
    return is_within


if __name__ == "__main__":
    with endpoint() as port:
        sys.exit(0 if main(port) else "the application took longer than is allowed")
