"""Build cases and replies in memory, and grade them with no server."""

import json

from gate.core.chat import Call, Reply, Tool
from gate.core.trials import Trial
from gate.grading.conversation import Conversation
from gate.schema.shapes import compile_schema
from gate.suite.config.spec import TextSpec, ToolSettings
from gate.suite.formats.document import FLAGS
from gate.suite.model import Case, Expectation, ExpectedCall, OfferedTool, Step
from support import INTEGER, TEXT, obj


def offer(name, schema, **settings):
    tool = Tool(name, "", schema)
    return OfferedTool(tool, compile_schema(schema), ToolSettings(**settings), FLAGS, name)


def toolbox(*offered):
    return {each.tool.name: each for each in offered}


def array(items):
    return {"type": "array", "items": items}


REFUND_SCHEMA = obj({"id": TEXT, "amount": INTEGER, "note": TEXT}, ["id", "amount"])
TOOLS = toolbox(
    offer("find", obj({"id": TEXT}, ["id"])),
    offer("refund", REFUND_SCHEMA, effect="write"),
    offer("search", obj({"query": TEXT})),
)


def call(name, arguments, call_id=""):
    """Make a call. Arguments that are a string are sent as they are."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return Call(name, text, call_id)


def calls(*made):
    return Reply(calls=list(made))


def expect(*expected, text=None, **more):
    return Expectation(expected, text=TextSpec(**text) if text else None, **more)


def step(*alternatives, user=None):
    return Step(alternatives, user)


def finds(order, **more):
    return ExpectedCall("find", {"id": order}, **more)


A, B = call("find", {"id": "A"}, "a"), call("find", {"id": "B"}, "b")
PAY = call("refund", {"id": "A", "amount": 5}, "pay")
SEARCH = call("search", {"query": "orders"}, "search")
PAYS = ExpectedCall("refund", {"id": "A", "amount": 5})
NO_CALL = expect()


def converse(steps, *replies, tools=TOOLS, judge=None, **case):
    """Give `replies` to a conversation. `steps` is a list of steps, or one expectation."""
    if isinstance(steps, Expectation):
        steps = [step(steps, user="p")]
    conversation = Conversation(Case("c", tuple(steps), tools, **case), judge)
    for reply in replies:
        assert not conversation.done, conversation.findings
        conversation.take(reply)
    return conversation


def grade(steps, *replies, **more):
    """Return the record of a trial, which must end with the last of `replies`."""
    conversation = converse(steps, *replies, **more)
    assert conversation.done
    trial = Trial(0, True)
    conversation.record(trial)
    return trial


def kinds(trial):
    return [finding.kind for finding in trial.findings]


def messages(trial):
    return [finding.message for finding in trial.findings]


class RecordingJudge:
    """A judge that always gives the same answer, and keeps what it was asked."""

    def __init__(self, objection=None):
        self.objection, self.asked = objection, []

    def __call__(self, rubric, text):
        self.asked.append((rubric, text))
        return self.objection
