import re

import pytest

from gate.core.jsontext import clip
from gate.privacy.masking import Masker
from gate.testing import call, http_error
from support import finds, right


def test_a_key_never_leaves_the_request(project, monkeypatch):
    monkeypatch.setenv("LLM_KEY", "hunter2-hunter2")
    target = {"api_key_env": "LLM_KEY", "base_url": project.model.url + "?token=in-the-url"}
    echo = lambda r: http_error(401, f"{r.headers['authorization']} {r.path}")  # noqa: E731
    ran = project.setup(script=echo, target=target).run()
    assert project.model.requests[0].headers["authorization"] == "Bearer hunter2-hunter2"
    assert "hunter2" not in ran.everything and "in-the-url" not in ran.everything


PERSONAL = [
    "ada@example.com",
    "+7 701 555 01 99",
    "4111 1111 1111 1111",
    "DE89 3704 0044 0532 0130 00",
    "078-05-1120",
]


@pytest.mark.parametrize("value", PERSONAL)
def test_personal_data_is_masked_after_grading(project, value):
    cases = [{"prompt": value, "expect": finds(value)}, {"prompt": "x", "expect": finds(value)}]
    ran = project.setup(cases, right).run()
    assert ran.target["metrics"]["accuracy"] == 0.5 and value not in ran.everything
    assert value in project.setup(cases, right, mask=False).run().comment


def test_masked_values_stay_distinct_and_ordinary_ones_stay():
    masker = Masker()
    assert len({masker.text(f"u{n}@example.com") for n in range(3000)}) == 3000
    assert masker.text("A-1042 on 2027-01-05 for 5000") == "A-1042 on 2027-01-05 for 5000"


@pytest.mark.parametrize(
    "value", ["Flat7 Elmwood12 Road345 Leeds", "Elmwood Gardens 北京市朝阳区建国路"]
)
def test_a_known_value_is_masked_wherever_it_is_cut(value):
    masker = Masker(fields=["street"])
    masker.learn({"street": value})
    for limit in range(len(value)):
        assert re.fullmatch(r"(\[masked:\w+\])?…", masker.text(clip(value, limit)))


def test_fields_and_patterns_add_to_the_mask(project):
    mask = {"fields": ["id"], "patterns": ["Zed"]}
    turn = call("find", {"id": "Lovelace"})
    ran = project.once({"prompt": "Zed", "expect": finds("Babbage")}, turn, mask=mask)
    assert not re.search("Zed|Lovelace|Babbage", ran.everything)


def test_a_masked_field_may_hold_an_object_or_a_list(project):
    history = [
        {"role": "assistant", "tool_calls": [{"name": "find"}]},
        {"role": "tool", "content": '{"home": {"street": "Old Road"}}'},
    ]
    turn = call("find", {"id": "A", "home": {"street": "Elm Street"}, "names": ["Lovelace"]})
    case = {"history": history, "expect": finds("A")}
    ran = project.once(case, turn, mask={"fields": ["home", "names"]})
    assert not re.search("Old Road|Elm Street|Lovelace", ran.everything)


@pytest.mark.parametrize(
    "text",
    [
        '{"to.street": "4 Elm Row", "note": "kept"}',
        '{"note": "kept", "to[street]": "4 Elm Ro',
        '{"Street ": "4 Elm Row", "note": "kept"}',
        '{"street": {"4 Elm Row": 2, "kept": 1}}',
        '[{"name": "street", "value": "4 Elm Row"}, {"name": "note", "value": "kept"}]',
        '[{"op": "kept", "path": "/to/street", "value": "4 Elm Row"}]',
        '<x:parameter name="street">4 Elm Row</x:parameter>kept',
        '<｜DSML｜parameter name="street" string="true">4 Elm Row</｜DSML｜parameter>kept',
        "<a:street>4 Elm Row</a:street>kept",
        'ship(street=("Flat 2", "4 Elm Row"), note="kept")',
        "ship(street=Oak & Ash (rear) Elm Row, note=kept)",
        "/ship?street=Elm&note=kept",
        "ship:\n  street: |\n    Flat 2\n    4 Elm Row\n  note: kept",
    ],
)
@pytest.mark.parametrize("listed", ["street", "$.to.street[*]"])
def test_a_field_is_found_however_it_is_addressed(text, listed):
    masked = Masker(fields=[listed]).text(text)
    assert "Elm" not in masked and "kept" in masked


@pytest.mark.parametrize(("sent", "said"), [(81234.5, "81,234.50"), (71234.0, "71234")])
def test_an_amount_is_masked_as_prose_writes_it(sent, said):
    masker = Masker(fields=["salary"])
    masker.learn({"salary": sent})
    assert "234" not in masker.text(f"You earn {said} a year.")


def test_a_masked_yes_cannot_be_told_from_a_no():
    masker = Masker(fields=["ill"])
    masker.learn(["f(ill=true)", {"ill": False}])
    assert masker.value({"ill": True, "on": True}) == masker.value({"ill": False, "on": True})
    assert masker.text('{"ill": true, "a') == masker.text('{"ill": false, "a')
    assert masker.quotation("boolean true", "ill") == masker.quotation("boolean false", "ill")
    assert masker.text("It is true.") == "It is true."
