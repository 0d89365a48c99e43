import pytest

from gate.testing import call
from support import lookups, right, wrong_at_first, wrong_on

ACCEPT = "`toolcall-gate accept --case c0 --case c1`"


def test_a_changed_value_is_offered_to_accept_and_not_to_record(project):
    ran = project.setup(lookups(3)).baseline().run(script=wrong_on(0, 1))
    assert f"If the new behaviour is what you want, accept it: {ACCEPT}" in ran.comment
    assert "toolcall-gate baseline" not in ran.comment


@pytest.mark.parametrize(
    ("settings", "script"),
    [
        ({"forbid": ["refund"]}, wrong_on(0, turn=call("refund", {"id": "A", "amount": 1}))),
        ({}, wrong_on(0, turn=call("find", {"id": 7}))),
        ({}, wrong_on(0, turn=call("refund", {"id": "A"}))),
        ({"mandatory": True}, wrong_on(0, turn="No.")),
        ({}, wrong_at_first(2, 0)),
    ],
)
def test_what_accept_refuses_is_not_offered(project, settings, script):
    project.setup(lookups(2, **settings)).baseline()
    ran = project.run("--concurrency", 1, script=script)
    assert ran.code == 1 and "toolcall-gate accept" not in ran.comment


def test_added_cases_are_offered_to_record(project):
    ran = project.setup(lookups(1)).baseline().setup(lookups(2)).run()
    assert "Record the new cases: `toolcall-gate baseline`" in ran.comment


def test_recording_new_failures_ends_with_a_warning_and_only_once(project):
    project.setup(lookups(3), right).baseline()
    ran = project.cli("baseline", script=wrong_on(0, 1))
    warning = "This switches off 2 newly failing cases on `bot`: `c0`, `c1`."
    last = ran.output.splitlines()[-1]
    assert last.startswith(f"WARNING  {warning}") and last.endswith(ACCEPT)
    assert f"> [!WARNING]\n> {warning}" in ran.comment
    assert "switches off" in ran.file("report.html") and "switches off" in ran.file("junit.xml")
    assert project.cli("baseline").output.endswith("Commit it.\n")
