"""Calls a user's function, in a process of its own: one line of JSON in, and one out.

It may run under another Python than the gate's, so it imports only the standard library.
"""

import asyncio
import dataclasses
import importlib
import inspect
import json
import os
import sys
import traceback
from functools import reduce
from typing import Any


def call_agent(function: Any, request: Any) -> Any:
    names = inspect.signature(function).parameters
    if "messages" not in names:
        return function(request)
    takes_all = any(each.kind is each.VAR_KEYWORD for each in names.values())
    return function(**{key: value for key, value in request.items() if takes_all or key in names})


def plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return value.model_dump() if hasattr(value, "model_dump") else str(value)


def serve(entry: str) -> None:
    # The function's own printing and reading must not touch our two pipes.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.path[0] = os.getcwd()
    module, _, name = entry.partition(":")
    function = reduce(getattr, name.split("."), importlib.import_module(module))
    loop = asyncio.new_event_loop()  # one for all calls, since async clients bind to theirs
    answers.write("{}\n")
    for line in requests:
        try:
            result = call_agent(function, json.loads(line))
            if inspect.isawaitable(result):
                result = loop.run_until_complete(result)
            answer = json.dumps({"result": result}, default=plain)
        except Exception as error:
            traceback.print_exc()
            answer = json.dumps({"raised": f"{type(error).__name__}: {error}"})
        answers.write(answer + "\n")


if __name__ == "__main__":
    serve(sys.argv[1])
