"""The same two jobs in the gate, DeepEval and promptfoo. Run it with only loopback reachable.

Usage: peers.py PYTHON_WITH_DEEPEVAL PROMPTFOO
"""

import json
import os
import sys
from pathlib import Path

from speed import EXAMPLE, endpoint, floor, gate, timed

QUIET = {
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "YES",
    "OPENAI_API_KEY": "unused",
}
TEMPERATURES = (0, 0, 0.3)
DEEPEVAL = """
import asyncio, json, sys
from deepeval.metrics import ToolCorrectnessMetric
from deepeval.test_case import LLMTestCase, ToolCall, ToolCallParams
from openai import AsyncOpenAI
url, cases, tools = sys.argv[1], int(sys.argv[2]), json.load(open(sys.argv[3]))
client, slots = AsyncOpenAI(base_url=url), asyncio.Semaphore(32)
# One for all trials: building it takes longer than a trial.
metric = ToolCorrectnessMetric(evaluation_params=[ToolCallParams.INPUT_PARAMETERS])
async def trial(n, temperature):
    messages = [{"role": "user", "content": f"Look up A-{n}"}]
    async with slots:
        reply = await client.chat.completions.create(
            model="m", messages=messages, tools=tools, temperature=temperature)
    made = [ToolCall(name=call.function.name, input_parameters=json.loads(call.function.arguments))
            for call in reply.choices[0].message.tool_calls]
    wanted = [ToolCall(name="find_order", input_parameters={"order_id": f"A-{n}"})]
    case = LLMTestCase(input=messages[0]["content"], actual_output="",
                       tools_called=made, expected_tools=wanted)
    assert await metric.a_measure(case, _show_indicator=False) == 1
async def main():
    await asyncio.gather(*(trial(n, t) for n in range(cases) for t in (0, 0, 0.3)))
asyncio.run(main())
"""


def promptfoo(program: str, url: str, cases: int) -> list[str]:
    tools = json.loads((EXAMPLE / "tools.json").read_text())
    settings = {"apiBaseUrl": url, "tools": [{"type": "function", "function": t} for t in tools]}
    check = (
        "output[0].function.name === 'find_order' && "
        "JSON.parse(output[0].function.arguments).order_id === context.vars.order"
    )
    config = {
        "prompts": ["Look up {{order}}"],
        "providers": [
            {"id": "openai:chat:m", "label": f"t{n}", "config": settings | {"temperature": heat}}
            for n, heat in enumerate(TEMPERATURES)
        ],
        "defaultTest": {"assert": [{"type": "javascript", "value": check}]},
        "tests": [{"vars": {"order": f"A-{n}"}} for n in range(cases)],
    }
    Path("promptfoo.json").write_text(json.dumps(config))
    return [program, "eval", "-c", "promptfoo.json", "-j", "32", "--no-cache"]


def main(port: str, python: str, program: str) -> None:
    os.environ.update(QUIET, PROMPTFOO_CONFIG_DIR=str(Path("promptfoo").resolve()))
    print("| Cases | Reply | Program | Wall | CPU | Memory |\n|--:|--:|:--|--:|--:|--:|")
    for cases, delay in (30, 0), (200, 200):
        url = f"http://127.0.0.1:{port}/{delay}"
        jobs = {
            "floor": floor(port, cases, 32, delay),
            "toolcall-gate": gate(port, cases, 32, delay),
            "DeepEval": [python, "-c", DEEPEVAL, url, str(cases), str(EXAMPLE / "tools.json")],
            "promptfoo": promptfoo(program, url, cases),
        }
        for name, words in jobs.items():
            wall, cpu, memory = timed(words, 5)
            print(
                f"| {cases} | {delay} ms | {name} | {wall:.2f} s | {cpu:.1f} s | {memory:.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    programs = list(map(os.path.abspath, sys.argv[1:]))
    if len(programs) != 2:
        sys.exit(__doc__)
    with endpoint() as port:
        main(port, *programs)
