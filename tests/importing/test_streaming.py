import gzip
import json

import pytest

from gate.importing import streaming
from gate.importing.gathering import Gathering

ROWS = [{"n": n, "text": "é, ] }" * n} for n in range(30)]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.fixture(params=[16, 2**20])
def read(request, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "_WINDOW", request.param)

    def read(raw):
        path, gathering = tmp_path / "log.json", Gathering()
        path.write_bytes(raw)
        found = list(streaming.records(path, gathering, "data"))
        return [row for row, _ in found], [place.line for _, place in found], gathering.skipped

    return read


@pytest.mark.parametrize(
    "raw",
    [
        LINES.encode(),
        LINES.replace("\n", "").encode("utf-8-sig"),
        LINES.replace("\n", "\r\n").encode("utf-16"),
        gzip.compress(LINES.encode()),
        "".join(json.dumps(row, indent=2) for row in ROWS).encode(),
        json.dumps(ROWS).encode(),
        json.dumps({"page": 1, "data": ROWS, "meta": {}}, indent=1).encode(),
    ],
    ids=["lines", "joined", "windows", "gzip", "pretty", "array", "under a key"],
)
def test_every_layout_gives_the_same_records(read, raw):
    rows, _, skipped = read(raw)
    assert (rows, skipped) == (ROWS, 0)


def test_a_line_that_is_cut_anywhere_loses_only_itself(read):
    line = '{"a": [1, {"b": "é"}], "c": true}'.encode()
    for end in range(1, len(line)):
        assert read(b'{"n": 1}\n' + line[:end]) == ([{"n": 1}], [1], 1)
        assert read(line[:end] + b'\n{"n": 1}\n{"n": 2}\n') == ([{"n": 1}, {"n": 2}], [2, 3], 1)


def test_a_line_in_another_encoding_is_not_guessed_at(read):
    assert read('{"a": "é"}\n{"n": 1}'.encode("latin-1")) == ([{"n": 1}], [2], 1)
