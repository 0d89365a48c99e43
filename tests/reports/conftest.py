import pytest

from gate.testing import http_error, text
from support import lookups, wrong_on

HOSTILE = "```\n</details><img src=x> @octocat #1 [a](b)\r::error::x ##[error]y \x1b[2J\x00\ud800|"


@pytest.fixture
def mixed(project):
    project.setup(lookups(5), wrong_on(0)).baseline()
    turns = {"A-1": text(HOSTILE), "A-2": http_error(500)}
    cases = [*lookups(4), lookups(5)[4] | {"skip": "later"}]
    return project.setup(cases, lambda r: turns.get(r.prompt) or wrong_on(0)(r)).run()
