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


def test_a_sheet_may_name_its_tools_and_an_empty_cell_says_nothing(project):
    sheet = "Input,Expected Tools,Expected Output\nA,find;refund,\nB,[],\nC,,Shipped\n,find,\n"
    dataset, output = imported(project, "deepeval", sheet, "in.csv")
    assert [case["expect"] for case in dataset["cases"]] == [
        {"calls": [{"tool": "find"}, {"tool": "refund"}]},
        {"no_call": True},
    ]
    assert "in.csv:4" in output and "skipped an entry" in output


def test_goldens_without_any_tools_become_rubrics(project):
    dataset, output = imported(project, "deepeval", [{"input": "A", "expected_output": "Yes"}])
    assert dataset["cases"][0]["expect"] == {"text": {"judge": "It says the same as: Yes"}}
    assert "expects text and no call" in output
