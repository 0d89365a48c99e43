"""Raw Chat Completions streams, for a scripted model to send."""

import json

from gate.testing import http_error


def sse(*events):
    lines = (e if isinstance(e, str) else f"data: {json.dumps(e)}" for e in events)
    return http_error(200, "\n\n".join(lines) + "\n\n", {"content-type": "text/event-stream"})


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def tc(arguments="", name=None, index=0, **more):
    return delta(
        tool_calls=[{"index": index, "function": {"name": name, "arguments": arguments}, **more}]
    )
