import pytest

from gate.cli import action, invoke


@pytest.fixture(params=[RuntimeError, EOFError])
def crashing(project, monkeypatch, request):
    def crash(*_):
        raise request.param("boom")

    project.setup()
    monkeypatch.setattr("gate.commands.run.blank_run", crash)


@pytest.mark.usefixtures("crashing")
def test_a_crash_is_inconclusive_and_neither_green_nor_red(capsys):
    assert invoke(["run"]) == 3
    assert "a bug in toolcall-gate" in capsys.readouterr().err


@pytest.mark.usefixtures("crashing")
def test_a_crash_in_the_action_is_inconclusive_too(capsys):
    assert action.act() == 3
    assert "a bug in toolcall-gate" in capsys.readouterr().err
