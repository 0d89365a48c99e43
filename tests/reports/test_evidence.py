from gate.testing import call


def test_a_diff_never_shows_one_call_as_both_expected_and_wrong(project):
    ran = project.once({"expect": {"tool": "find", "arguments": {}}}, call("find", {}))
    assert "+ find()\n! id: " in ran.file("comment.md") and "- find()" not in ran.everything
