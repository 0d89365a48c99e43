import pytest

from gate.core.errors import InvalidInput
from gate.suite.config.overrides import Filters, Overrides
from gate.suite.config.reading import config_from_data
from gate.suite.load import build_suite
from support import FIND, lookups

DATA = {
    "targets": {"bot": {"base_url": "http://127.0.0.1:9/v1", "model": "m"}},
    "tools": [FIND],
    "cases": lookups(2),
}


def test_a_suite_is_built_from_data_with_no_file_and_no_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = config_from_data(DATA, Overrides(model="other", max_drop="10%"))
    suite = build_suite(config, Filters(case=("c1",)))
    (target,) = suite.targets
    assert [case.id for case in target.selected] == ["c1"]
    assert (target.endpoint.model, suite.rules.max_drop) == ("other", 0.1)


def test_bad_data_names_the_fix():
    with pytest.raises(InvalidInput, match="did you mean `max_drop`"):
        build_suite(config_from_data(DATA | {"max_dorp": 0}))
