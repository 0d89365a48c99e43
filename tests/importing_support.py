"""What the importers' tests share."""

from gate.suite.formats import yaml12


def imported(project, kind, content, name="in.json"):
    project.setup(dataset="out.yaml").write(name, content)
    ran = project.cli("import", kind, name, "--output", "out.yaml")
    assert ran.code == 0, ran.output
    return yaml12.load((project.folder / "out.yaml").read_text(), 0)[0], ran.output
