from importing_support import imported
from support import finds


def test_a_golden_gives_its_call(project):
    (case,) = imported(
        project,
        "deepeval",
        [{"input": "Find A", "expected_tools": [{"name": "find", "inputParameters": {"id": "A"}}]}],
    )[0]["cases"]
    assert (case["prompt"], case["expect"]) == ("Find A", finds("A"))
    assert project.cli("validate").code == 0
