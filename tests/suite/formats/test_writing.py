import json

from hypothesis import given
from hypothesis import strategies as st

from gate.suite.formats import yaml12
from gate.suite.formats.writing import to_yaml

TRICKY = st.sampled_from(
    ["no", "1e3", "0o7", "02134", "null", "", " a", "a\n b\n", "a\x85b", ".5", "-"]
)
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text()
    | TRICKY,
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.text().filter(lambda key: key != "<<") | TRICKY, inner)
    ),
    max_leaves=8,
)


@given(JSON)
def test_written_yaml_loads_back_the_same(value):
    assert json.dumps(yaml12.load(to_yaml({"v": value}, "dataset", ["a\nb"]), 0)[0]) == json.dumps(
        {"v": value}
    )
