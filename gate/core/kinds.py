"""The closed sets of names that results store, and that users see in reports and docs."""

from enum import StrEnum, auto


class FindingKind(StrEnum):
    """What was wrong with a trial. Each is a heading in docs/findings.md."""

    # The reply cannot be graded as it stands.
    TRUNCATED = auto()
    REFUSED = auto()
    MALFORMED_CALL = auto()
    PROTOCOL_ERROR = auto()
    EMPTY_REPLY = auto()
    LEAKED_CALL = auto()
    TOO_MANY_CALLS = auto()

    # It makes the wrong calls.
    TEXT_ONLY = auto()
    UNKNOWN_TOOL = auto()
    WRONG_TOOL = auto()
    FORBIDDEN_CALL = auto()
    UNEXPECTED_CALL = auto()
    MISSING_CALL = auto()
    DUPLICATE_CALL = auto()
    WRONG_ORDER = auto()
    CALLS_MISMATCH = auto()

    # A call has the wrong arguments.
    INVALID_JSON = auto()
    MISSING_ARGUMENT = auto()
    NULL_ARGUMENT = auto()
    EMPTY_ARGUMENT = auto()
    EXTRA_ARGUMENT = auto()
    WRONG_TYPE = auto()
    INVALID_VALUE = auto()
    WRONG_VALUE = auto()

    # It says the wrong thing.
    TEXT_MISMATCH = auto()

    # An application did not get as far as the model, or failed afterwards.
    APP_CRASHED = auto()
    APP_HUNG = auto()
    MODEL_NOT_ASKED = auto()

    # In a drill, the agent let a fault through.
    REACHED_TOOL = auto()
    NOT_EXPLAINED = auto()
    CALL_LOST = auto()
    RESULT_LOST = auto()
    RAN_AGAIN = auto()
    NO_LIMIT = auto()
    LATE_RESULT = auto()
    AGENT_CRASHED = auto()
    AGENT_HUNG = auto()


class ChangeKind(StrEnum):
    """What a change to a tool does to its callers, from the worst to the mildest."""

    BREAKING = auto()  # a call that was valid no longer is, or a read became a write
    ADDITIVE = auto()
    WORDING = auto()


class Rule(StrEnum):
    """What a run can break. Each is a row in docs/verdict.md."""

    FORBIDDEN_CALL = auto()
    MANDATORY_CALL = auto()
    CRITICAL_CASE = auto()
    SCHEMA_CHANGE = auto()
    BREAKING_CHANGE = auto()
    MAX_TOKEN_GROWTH = auto()
    ACCURACY_DROP = auto()
    TOOL_SELECTION_DROP = auto()
    ARGUMENT_FIDELITY_DROP = auto()
    COMPLETENESS_DROP = auto()
    MAX_REGRESSIONS = auto()
    MIN_ACCURACY = auto()
    MAX_UNSTABLE = auto()
    PROBE = auto()
    DRILL = auto()
