import pytest

from gate.core.baseline import BaselineTarget
from gate.core.judgement import TargetResult
from gate.core.limits import Rules
from gate.core.run import Run
from gate.core.snapshot import Snapshot
from gate.verdict.baseline.snapshots import tool_owners, with_moves_followed
from gate.verdict.judge import judge
from support import FIND, INTEGER, REFUND, tool

RETYPED = tool("find", {"id": INTEGER}, ["id"])
IN_A = {"find@a": FIND, "refund@a": REFUND}
NEW_TYPE = "`find.id` was string, and is now integer"


def setup(tools):
    return Snapshot(tools=tools).digested()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (IN_A, {"find@a": FIND}, ["`refund` was removed"]),
        ({"find@a": FIND}, IN_A, ["`refund` was added"]),
        ({"find@a": FIND}, {"get@a": FIND | {"name": "get"}}, ["`find` was renamed to `get`"]),
        (IN_A, {"find@b": FIND, "refund@b": REFUND}, []),
        (IN_A, {"find@a": FIND, "refund@b": REFUND}, []),
        (IN_A, {"find@b": RETYPED, "refund@b": REFUND}, [NEW_TYPE]),
        (IN_A, {"find@b": FIND}, ["`refund` was removed"]),
        (IN_A, {"find": RETYPED}, [NEW_TYPE, "`refund` was removed"]),
        ({"find@a": FIND, "find@b": RETYPED}, {"find@c": RETYPED, "find@d": FIND}, []),
        ({"find": FIND, "refund@case": REFUND}, {"find": FIND}, []),
        ({"find": FIND}, {"find@case": FIND}, ["`find` was removed"]),
    ],
)
def test_the_tools_of_a_dataset_are_compared_wherever_they_stand(old, new, expected):
    baseline = BaselineTarget({}, setup(old), rules=Rules())
    target = TargetResult("bot", setup=setup(new), baseline=baseline)
    [target] = judge(Run(targets=[target])).targets
    assert [change.summary for change in target.tool_changes] == expected


def test_only_files_and_cases_own_tools():
    assert tool_owners(setup({"find": FIND, "find@a": FIND, "refund@b": REFUND})) == {"a", "b"}


@pytest.mark.parametrize(
    ("old", "new", "followed"),
    [
        (IN_A, IN_A, IN_A),
        (IN_A, {"find@b": RETYPED}, {"find@b": FIND, "refund@b": REFUND}),
        (IN_A, {"find@b": FIND, "other@a": FIND}, {"find@b": FIND, "refund@a": REFUND}),
        ({"find": FIND}, {"find@a": FIND}, {"find": FIND}),
        ({"find@a": FIND}, {"find@b": RETYPED, "find@c": FIND}, {"find@c": FIND}),
        ({"find@a": FIND}, {"find@b": RETYPED, "find@c": RETYPED}, {"find@b": FIND}),
        (
            IN_A | {"refund@b": FIND},
            {"find@b": FIND, "refund@b": FIND},
            {"find@b": FIND, "refund@a": REFUND, "refund@b": FIND},
        ),
    ],
)
def test_a_moved_tool_keeps_its_old_definition_and_digest(old, new, followed):
    assert with_moves_followed(setup(old), setup(new)) == setup(followed)
