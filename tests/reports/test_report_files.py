import pytest

from support import lookups, wrong_on


def test_reports_are_for_their_owner_alone(mixed):
    assert {path.stat().st_mode & 0o077 for path in (mixed.out, *mixed.out.iterdir())} == {0}


@pytest.mark.parametrize(("mode", "kept"), [("all", 6), ("failed", 3), ("none", 0)])
def test_trace_limits_what_is_kept(project, mode, kept):
    ran = project.setup(lookups(2), wrong_on(0), trace=mode).run()
    assert ran.file("trace.json").count('"exchanges"') == kept
