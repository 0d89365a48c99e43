"""Make up the reply that a case expects."""

import json

from gate.schema.matchers.comparing import ABSENT, data_key, operator
from gate.suite.cases.expectations import called_name
from gate.testing import call, calls, text


def right_answer(step):
    """A reply that meets the step's first expectation."""
    way = step.alternatives[0]
    if way.calls:
        return calls(
            *(call(called_name(each), _sample(each.arguments or {})) for each in way.calls)
        )
    return text(" ".join(["Happy to help.", *(way.text.contains if way.text else ())]))


def _sample(expected):
    op = operator(expected)
    if op in ("$absent", "$optional"):
        return ABSENT
    if op in ("$any", "$unchanged"):
        return "r-1"
    if op == "$literal":
        return expected[op]
    if op == "$json":
        return json.dumps(_sample(expected[op]))
    if op:
        return _sample(expected[op][0] if op == "$one_of" else expected[op])
    if isinstance(expected, dict):
        samples = {data_key(key): _sample(item) for key, item in expected.items()}
        return {key: value for key, value in samples.items() if value is not ABSENT}
    if isinstance(expected, list):
        return [_sample(item) for item in expected]
    return expected
