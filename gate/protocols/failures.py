"""Decide what an error from an endpoint means: the model's fault, an outage, or our request."""

import re
import time
from collections.abc import Mapping

from gate.core import jsontext
from gate.core.chat import Json, Reply, Request
from gate.core.errors import AccessRefused, Malformed, ModelGone, NoAnswer
from gate.core.jsontext import clip, show
from gate.core.kinds import FindingKind
from gate.protocols.endpoint import Endpoint

_BAD_CALL = re.compile(
    r"tool_use_failed|error parsing tool call|Failed to parse (input|tool call)"
    r"|tool call validation failed|invalid sequence as part of ToolUse",
    re.IGNORECASE,
)
_FILTERED = re.compile(r'"(content_filter|content_policy_violation|ResponsibleAIPolicyViolation)"')
_OUT_OF_QUOTA = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)"
    r"|billing_error|credit balance is too low|specified API usage limits|PerDay|limit: 0\b"
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key not valid|invalid_api_key")
_NO_MODEL = re.compile(
    r"model_not_found|DeploymentNotFound|model identifier is invalid|(invalid|unknown) model"
    r"|not a valid model|model\b.{0,80}\b(not found|not exist)",
    re.IGNORECASE,
)
_RETIRED = re.compile(
    r"(?i)\bmodel\b[^.]{0,20}\S* (has been|is|was|has) "
    r"(deprecated|retired|decommissioned|shut down|no longer available|reached the end)"
)
# What an error inside a 200 would have been as a status.
_STATUS_OF_WORD = {
    "authentication": 401,
    "permission": 403,
    "not_found": 404,
    **dict.fromkeys(("invalid_request", "invalid_prompt", "validation", "context_length"), 400),
    **dict.fromkeys(("rate_limit", "throttling"), 429),
}


class Rejected(Malformed):
    """The endpoint refuses one setting of the request, and may answer without it."""

    def __init__(self, message: str, setting: str) -> None:
        super().__init__(message, message)
        self.setting = setting


class Adaptable(NoAnswer):
    """The endpoint refuses the request as it is worded, and may take it with an adaptation."""

    def __init__(self, message: str, adaptation: str) -> None:
        super().__init__(message)
        self.adaptation = adaptation


class Throttled(NoAnswer):
    """The endpoint asks for fewer requests."""


class ErrorInBody(Exception):
    """An error that came after HTTP 200."""

    def __init__(self, payload: Json) -> None:
        super().__init__()
        self.payload = payload

    @property
    def status(self) -> int:
        error = self.payload.get("error", self.payload) if isinstance(self.payload, dict) else None
        fields = error if isinstance(error, dict) else {}
        for value in (fields.get("code"), fields.get("status_code"), fields.get("status")):
            if re.fullmatch(r"[45]\d\d", str(value)):
                return int(str(value))
        words = f"{fields.get('code')} {fields.get('type')}".lower()
        return next((status for word, status in _STATUS_OF_WORD.items() if word in words), 500)


def raise_any_error(body: Json) -> None:
    body = body[0] if isinstance(body, list) and body else body
    if isinstance(body, dict) and (
        body.get("error") or "error" in (body.get("object"), body.get("type"))
    ):
        raise ErrorInBody(body)


def judge_error(
    status: int, headers: Mapping[str, str], text: str, request: Request, endpoint: Endpoint
) -> Reply:
    """A reply with a fault, if the model is to blame. Otherwise this raises `NoAnswer`."""
    text = text[:20_000]
    if endpoint.aws:  # AWS may quote them, and one that is clipped could no longer be masked
        for secret in endpoint.aws.secrets:
            text = text.replace(secret, "…")
    said = error_message(text)
    text += _upstream_error(text)
    quoted = f"HTTP {status}: {said}" if said else f"HTTP {status}"
    reply = Reply()
    if _BAD_CALL.search(text) and not ("tool call arguments" in text and _echoes_bad_json(request)):
        reply.fail(
            FindingKind.MALFORMED_CALL, f"the provider could not read the model's call: {said}"
        )
    elif status == 400 and _FILTERED.search(text):
        reply.fail(FindingKind.REFUSED, f"the provider's filter refused the request: {said}")
    if reply.fault:
        return reply

    wait = _wait(headers, text)
    if 300 <= status < 400:
        advice = "redirects are refused, so set `base_url` to the final address"
        raise NoAnswer(f"the endpoint redirects (HTTP {status}): {advice}", "stop")
    if _OUT_OF_QUOTA.search(text) or (status == 402 and wait is None):
        raise NoAnswer(f"the quota is used up ({quoted}): add credit, or raise the limit", "stop")
    if status == 407:
        raise NoAnswer(f"the proxy wants a login ({quoted}): put it in HTTPS_PROXY", "stop")
    if status == 401 or (status == 403 and "moderation" not in text) or _BAD_KEY.search(text):
        advice = "name a key's variable in `api_key_env`"
        if endpoint.key:
            advice = f"check the key in {endpoint.key_variable or 'the api-key input'}"
        elif endpoint.aws:
            advice = "check the AWS_* variables, and that their role may invoke this model"
        raise AccessRefused(f"the endpoint refused access ({quoted}): {advice}", "stop")
    if status in (400, 422):
        if "reasoning_effort" in text and "tool" in text and endpoint.protocol == "openai-chat":
            advice = "set `protocol: openai-responses`"
            raise NoAnswer(f"this model takes no tools here ({quoted}): {advice}", "stop")
        if request.temperature is not None and "temperature" in text.lower():
            raise Rejected(quoted, "temperature")
        if request.tool_choice != "auto" and re.search(r"(?i)tool_?choice|forc", text):
            raise Rejected(f"the model refuses this `tool_choice` ({quoted})", "tool_choice")
    is_gone = _NO_MODEL.search(text) or _RETIRED.search(text)
    if status in (404, 405, 410) or (status < 500 and status != 429 and is_gone):
        model = f"`{request.model}`" if request.model else "of that name"
        if _RETIRED.search(text):
            raise ModelGone(f"the model {model} is retired, so move to another. {quoted}", "stop")
        advice = "check `model`, and that `base_url` ends as the provider says, often in /v1"
        message = f"the endpoint has no model {model}, or no such path: {advice}"
        raise ModelGone(f"{message}. {quoted}", "stop")
    told = headers.get("x-should-retry")
    passing = (status in (402, 408, 409, 424, 429) or status >= 500) and not _BAD_CALL.search(text)
    if told == "true" or (passing and told != "false"):
        if status == 429:
            message = f"the rate limit was reached ({quoted}): lower --concurrency"
            raise Throttled(message, "retry", wait)
        raise NoAnswer(f"the endpoint failed ({quoted}): try again later", "retry", wait)
    message = f"the endpoint refused the request ({quoted}): check `params` and the tools"
    raise Malformed(message, quoted) if status in (400, 413, 422) else NoAnswer(message)


def error_message(text: str) -> str:
    """The sentence inside any provider's envelope, and that of a provider behind a gateway."""
    sentences = (_sentence_in(text), _sentence_in(_upstream_error(text)))
    return clip(": ".join(filter(None, sentences)), 300)


def complaint_in(text: str) -> str:
    """The error's message, and the parameter that it blames."""
    text = text[:20_000]
    blamed = re.findall(r'"param"\s*:\s*"([^"]{1,80})"', text + _upstream_error(text))
    return " ".join([error_message(text), *blamed])


def _upstream_error(text: str) -> str:
    """OpenRouter says only that a provider failed, and keeps that provider's answer apart."""
    try:
        raw = jsontext.loads(text)["error"]["metadata"]["raw"]
    except (ValueError, LookupError, TypeError):
        return ""
    return jsontext.as_text(raw) if raw else ""


def _sentence_in(text: str) -> str:
    try:
        value = jsontext.loads(text)
    except ValueError:
        title = re.search(r"(?is)<title>(.{0,200}?)</title>", text)
        value = title[1] if title else text
    while isinstance(value, dict | list) and value:
        keys = ("error", "message", "Message", "detail")
        inner = value if isinstance(value, list) else [value.get(key) for key in keys]
        value = next(filter(None, inner), None) or show(value)
    return " ".join(str(value or "").split())


def _echoes_bad_json(request: Request) -> bool:
    return any(
        '"arguments": ""' in jsontext.dumps(m.native.value) for m in request.messages if m.native
    )


def _wait(headers: Mapping[str, str], text: str) -> float | None:
    after = headers.get("retry-after", "")
    in_body = re.search(r'"retryDelay"\s*:\s*"([\d.]+)s"', text)
    delay = in_body[1] if in_body else None
    spellings = ((headers.get("retry-after-ms"), 1e-3), (after, 1), (delay, 1))
    for written, scale in spellings:
        if written and re.fullmatch(r"\d{1,12}(\.\d+)?", written.strip()):
            return float(written) * scale
    from email.utils import parsedate_to_datetime  # slow to import, and seldom needed

    try:
        return max(0.0, parsedate_to_datetime(after).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
