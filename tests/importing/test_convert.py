import pytest

from gate.importing.formats import FORMATS


@pytest.mark.parametrize("kind", list(FORMATS))
@pytest.mark.parametrize("content", ["[1, [], {}]", '{"prompts": 1, "tests": [[]]}', '"x"'])
def test_the_wrong_format_writes_nothing(project, kind, content):
    project.write("in.json", content)
    assert project.cli("import", kind, "in.json", "--output", "out.yaml").code == 2
    assert not (project.folder / "out.yaml").exists()
