"""Put a trial's calls, as a whole, to the judge."""

from gate.core import jsontext
from gate.core.chat import Message
from gate.core.errors import NoAnswer
from gate.core.trials import Finding
from gate.grading import findings
from gate.grading.calls import CheckedCall
from gate.schema.matchers.comparing import AskJudge


def judged_findings(
    rubric: str, messages: list[Message], calls: list[CheckedCall], judge: AskJudge | None
) -> list[Finding]:
    """The judge sees what the user said and what was called, and none of the model's own claims."""
    if judge is None:
        raise NoAnswer("there is no judge to grade the calls")
    said = [message.text for message in messages if message.role == "user"]
    made = [{"tool": call.name, "arguments": call.arguments} for call in calls]
    objection = judge(rubric, jsontext.dumps({"user_said": said, "tool_calls": made}))
    if not objection:
        return []
    return [findings.calls_mismatch(rubric, [call.name for call in calls], objection)]
