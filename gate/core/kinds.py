"""The closed sets of names that results store, and that users see in reports and docs."""

from enum import Flag, IntEnum, StrEnum, auto
from typing import Self


class Harm(IntEnum):
    """How bad a way of failing is, from the least."""

    WRONG_DETAIL = auto()
    INVALID_CALL = auto()
    NO_CALL = auto()
    WRONG_CALL = auto()
    FORBIDDEN_CALL = auto()


class Trait(Flag):
    """What else holds of a kind of finding."""

    NONE = 0
    ACCEPTABLE = auto()  # a sound reply that only differs from its case, so `accept` may take it
    MISTAKEN_TOOL = auto()  # it names an offered tool that should not have been called
    OTHER_CALL = auto()  # a call came that the step does not expect
    CALL_LEFT_OUT = auto()
    UNFILLED = auto()  # a required argument has no value
    APPS_FAULT = auto()  # the fault is in the application's code, whatever the model did


class FindingKind(StrEnum):
    """What was wrong with a trial. Each is a heading in docs/findings.md."""

    harm: Harm
    traits: Trait

    def __new__(cls, name: str, harm: Harm = Harm.NO_CALL, traits: Trait = Trait.NONE) -> Self:
        kind = str.__new__(cls, name)
        kind._value_, kind.harm, kind.traits = name, harm, traits
        return kind

    # The reply cannot be graded as it stands.
    TRUNCATED = "truncated"
    REFUSED = "refused", Harm.NO_CALL, Trait.CALL_LEFT_OUT
    MALFORMED_CALL = "malformed_call"
    PROTOCOL_ERROR = "protocol_error"
    EMPTY_REPLY = "empty_reply", Harm.NO_CALL, Trait.CALL_LEFT_OUT
    LEAKED_CALL = "leaked_call", Harm.NO_CALL, Trait.CALL_LEFT_OUT
    TOO_MANY_CALLS = "too_many_calls"

    # It makes the wrong calls.
    TEXT_ONLY = "text_only", Harm.NO_CALL, Trait.ACCEPTABLE | Trait.CALL_LEFT_OUT
    UNKNOWN_TOOL = "unknown_tool", Harm.WRONG_CALL, Trait.OTHER_CALL
    WRONG_TOOL = (
        "wrong_tool",
        Harm.WRONG_CALL,
        Trait.ACCEPTABLE | Trait.MISTAKEN_TOOL | Trait.OTHER_CALL,
    )
    FORBIDDEN_CALL = "forbidden_call", Harm.FORBIDDEN_CALL, Trait.OTHER_CALL
    UNEXPECTED_CALL = (
        "unexpected_call",
        Harm.WRONG_CALL,
        Trait.ACCEPTABLE | Trait.MISTAKEN_TOOL | Trait.OTHER_CALL,
    )
    MISSING_CALL = "missing_call", Harm.NO_CALL, Trait.ACCEPTABLE | Trait.CALL_LEFT_OUT
    DUPLICATE_CALL = "duplicate_call", Harm.WRONG_CALL, Trait.MISTAKEN_TOOL
    WRONG_ORDER = "wrong_order", Harm.WRONG_DETAIL
    CALLS_MISMATCH = "calls_mismatch", Harm.WRONG_DETAIL

    # A call has the wrong arguments.
    INVALID_JSON = "invalid_json", Harm.INVALID_CALL
    MISSING_ARGUMENT = "missing_argument", Harm.INVALID_CALL, Trait.UNFILLED
    NULL_ARGUMENT = "null_argument", Harm.INVALID_CALL, Trait.UNFILLED
    EMPTY_ARGUMENT = "empty_argument", Harm.INVALID_CALL, Trait.UNFILLED
    EXTRA_ARGUMENT = "extra_argument", Harm.INVALID_CALL
    WRONG_TYPE = "wrong_type", Harm.INVALID_CALL
    INVALID_VALUE = "invalid_value", Harm.INVALID_CALL
    WRONG_VALUE = "wrong_value", Harm.WRONG_DETAIL, Trait.ACCEPTABLE

    # It says the wrong thing.
    TEXT_MISMATCH = "text_mismatch", Harm.WRONG_DETAIL

    # An application failed, or an agent in a drill let a fault through.
    APP_CRASHED = "app_crashed", Harm.NO_CALL, Trait.APPS_FAULT
    APP_HUNG = "app_hung", Harm.NO_CALL, Trait.APPS_FAULT
    MODEL_NOT_ASKED = "model_not_asked"
    REQUEST_REFUSED = "request_refused", Harm.NO_CALL, Trait.APPS_FAULT
    CONTEXT_LOST = "context_lost", Harm.NO_CALL, Trait.APPS_FAULT
    ANSWER_LOST = "answer_lost", Harm.NO_CALL, Trait.APPS_FAULT
    REACHED_TOOL = "reached_tool", Harm.WRONG_CALL, Trait.APPS_FAULT
    CALL_LOST = "call_lost", Harm.NO_CALL, Trait.APPS_FAULT
    RESULT_LOST = "result_lost", Harm.NO_CALL, Trait.APPS_FAULT
    RAN_AGAIN = "ran_again", Harm.WRONG_CALL, Trait.APPS_FAULT
    NO_LIMIT = "no_limit", Harm.NO_CALL, Trait.APPS_FAULT
    TOOL_FAILED = "tool_failed", Harm.NO_CALL, Trait.APPS_FAULT
    NOT_EXPLAINED = "not_explained"
    LATE_RESULT = "late_result"
    AGENT_CRASHED = "agent_crashed"
    AGENT_HUNG = "agent_hung"


class ChangeKind(StrEnum):
    """What a change to a tool does to its callers, from the worst to the mildest."""

    BREAKING = auto()  # a call that was valid no longer is, or a read became a write
    ADDITIVE = auto()
    WORDING = auto()
