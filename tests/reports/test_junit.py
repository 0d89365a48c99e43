import os
from xml.etree import ElementTree

import pytest
import xmlschema
from junitparser import JUnitXml


def test_junit_tells_a_failure_from_a_known_one_and_an_outage(mixed):
    (suite,) = JUnitXml.fromfile(str(mixed.out / "junit.xml"))
    tests = {test.name: test.result for test in suite}
    kinds = [[type(result).__name__ for result in tests[f"c{n}"]] for n in range(5)]
    assert kinds == [["Skipped"], ["Failure"], ["Error"], [], ["Skipped"]]
    assert 'expected: find(id="A-1")' in tests["c1"][0].text and "actual:" in tests["c1"][0].text
    assert tests["accuracy_drop"][0].type == "accuracy_drop"


@pytest.mark.skipif("JUNIT_XSD" not in os.environ, reason="set JUNIT_XSD to Jenkins' junit-10.xsd")
def test_junit_fits_the_public_schema(mixed):
    root = ElementTree.parse(mixed.out / "junit.xml").getroot()
    for test in root.iter("testcase"):
        test.attrib = {k: v for k, v in test.attrib.items() if k not in ("file", "line")}
    assert list(xmlschema.XMLSchema(os.environ["JUNIT_XSD"]).iter_errors(root)) == []
