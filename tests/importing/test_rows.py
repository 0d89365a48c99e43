import pytest

from importing_support import imported
from support import finds


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        (
            "json",
            {
                "suite": "s",
                "rows": [{"Query": "Find A", "expectedTool": "find", "params": {"id": "A"}}],
            },
        ),
        ("csv", 'Query;Expected tool;Params\nFind A;find;{"id": "A"}'),
    ],
)
def test_a_row_gives_its_call(project, kind, content):
    (case,) = imported(project, kind, content, f"in.{kind}")[0]["cases"]
    assert (case["prompt"], case["expect"]) == ("Find A", finds("A"))
    assert project.cli("validate").code == 0
