from gate.suite.checking import Loading
from gate.suite.config.spec import ConfigSpec
from gate.suite.formats.document import FLAGS
from gate.system.files import Files


def test_a_semicolon_in_a_bad_value_stays_in_the_message():
    loading = Loading(Files())
    loading.check(ConfigSpec, {"max_drop": "a; b"}, FLAGS)
    (problem,) = loading.problems
    assert problem.message == '`max_drop`: "a; b" is not a share'
    assert problem.help == "write it as 0.05 or 5%"
